package dev.cordon.sandbox.core.internal.lifecycle;

import dev.cordon.sandbox.Limit;
import dev.cordon.sandbox.Limits;
import dev.cordon.sandbox.SandboxException;
import dev.cordon.sandbox.TeardownReport.Reason;
import dev.cordon.sandbox.core.internal.Alarm;
import dev.cordon.sandbox.core.internal.channel.Channel;
import dev.cordon.sandbox.core.internal.channel.Message;
import dev.cordon.sandbox.core.internal.guest.EndCause;
import dev.cordon.sandbox.core.internal.guest.Supervisor;
import java.time.Duration;
import java.time.Instant;
import java.util.Set;
import java.util.UUID;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.Consumer;

/** A session's clocks: its lifetime, its idle limit and its heartbeat. */
final class Lease {
  /** How long a supervisor lives on without a heartbeat. */
  static final Duration HEARTBEAT_PATIENCE = Duration.ofMinutes(2);

  private static final Duration HEARTBEAT = Duration.ofSeconds(5);

  // Counted, not timed, so that a pause of the JVM is not held against the sandbox.
  private static final int MOST_UNANSWERED = 12;

  private final Channel channel;
  private final Supervisor supervisor;
  private final Consumer<EndCause> end;
  private final Instant startedAt = Instant.now();
  private final long startedNanos = System.nanoTime();
  private final Alarm lifetime = new Alarm();
  private final Alarm idleness = new Alarm();
  private final Alarm heartbeat = new Alarm();
  private final Set<String> unanswered = ConcurrentHashMap.newKeySet();
  private volatile Limits limits;
  private boolean expired;

  Lease(Limits limits, Channel channel, Supervisor supervisor, Consumer<EndCause> end) {
    this.limits = limits;
    this.channel = channel;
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

  void start() {
    lifetime.set(remaining(), this::checkLifetime);
    heartbeat.set(HEARTBEAT, this::beat);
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
    channel.note(Message.of("lifetime").with("lifetime", remaining().toMillis()));
    return true;
  }

  /** Only the echo of a ping counts, which shows that the guest still reads what it is sent. */
  void heardBack(Message pong) {
    if (unanswered.remove(pong.text("nonce"))) {
      unanswered.clear();
    }
  }

  void stop() {
    lifetime.stop();
    idleness.stop();
    heartbeat.stop();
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
      Duration quiet = supervisor.quietFor();
      Duration unused = supervisor.unusedFor();
      Duration left = most.minus(quiet.compareTo(unused) < 0 ? quiet : unused);
      if (left.isNegative() || left.isZero()) {
        end.accept(EndCause.limit(Limit.IDLE, limits));
      } else {
        idleness.set(left, () -> checkIdleness(most));
      }
    } catch (SandboxException e) {
      end.accept(EndCause.of(Reason.SANDBOX_FAILED, "The sandbox did not say whether it is idle."));
    }
  }

  private void beat() {
    if (unanswered.size() >= MOST_UNANSWERED) {
      end.accept(EndCause.of(Reason.SANDBOX_FAILED, "The sandbox stopped answering heartbeats."));
      return;
    }
    String nonce = UUID.randomUUID().toString();
    unanswered.add(nonce);
    channel.note(Message.of("ping").with("nonce", nonce));
    heartbeat.set(HEARTBEAT, this::beat);
  }
}
