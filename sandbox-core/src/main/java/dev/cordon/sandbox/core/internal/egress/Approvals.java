package dev.cordon.sandbox.core.internal.egress;

import dev.cordon.sandbox.Approval;
import dev.cordon.sandbox.Denial.Reason;
import dev.cordon.sandbox.SandboxSpec;
import dev.cordon.sandbox.core.internal.Threads;
import dev.cordon.sandbox.core.internal.egress.Authorizer.Mode;
import dev.cordon.sandbox.core.internal.egress.Authorizer.Permit;
import dev.cordon.sandbox.core.internal.time.Alarm;
import dev.cordon.sandbox.core.internal.time.RateLimit;
import dev.cordon.sandbox.core.internal.time.Scheduler;
import dev.cordon.sandbox.internal.EgressRule;
import dev.cordon.sandbox.internal.Text;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Holds what no rule allows, and puts it to the session's approver.
 *
 * <p>One question is open at a time, and the rest wait in order. Each is judged again when its turn
 * comes, since an answer may have settled it. A question outlives the connection that raised it, so
 * that a client which gives up and tries again joins it. The first of its answer, its deadline and
 * a silence closes it, and only what has been recorded is granted. Neither the approver nor a sink
 * is called under the lock.
 */
final class Approvals {
  private static final Logger LOG = LoggerFactory.getLogger(Approvals.class);
  // Questions that end without a yes: so many at once, and then two a minute.
  private static final int FRUITLESS_AT_ONCE = 10;
  private static final double FRUITLESS_A_SECOND = 1 / 30.0;
  // Calls of an approver that ignores its interrupt.
  private static final int MOST_CALLS = 4;
  private static final String TELL = " Tell the user if it is needed.";

  private interface Check {
    void run(@Nullable Permit permit) throws Refusal;
  }

  /**
   * One connection or request that waits. It has neither permit nor refusal if a rule allows it.
   */
  private static final class Held {
    final Question question;
    final Check check;
    final CompletableFuture<Boolean> released = new CompletableFuture<>();
    @Nullable Permit permit;
    @Nullable Refusal refusal;

    Held(Question question, Check check) {
      this.question = question;
      this.check = check;
    }
  }

  /** One question that has been put to the approver. */
  private final class Asked {
    final Question question;
    final EgressRule rule;
    final Alarm deadline = new Alarm(scheduler);
    final long since = scheduler.nanoTime();
    @Nullable Thread caller;
    boolean closed;

    Asked(Question question) {
      this.question = question;
      List<EgressRule> own = authorizer.policy().rules().filter(r -> !added.contains(r)).toList();
      rule = question.sessionRule(askable, own);
    }
  }

  private final SandboxSpec spec;
  private final String sessionId;
  private final Authorizer authorizer;
  private final Askable askable;
  private final EgressAudit audit;
  private final Scheduler scheduler;
  private final Egress.Listener listener;
  private final RateLimit fruitless;
  private final List<Held> held = new ArrayList<>();
  private final Map<String, Refusal> refused = new HashMap<>();
  private final Set<EgressRule> added = new HashSet<>();
  private @Nullable Asked open;
  private int questions;
  private int calls;

  Approvals(SandboxSpec spec, String sessionId, Egress egress, Egress.Listener listener) {
    this.spec = spec;
    this.sessionId = sessionId;
    this.listener = listener;
    authorizer = egress.authorizer;
    askable = egress.askable;
    audit = egress.audit;
    scheduler = egress.scheduler;
    fruitless = new RateLimit(scheduler, FRUITLESS_A_SECOND, FRUITLESS_AT_ONCE);
  }

  /**
   * Waits for an answer if a connection needs one, and returns its permit if it is allowed once.
   * The caller must still check it. Requests that the gateway reads are asked about one by one
   * instead.
   */
  @Nullable Permit await(Destination to, Mode mode, CompletableFuture<?> gone) throws Refusal {
    return askable.isOpen() && !mode.readsRequests()
        ? await(
            new Question(mode.scheme, to, null, false),
            permit -> authorizer.check(to, mode, permit),
            gone)
        : null;
  }

