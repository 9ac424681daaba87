package dev.cordon.sandbox.tools;

import dev.cordon.sandbox.Identity;
import dev.cordon.sandbox.Limit;
import dev.cordon.sandbox.SandboxException;
import dev.cordon.sandbox.SandboxProvider;
import dev.cordon.sandbox.SandboxSession;
import dev.cordon.sandbox.SandboxSpec;
import dev.cordon.sandbox.TeardownReport;
import dev.cordon.sandbox.internal.Require;
import dev.cordon.sandbox.internal.Text;
import java.time.Duration;
import java.util.HashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.atomic.AtomicReference;
import java.util.concurrent.locks.ReentrantLock;
import java.util.function.BiConsumer;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/**
 * Which conversation has which session.
 *
 * <p>Each conversation has a slot with a lock of its own, so one that is opening holds up no other.
 * The slot outlives its session, to remember that the model must be told of the loss. Only so many
 * empty slots are kept.
 */
final class Sessions {
  private static final int MOST_TRIES = 3;

  private static final class Slot {
    final ReentrantLock opening = new ReentrantLock();
    int users;
    volatile @Nullable SandboxSession session;

    volatile @Nullable String lastEnd;
    volatile boolean asRoot;
    final AtomicReference<@Nullable String> notice = new AtomicReference<>();
  }

  private final SandboxProvider provider;
  private final Function<Conversation, @Nullable SandboxSpec> resolver;
  private final Duration idle;
  private final int mostRemembered;
  private final List<BiConsumer<Conversation, SandboxSession>> onOpen;
  private final Map<Conversation, Slot> slots = new HashMap<>();
  private final Set<Conversation> empty = new LinkedHashSet<>();
  private volatile boolean closed;

  Sessions(
      SandboxProvider provider,
      Function<Conversation, @Nullable SandboxSpec> resolver,
      Duration idle,
      List<BiConsumer<Conversation, SandboxSession>> onOpen,
      int mostRemembered) {
    this.mostRemembered = mostRemembered;
    this.provider = provider;
    this.resolver = resolver;
    this.idle = idle;
    this.onOpen = onOpen;
  }

  SandboxSession get(Conversation conversation) {
    Slot slot = enter(conversation);
    try {
      slot.opening.lockInterruptibly();
      try {
        SandboxSession session = slot.session;
        return session != null && isAlive(session) ? session : open(conversation, slot);
      } finally {
        slot.opening.unlock();
      }
    } catch (InterruptedException e) {
      Thread.currentThread().interrupt();
      throw new SandboxException(
          SandboxException.Code.INTERRUPTED,
          "The thread was interrupted while the sandbox opened.");
    } finally {
      leave(conversation, slot);
    }
  }

  /**
   * Does one tool call's work, which a drain or another replica then waits for. A session that was
   * taken over just before is opened again.
   */
  <T> T during(Conversation conversation, Function<SandboxSession, T> work) {
    for (int tries = 1; ; tries++) {
      SandboxSession session = get(conversation);
      AtomicBoolean begun = new AtomicBoolean();
      try {
        return session.asOneCall(
            () -> {
              begun.set(true);
              return work.apply(session);
            });
      } catch (SandboxException e) {
        if (begun.get() || e.code() != SandboxException.Code.SESSION_ENDED) {
          throw e;
        }
        if (tries == MOST_TRIES) {
          // This only reports the end.
          return work.apply(session);
        }
      }
    }
  }

  private SandboxSession open(Conversation conversation, Slot slot) {
    requireOpen();
    SandboxSession previous = slot.session;
    if (previous != null) {
      // Its teardown may be under way, and it holds a place in any quota until that is done.
      previous.close();
      ended(conversation, slot, previous);
    }
    SandboxSpec spec = spec(conversation);
    SandboxSession session = open(spec);
    slot.asRoot = spec.runsAsRoot();
    String lastEnd = slot.lastEnd;

    // Set before the hooks, which may ask for it. Other threads wait for the lock.
    slot.session = session;
    try {
      requireOpen();
      onOpen.forEach(hook -> hook.accept(conversation, session));
    } catch (RuntimeException | Error e) {
      slot.session = null;
      session.close();
      throw e;
    }
    slot.notice.set(Keeping.notice(session, spec.snapshot().isPresent(), lastEnd).orElse(null));
    session.onEnd(report -> ended(conversation, slot, session));
    return session;
  }

