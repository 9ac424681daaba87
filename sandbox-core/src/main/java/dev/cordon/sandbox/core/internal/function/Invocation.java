package dev.cordon.sandbox.core.internal.function;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.cordon.sandbox.AuditEvent;
import dev.cordon.sandbox.HostFunction;
import dev.cordon.sandbox.Limit;
import dev.cordon.sandbox.core.internal.HeapBudget;
import dev.cordon.sandbox.core.internal.audit.Decision;
import dev.cordon.sandbox.core.internal.audit.Details;
import dev.cordon.sandbox.core.internal.audit.Keys;
import dev.cordon.sandbox.core.internal.function.Reply.Status;
import dev.cordon.sandbox.core.internal.time.Scheduler;
import dev.cordon.sandbox.internal.Text;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.time.Duration;
import java.util.Objects;
import java.util.concurrent.Callable;
import java.util.concurrent.CountDownLatch;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * One call of a host function. It waits its turn, is checked, is recorded, and only then runs, all
 * on the workload's thread.
 *
 * <p>That thread is interrupted only while it waits or is in the handler, and never in an audit
 * sink, whose file an interrupt could close.
 */
public final class Invocation implements AutoCloseable {
  private static final Logger LOG = LoggerFactory.getLogger(Invocation.class);
  private static final int LONGEST_MESSAGE = 2000;
  // In the maps and lists that a handler binds its arguments to, and holds while it runs.
  private static final long COST_OF_A_BOUND_VALUE = 64;
  // It cannot cross a line, or a message that quotes many blank ones would take quadratic time.
  private static final Pattern STACK_FRAME = Pattern.compile("\\R\\h++at ");

  private final Functions functions;
  private final Scheduler clock;
  private final HeapBudget.Account heap;
  private final ByteArrayOutputStream arguments = new ByteArrayOutputStream();
  private @Nullable Refusal overflow;
  private @Nullable Long notBefore;
  private boolean hasPlace;
  private boolean hadTurn;
  private boolean interruptedByOthers;
  private volatile String name = "";
  private @Nullable Thread interruptible;
  private boolean cancelled;

  Invocation(Functions functions) {
    this.functions = functions;
    clock = functions.lifecycle.scheduler();
    heap = functions.heap.open();
  }

  /** Counts the call against the rate, once, and returns for how long it must still wait. */
  public Duration delay() {
    if (notBefore == null) {
      long wait = functions.rate.borrow(1);
      notBefore = clock.nanoTime() + wait;
      if (wait > 0) {
        functions.onLimit.accept(Limit.FUNCTION_RATE);
      }
    }
    return Duration.ofNanos(Math.max(0, notBefore - clock.nanoTime()));
  }

  /** Takes more of the arguments. Past a limit it keeps nothing, and the call will be refused. */
  public void add(byte[] bytes, int offset, int length) {
    if (overflow != null) {
      return;
    }
    if ((long) arguments.size() + length > functions.limits.functionPayload()) {
      overflow = tooLarge("The arguments are");
    } else if (heap.tryTake(3L * length)) {
      arguments.write(bytes, offset, length);
    } else {
      overflow = Refusal.noRoom();
    }
  }

  /** Makes the call. The reply counts against the heap budget until this is closed. */
  public Reply run(String function) {
    name = function;
    // Listed first: whatever drops the function from here on tells this, and find sees the rest.
    functions.underWay.add(this);
    Details call = Details.NONE;
    boolean allowed = false;
    try {
      awaitTurn();
      call =
          Details.of(Keys.FUNCTION, name)
              .with(Keys.FUNCTION_CALL, functions.numbers.incrementAndGet());
      HostFunction found = functions.find(name);
      String checked = check(found);
      record(Decision.ALLOWED, call.with(Keys.ARGUMENTS, checked));
      allowed = true;
      return new Reply(Status.OK, result(handle(found, checked)));
    } catch (Refusal refusal) {
      String message = forTheWorkload(String.valueOf(refusal.getMessage()));
      // One that never had its turn is not recorded, or the rate would not bound the trail.
      if (hadTurn) {
        // A message may quote the arguments, which some trails must not hold.
        Details why =
            call.with(Keys.EXPLANATION, functions.trail.redactor().keepsText() ? message : null);
        record(
            allowed ? Decision.CLOSED : Decision.DENIED,
            allowed
                ? why.with(Keys.ERROR, refusal.status.toString())
                : why.with(Keys.REASON, refusal.status));
      }
      return new Reply(refusal.status, message);
    } finally {
      functions.underWay.remove(this);
      if (hasPlace) {
        functions.places.release();
      }
      if (interruptedByOthers) {
        Thread.currentThread().interrupt();
      }
    }
  }

  private void awaitTurn() {
    interruptibly(
        () -> {
          if (functions.places.availablePermits() == 0) {
            functions.onLimit.accept(Limit.FUNCTION_CONCURRENCY);
          }
          functions.places.acquire();
          hasPlace = true;
          // The rate comes last, or calls that had met it could be saved up and begin together.
          Duration delay = delay();
          if (!delay.isZero()) {
            CountDownLatch due = new CountDownLatch(1);
            Runnable stop = clock.after(delay, due::countDown);
            try {
              due.await();
            } finally {
              stop.run();
            }
          }
          hadTurn = true;
          return "";
        });
  }