  /** Likewise for a request. */
  @Nullable Permit await(Exchange exchange, CompletableFuture<?> gone) throws Refusal {
    return askable.isOpen()
        ? await(Question.of(exchange), permit -> authorizer.check(exchange, permit), gone)
        : null;
  }

  private @Nullable Permit await(Question question, Check check, CompletableFuture<?> gone)
      throws Refusal {
    Held one = new Held(question, check);
    if (!needsAnswer(one)) {
      return null;
    }
    synchronized (this) {
      Refusal earlier = refused.get(question.digest());
      if (earlier != null) {
        throw earlier;
      }
      // The other half of the places stays free for what the rules allow.
      if (held.size() >= Math.max(1, spec.limits().connections() / 2)) {
        throw notAsked(question, Reason.LIMIT, "too many others are waiting for an answer.");
      }
      held.add(one);
    }
    Threads.whenDone(gone, () -> abandon(one));
    Runnable cancel = scheduler.after(spec.askTimeout(), () -> giveUpUnlessAsked(one));
    askNext();
    one.released.join();
    cancel.run();
    if (one.refusal != null) {
      throw one.refusal;
    }
    return one.permit;
  }

  /**
   * Returns whether a missing rule is all that stands in its way. Throws what a yes cannot cure.
   */
  private boolean needsAnswer(Held one) throws Refusal {
    try {
      one.check.run(null);
      return false;
    } catch (Refusal refusal) {
      if (refusal.denial().rule().isEmpty() || !askable.permits(one.question)) {
        throw refusal;
      }
      one.check.run(authorizer.permit(one.question.narrowestRule()));
      return true;
    }
  }

  private void askNext() {
    Asked next = openNext();
    if (next != null) {
      String late = "nobody answered within " + Text.duration(spec.askTimeout()) + ".";
      next.deadline.set(spec.askTimeout(), () -> close(next, "timeout", Approval.unanswered(late)));
      scheduler.execute(() -> call(next));
    }
  }

  private synchronized @Nullable Asked openNext() {
    while (open == null && !held.isEmpty()) {
      Held first = held.get(0);
      try {
        if (!needsAnswer(first)) {
          release(first, null, null);
          continue;
        }
        requireTurn(first.question);
        questions++;
        calls++;
        open = new Asked(first.question);
        return open;
      } catch (Refusal refusal) {
        release(first, null, refusal);
      }
    }
    return null;
  }

  private void requireTurn(Question question) throws Refusal {
    if (questions >= spec.askLimit()) {
      throw notAsked(
          question,
          Reason.NOT_ALLOWED,
          "the session has used its %s, so trying again will not help."
              .formatted(Text.count(spec.askLimit(), "question")));
    }
    if (calls >= MOST_CALLS || !fruitless.tryTake()) {
      throw notAsked(question, Reason.LIMIT, "too many questions have ended without a yes." + TELL);
    }
  }

  private void call(Asked asked) {
    Approval answer = null;
    try {
      if (begin(asked)) {
        answer =
            spec.approver()
                .orElseThrow()
                .ask(asked.question.toRequest(sessionId, spec.identity(), asked.rule));
      }
    } catch (Exception | Error e) {
      scheduler.swallowed(e);
      if (!isClosed(asked)) {
        LOG.warn("The approver of {} failed, which counts as a denial", sessionId, e);
      }
    } finally {
      end(asked);
    }
    if (answer == null) {
      close(asked, "failed", Approval.unanswered("the approver failed."));
    } else {
      close(asked, answer.kind().name().toLowerCase(Locale.ROOT), answer);
    }
  }

  private synchronized boolean begin(Asked asked) {
    asked.caller = asked.closed ? null : Thread.currentThread();
    return !asked.closed;
  }

  private synchronized boolean isClosed(Asked asked) {
    return asked.closed;
  }

  private synchronized void end(Asked asked) {
    calls--;
    if (asked.closed && asked.caller != null) {
      // The interrupt was for the approver, and in the testkit this thread is the application's.
      Thread.interrupted();
    }
    asked.caller = null;
  }