  private SandboxSession open(SandboxSpec spec) {
    try {
      return provider.open(spec);
    } catch (SandboxException e) {
      if (e.code() == SandboxException.Code.EXCEEDS_CEILING
          && e.getMessage().contains("idle: " + Text.duration(idle) + " is above")) {
        throw new SandboxException(
            e.code(),
            e.getMessage()
                + " The tools ask for that idle limit where a spec has none: lower it with"
                + " SandboxTools.Builder.idle.",
            e);
      }
      throw e;
    }
  }

  private SandboxSpec spec(Conversation conversation) {
    SandboxSpec given = resolver.apply(conversation);
    if (given == null) {
      throw Require.invalid(
          "The resolver has no spec for the conversation "
              + conversation
              + ", so nothing was run.");
    }
    SandboxSpec.Builder spec = given.toBuilder();
    Identity identity = given.identity();
    identity.tenant().or(conversation::tenant).ifPresent(spec::tenant);
    identity.user().or(conversation::user).ifPresent(spec::user);
    spec.label("conversation", identity.labels().getOrDefault("conversation", conversation.id()));
    if (!given.limits().isSet(Limit.IDLE)) {
      spec.limits(given.limits().toBuilder().idle(idle).build());
    }
    return spec.build();
  }

  /** A paused session is not replaced, which would undo the pause. */
  private static boolean isAlive(SandboxSession session) {
    return session.state() == SandboxSession.State.RUNNING
        || session.state() == SandboxSession.State.PAUSED;
  }

  /** Returns what the conversation's sandbox may reach now, or will when it opens. */
  PolicySummary summary(Conversation conversation) {
    Slot slot = find(conversation);
    SandboxSession session = slot == null ? null : slot.session;
    return slot != null && session != null && isAlive(session)
        ? new PolicySummary(
            session.allowlist(),
            session.credentials(),
            session.limits(),
            slot.asRoot,
            session.asksForApproval(),
            session.restored().isPresent(),
            session.functions())
        : PolicySummary.of(spec(conversation));
  }

  /** Returns, once for each reopening, what the model has to know about it. */
  Optional<String> takeNotice(Conversation conversation, SandboxSession session) {
    Slot slot = find(conversation);
    if (slot == null || !session.equals(slot.session)) {
      return Optional.empty();
    }
    return Optional.ofNullable(slot.notice.getAndSet(null));
  }

  void release(Conversation conversation) {
    Slot slot = find(conversation);
    if (slot == null) {
      return;
    }
    slot.opening.lock();
    try {
      SandboxSession session = slot.session;
      if (session != null) {
        session.close();
      }
    } finally {
      slot.opening.unlock();
    }
  }

  void close() {
    List<Conversation> all;
    synchronized (this) {
      closed = true;
      all = List.copyOf(slots.keySet());
    }
    all.forEach(this::release);
  }

  private void requireOpen() {
    if (closed) {
      throw new SandboxException(
          SandboxException.Code.HALTED, "These tools are closed. Build new ones.");
    }
  }

  private synchronized void ended(Conversation conversation, Slot slot, SandboxSession session) {
    if (session.equals(slot.session)) {
      // Not the report's own words, which may name other tenants' quotas or the kill switch.
      slot.lastEnd =
          session
              .teardown()
              .flatMap(TeardownReport::limit)
              .map(limit -> "reached its limit (" + session.limits().describe(limit) + ")")
              .orElse("was closed");
      slot.session = null;
      retire(conversation, slot);
    }
  }

  private synchronized @Nullable Slot find(Conversation conversation) {
    return slots.get(conversation);
  }

  private synchronized Slot enter(Conversation conversation) {
    Slot slot =
        slots.computeIfAbsent(
            Objects.requireNonNull(conversation, "conversation"), key -> new Slot());
    slot.users++;
    empty.remove(conversation);
    return slot;
  }

  private synchronized void leave(Conversation conversation, Slot slot) {
    slot.users--;
    retire(conversation, slot);
  }

  synchronized int slotCount() {
    return slots.size();
  }

  private void retire(Conversation conversation, Slot slot) {
    if (slot.users > 0 || slot.session != null) {
      return;
    }
    if (slot.lastEnd == null) {
      // It has nothing to remember, and a flood of failed opens would push out those that do.
      slots.remove(conversation);
    } else if (empty.add(conversation) && empty.size() > mostRemembered) {
      Conversation oldest = empty.iterator().next();
      empty.remove(oldest);
      slots.remove(oldest);
    }
  }
}
