package dev.cordon.sandbox.client.internal;

import dev.cordon.sandbox.SandboxException;
import java.time.Duration;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Future;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * The provider's own timeout, which destroys the sandbox if this JVM cannot.
 *
 * <p>It is kept a few minutes ahead, so a JVM that dies leaves nothing for longer than that, and no
 * JVM ever has to judge whether another's sandbox is an orphan. Only creation and extension ask for
 * the whole lifetime, and only for a moment, to learn whether the account's plan allows it.
 */
final class TimeoutRenewer {
  static final Duration AHEAD = Duration.ofMinutes(5);

  private static final Logger LOG = LoggerFactory.getLogger(TimeoutRenewer.class);
  private static final Duration RENEWAL = Duration.ofMinutes(1);
  private static final Duration AFTER_FAILURE = Duration.ofSeconds(10);

  // A sandbox must outlast its own start, so that a short lifetime is reported as what it is.
  private static final long FEWEST_SECONDS = 15;

  // The Date header has whole seconds, and may come from another machine than the deadline.
  private static final Duration CLOCK_SLACK = Duration.ofSeconds(5);

  private final ControlApi<?> api;
  private final String id;
  private final Duration renewal;
  private volatile Future<?> next = CompletableFuture.completedFuture(null);
  private volatile boolean stopped;
  private volatile long endNanos;

  TimeoutRenewer(ControlApi<?> api, String id, long endNanos) {
    this(api, id, endNanos, RENEWAL);
  }

  TimeoutRenewer(ControlApi<?> api, String id, long endNanos, Duration renewal) {
    this.api = api;
    this.id = id;
    this.endNanos = endNanos;
    this.renewal = renewal;
  }

  /** Rounds up, so that the JVM's own deadline comes first. */
  static long seconds(Duration time) {
    return Math.max(FEWEST_SECONDS, time.plusSeconds(1).minusNanos(1).toSeconds());
  }

  /** Takes over a timeout that stands at the whole lifetime. */
  synchronized void start() {
    if (left().compareTo(AHEAD) > 0) {
      renewIn(Duration.ZERO);
    }
  }

  /** Does not wait for a request that is under way. */
  void stop() {
    stopped = true;
    next.cancel(false);
  }

  boolean hasRunOut() {
    return left().isNegative();
  }

  synchronized void extend(Duration remaining) {
    if (remaining.compareTo(left()) <= 0) {
      return;
    }
    long asked = System.nanoTime();
    try {
      api.setTimeout(id, seconds(remaining));
      // An API may shorten a timeout to the plan's longest without saying so.
      Duration granted = api.describe(id).timeLeft();
      if (granted.plus(CLOCK_SLACK).plusNanos(System.nanoTime() - asked).compareTo(remaining) < 0) {
        throw new SandboxException(
            SandboxException.Code.UNSUPPORTED,
            "The provider will keep the sandbox for only %ds more. Ask for less, or change the account's plan."
                .formatted(granted.toSeconds()));
      }
      endNanos = asked + remaining.toNanos();
    } finally {
      if (remaining.compareTo(AHEAD) > 0) {
        renewIn(Duration.ZERO);
      }
    }
  }

  private synchronized void renewIn(Duration delay) {
    next.cancel(false);
    next = Background.after(delay, this::renew);
    if (stopped) {
      next.cancel(false);
    }
  }

  private synchronized void renew() {
    if (stopped) {
      return;
    }
    Duration left = left();
    boolean last = left.compareTo(AHEAD) <= 0;
    try {
      api.setTimeout(id, seconds(last ? left : AHEAD));
      if (!last) {
        renewIn(renewal);
      }
    } catch (SandboxException e) {
      if (e.code() != SandboxException.Code.SESSION_ENDED) {
        LOG.warn("The sandbox will end early unless its timeout is renewed. {}", e.getMessage());
        renewIn(renewal.compareTo(AFTER_FAILURE) < 0 ? renewal : AFTER_FAILURE);
      }
    }
  }

  private Duration left() {
    return Duration.ofNanos(endNanos - System.nanoTime());
  }
}