  /** Returns whether this is the first to close it. */
  private synchronized boolean shut(Asked asked) {
    if (asked.closed) {
      return false;
    }
    asked.closed = true;
    asked.deadline.stop();
    if (asked.caller != null) {
      asked.caller.interrupt();
    }
    return true;
  }

  private void close(Asked asked, String how, Approval answer) {
    if (!shut(asked)) {
      return;
    }
    boolean forSession = answer.kind() == Approval.Kind.SESSION;
    boolean yes = forSession || answer.kind() == Approval.Kind.ONCE;
    // If this fails, the session has ended and the approver is silenced by the time it returns.
    audit.approval(
        asked.question, yes, how, forSession ? asked.rule : null, scheduler.since(asked.since));
    apply(asked, yes, answer);
    if (forSession) {
      // A rule with a method or a path can mean that the host's TLS must now be read.
      listener.policyChanged();
    }
    askNext();
  }

  private synchronized void apply(Asked asked, boolean yes, Approval answer) {
    open = null;
    Question question = asked.question;
    List<Held> waiting = held.stream().filter(one -> one.question.equals(question)).toList();
    if (!askable.isOpen()) {
      return;
    }
    if (!yes) {
      Refusal refusal = refusal(question, answer);
      if (answer.kind() == Approval.Kind.DENIED) {
        refused.put(question.digest(), refusal);
      }
      waiting.forEach(one -> release(one, null, refusal));
      return;
    }
    fruitless.borrow(-1);
    if (answer.kind() == Approval.Kind.SESSION) {
      added.add(asked.rule);
      authorizer.approve(asked.rule);
      List.copyOf(held).forEach(this::releaseIfAllowed);
    } else if (!waiting.isEmpty()) {
      release(
          waiting.get(0), authorizer.approveOnce(question.to(), question.narrowestRule()), null);
    }
  }

  private void releaseIfAllowed(Held one) {
    try {
      if (!needsAnswer(one)) {
        release(one, null, null);
      }
    } catch (Refusal refusal) {
      release(one, null, refusal);
    }
  }

  private static Refusal refusal(Question question, Approval answer) {
    if (answer.kind() == Approval.Kind.UNANSWERED) {
      return question.refusal(
          Reason.UNANSWERED, "it was not approved: " + answer.reason().orElseThrow() + TELL);
    }
    return question.refusal(
        Reason.REFUSED,
        "the approver refused it. Do not try it again, or by another way."
            + answer.reason().map(why -> " The reason given: " + why).orElse(""));
  }

  private static Refusal notAsked(Question question, Reason reason, String why) {
    return question.refusal(reason, "the approver was not asked: " + why);
  }

  private synchronized void giveUpUnlessAsked(Held one) {
    if (open == null || !open.question.equals(one.question)) {
      String why = "it was busy with other questions for " + Text.duration(spec.askTimeout());
      release(one, null, notAsked(one.question, Reason.UNANSWERED, why + "."));
    }
  }

  private void abandon(Held one) {
    Refusal refusal =
        one.question.refusal(
            Reason.UNANSWERED,
            "the connection ended before there was an answer to its approval. Give the client and"
                + " the command a longer timeout.");
    if (release(one, null, refusal)) {
      // On this thread, since the command is likely to be ending.
      listener.denied(refusal.denial());
    }
  }

  private synchronized boolean release(
      Held one, @Nullable Permit permit, @Nullable Refusal refusal) {
    if (!held.remove(one)) {
      return false;
    }
    one.permit = permit;
    one.refusal = refusal;
    return one.released.complete(true);
  }

  /** Ends all asking for good, and returns what records the question that this withdraws. */
  synchronized Runnable silence() {
    askable.silence();
    String why =
        "the sandbox's network was closed before an answer, so trying again will not help.";
    for (Held one : List.copyOf(held)) {
      Refusal refusal = one.question.refusal(Reason.NOT_ALLOWED, why);
      // Now, since the connection is about to be cut.
      listener.denied(refusal.denial());
      release(one, null, refusal);
    }
    Asked asked = open;
    if (asked == null || !shut(asked)) {
      return () -> {};
    }
    open = null;
    return () ->
        audit.approval(asked.question, false, "withdrawn", null, scheduler.since(asked.since));
  }
}
