package dev.cordon.sandbox.core.internal.engine;

import dev.cordon.sandbox.Limit;
import dev.cordon.sandbox.Limits;
import dev.cordon.sandbox.SandboxException;
import dev.cordon.sandbox.core.internal.time.Alarm;
import dev.cordon.sandbox.core.internal.time.Scheduler;
import java.time.Duration;
import java.time.Instant;
import java.util.function.Predicate;
import java.util.function.Supplier;

/** A session's two deadlines: its lifetime and its idle limit. Both begin once it has started. */
public final class Lease {
  private final Lifecycle lifecycle;
  private final Scheduler clock;
  private final Alarm lifetime;
  private final Alarm idleness;
  private volatile Instant startedAt;
  private volatile long startedNanos;
  private volatile Limits limits;

  Lease(Lifecycle lifecycle, Limits asked) {
    this.lifecycle = lifecycle;
    clock = lifecycle.scheduler();
    lifetime = new Alarm(clock);
    idleness = new Alarm(clock);
    limits = asked;
    startedAt = clock.instant();
    startedNanos = clock.nanoTime();
  }

  /** Returns the limits in force, with the lifetime as it has been extended. */
  public Limits limits() {
    return limits;
  }

  public Duration remaining() {
    Duration left = limits.lifetime().minus(age());
    return left.isNegative() ? Duration.ZERO : left;
  }

  Instant expiresAt() {
    return startedAt.plus(limits.lifetime());
  }

  Duration age() {
    return clock.since(startedNanos);
  }

  void start(Limits inForce) {
    limits = inForce;
    startedAt = clock.instant();
    startedNanos = clock.nanoTime();
    lifetime.set(remaining(), () -> extend(Duration.ZERO));
  }

  /** Ends the session if its lifetime has run out, for nothing brings one back. */
  void extend(Duration more) {
    synchronized (this) {
      if (!remaining().isZero()) {
        limits =
            more.isZero()
                ? limits
                : limits.toBuilder().lifetime(limits.lifetime().plus(more)).build();
        lifetime.set(remaining(), () -> extend(Duration.ZERO));
        return;
      }
    }
    lifecycle.end(EndCause.limit(Limit.LIFETIME, limits));
  }

  /** Takes what ends an idle session, and says whether it did. A call may have come meanwhile. */
  void watchIdleness(Supplier<Duration> idleFor, Predicate<EndCause> end) {
    limits.idle().ifPresent(most -> idleness.set(most, () -> checkIdleness(most, idleFor, end)));
  }

  private void checkIdleness(Duration most, Supplier<Duration> idleFor, Predicate<EndCause> end) {
    try {
      Duration left = most.minus(idleFor.get());
      boolean isIdle = left.isNegative() || left.isZero();
      if (!isIdle || !end.test(EndCause.limit(Limit.IDLE, limits))) {
        idleness.set(isIdle ? most : left, () -> checkIdleness(most, idleFor, end));
      }
    } catch (SandboxException e) {
      lifecycle.fail("The sandbox did not say whether it is idle.");
    }
  }

  void stop() {
    lifetime.stop();
    idleness.stop();
  }
}
