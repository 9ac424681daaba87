package dev.cordon.sandbox.core.internal.lifecycle;

import dev.cordon.sandbox.Limit;
import dev.cordon.sandbox.Limits;
import dev.cordon.sandbox.SandboxException;
import dev.cordon.sandbox.TeardownReport.Reason;
import dev.cordon.sandbox.core.internal.Alarm;
import dev.cordon.sandbox.core.internal.channel.Message;
import dev.cordon.sandbox.core.internal.guest.EndCause;
import dev.cordon.sandbox.core.internal.guest.Supervisor;
import java.time.Duration;
import java.time.Instant;
import java.util.function.Consumer;

/** A session's clocks: its lifetime and its idle limit. Both begin once its machine is up. */
final class Lease {
  private final Supervisor supervisor;
  private final Consumer<EndCause> end;
  private final Alarm lifetime = new Alarm();
  private final Alarm idleness = new Alarm();
  private volatile Instant startedAt = Instant.now();
  private volatile long startedNanos = System.nanoTime();
  private volatile Limits limits;
  private boolean expired;

  Lease(Limits limits, Supervisor supervisor, Consumer<EndCause> end) {
    this.limits = limits;
    this.supervisor = supervisor;
    this.end = end;
  }

  /** Returns the limits in force, with the lifetime as it has been extended. */
  Limits limits() {
    return limits;
  }

  Instant expiresAt() {
    return startedAt.plus(limits.lifetime());
  }

  Duration age() {
    return Duration.ofNanos(System.nanoTime() - startedNanos);
  }

  Duration remaining() {
    Duration left = limits.lifetime().minus(age());
    return left.isNegative() ? Duration.ZERO : left;
  }

  void start(Limits inForce) {
    limits = inForce;
    startedAt = Instant.now();
    startedNanos = System.nanoTime();
    lifetime.set(remaining(), this::checkLifetime);
  }

  void watchIdleness() {
    limits.idle().ifPresent(most -> idleness.set(most, () -> checkIdleness(most)));
  }

  /** Returns false if the lifetime had already run out, for nothing brings a session back. */
  synchronized boolean setLifetime(Duration total) {
    if (expired || remaining().isZero()) {
      return false;
    }
    limits = limits.toBuilder().lifetime(total).build();
    supervisor.tell(Message.of("lifetime").with("lifetime", remaining().toMillis()));
    return true;
  }

  void stop() {
    lifetime.stop();
    idleness.stop();
  }

  private void checkLifetime() {
    synchronized (this) {
      expired = remaining().isZero();
      if (!expired) {
        lifetime.set(remaining(), this::checkLifetime);
        return;
      }
    }
    end.accept(EndCause.limit(Limit.LIFETIME, limits));
  }

  private void checkIdleness(Duration most) {
    try {
      Duration left = most.minus(supervisor.idleFor());
      if (left.isNegative() || left.isZero()) {
        end.accept(EndCause.limit(Limit.IDLE, limits));
      } else {
        idleness.set(left, () -> checkIdleness(most));
      }
    } catch (SandboxException e) {
      end.accept(EndCause.of(Reason.SANDBOX_FAILED, "The sandbox did not say whether it is idle."));
    }
  }
}