  private String check(HostFunction function) {
    if (overflow != null) {
      throw overflow;
    }
    try (HeapBudget.Account scratch = functions.heap.open()) {
      Effort effort = new Effort(scratch, arguments.size());
      String checked = JsonText.arguments(arguments.toByteArray(), effort);
      Schema.of(function).check(checked, effort);
      long bound = COST_OF_A_BOUND_VALUE * effort.values();
      scratch.give(bound);
      if (!heap.tryTake(bound)) {
        throw Refusal.noRoom();
      }
      return checked;
    } catch (Refusal refusal) {
      throw refusal;
    } catch (RuntimeException e) {
      LOG.warn("The schema of the host function {} cannot be applied", name, e);
      throw new Refusal(
          Status.FAILED, "The function's schema is at fault. The application's log says how.");
    }
  }

  private String handle(HostFunction function, String checked) {
    Thread thread = Thread.currentThread();
    boolean outermost = functions.reentry().handlers.add(thread);
    try {
      return interruptibly(
          () -> {
            CheckedCall call = new CheckedCall(name, checked, functions);
            return functions
                .trail
                .observer()
                .function(
                    function.name(),
                    () -> Objects.requireNonNullElse(function.handler().handle(call), "null"));
          });
    } finally {
      if (outermost) {
        functions.reentry().handlers.remove(thread);
      }
    }
  }

  private String result(String json) {
    long most = functions.limits.functionPayload();
    if (json.length() > most) {
      throw tooLarge("The function ran, but its result is");
    }
    // Its copies as text, as bytes and in frames, for a caller that may never read them.
    if (!heap.tryTake(5L * json.length())) {
      throw new Refusal(
          Status.LIMIT,
          "The function ran, but the application has no memory to spare for its result.");
    }
    try {
      String line = JsonText.result(json);
      if (line.length() > most / 3 && line.getBytes(UTF_8).length > most) {
        throw tooLarge("The function ran, but its result is");
      }
      return line;
    } catch (IOException e) {
      LOG.warn("The host function {} must return JSON, in which even plain text has quotes", name);
      throw new Refusal(Status.FAILED, "The function ran, but what it returned is not valid JSON.");
    }
  }

  private Refusal tooLarge(String subject) {
    functions.onLimit.accept(Limit.FUNCTION_PAYLOAD);
    return new Refusal(
        Status.LIMIT,
        "%s larger than the sandbox's limit (%s). Work in smaller pieces."
            .formatted(subject, functions.limits.describe(Limit.FUNCTION_PAYLOAD)));
  }

  /** Runs a step that {@link #cancel} interrupts. Whatever it then gives is withheld. */
  private String interruptibly(Callable<String> step) {
    synchronized (this) {
      // A trail that has failed has ended the session by now.
      if (cancelled || functions.lifecycle.cause().isPresent()) {
        throw interrupted();
      }
      interruptible = Thread.currentThread();
    }
    String value = "";
    Throwable failure = null;
    try {
      value = step.call();
    } catch (Exception | Error e) {
      failure = e;
    }
    synchronized (this) {
      interruptible = null;
      boolean interrupted = Thread.interrupted() || failure instanceof InterruptedException;
      if (cancelled) {
        throw interrupted();
      }
      interruptedByOthers |= interrupted;
    }
    if (failure != null) {
      throw failed(failure);
    }
    return value;
  }

  private Refusal failed(Throwable failure) {
    if (failure instanceof Error) {
      LOG.error("The host function {} failed", name, failure);
      clock.swallowed(failure);
      return new Refusal(
          Status.FAILED, "The function failed, for a reason in the application's log.");
    }
    LOG.debug("The host function {} threw", name, failure);
    String message = failure.getMessage() == null ? "" : ": " + failure.getMessage();
    // Some libraries put a stack trace into the message.
    String said = failure.getClass().getSimpleName() + STACK_FRAME.split(message, 2)[0];
    return new Refusal(Status.FAILED, functions.trail.redactor().withoutSecrets(said));
  }

  private static Refusal interrupted() {
    return new Refusal(
        Status.INTERRUPTED,
        "The call was cut short, since its caller or its session ended or was locked down.");
  }

  private static String forTheWorkload(String message) {
    return Text.printable(
        message.length() <= LONGEST_MESSAGE
            ? message
            : message.substring(0, LONGEST_MESSAGE) + "...");
  }

  private void record(Decision decision, Details details) {
    functions.trail.record(
        AuditEvent.Type.FUNCTION_CALL, Details.of(Keys.DECISION, decision).with(details));
  }

  /** Says that nobody waits for the reply any more. It does not wait for the handler. */
  public synchronized void cancel() {
    if (!cancelled && interruptible != null) {
      interruptible.interrupt();
    }
    cancelled = true;
  }

  /** A handler that locks its own session down still gets to answer. */
  synchronized void lockDown() {
    if (!Thread.currentThread().equals(interruptible)
        && functions.available().stream().noneMatch(function -> function.name().equals(name))) {
      cancel();
    }
  }

  @Override
  public void close() {
    heap.close();
  }
}
