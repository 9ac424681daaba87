package dev.cordon.sandbox.client.internal;

import dev.cordon.sandbox.client.internal.Fault.Effect;
import io.github.resilience4j.core.IntervalFunction;
import io.github.resilience4j.retry.Retry;
import io.github.resilience4j.retry.RetryConfig;
import java.time.Duration;
import java.util.EnumSet;
import java.util.Set;
import java.util.function.Supplier;

/** A stretch of time in which requests are tried again, as far as that is safe. */
public final class Attempts {
  private static final int MOST = 4;
  private static final IntervalFunction BACKOFF =
      IntervalFunction.ofExponentialRandomBackoff(
          Duration.ofMillis(200), 2, 0.5, Duration.ofSeconds(5));

  // Whoever waits cannot fall back on another backend, so a longer wait is left to the caller.
  private static final Duration LONGEST_WAIT = Duration.ofSeconds(15);

  private final Duration each;
  private final long deadline;

  Attempts(Duration each, Duration inAll) {
    this.each = each;
    this.deadline = System.nanoTime() + inAll.toNanos();
  }

  /** Leaves room for one request that stalls and one that does not, and for the waits between. */
  public static Attempts ordinary(Duration each) {
    return new Attempts(each, each.multipliedBy(2));
  }

  /** Returns how long the next request may take. */
  public Duration timeout() {
    Duration left = left();
    return left.compareTo(each) < 0 ? left : each;
  }

  /** For a request that does no harm if it is carried out twice. */
  public <T> T repeatable(Supplier<T> request) {
    return run(request, EnumSet.of(Effect.DEFERRED, Effect.UNKNOWN), MOST, LONGEST_WAIT);
  }

  /** For a request that is tried again only when it is known to have had no effect. */
  public <T> T atMostOnce(Supplier<T> request) {
    return run(request, EnumSet.of(Effect.DEFERRED), MOST, LONGEST_WAIT);
  }

  /** The same for as long as there is time, where giving up would end a session. */
  public <T> T atMostOncePatiently(Supplier<T> request) {
    return run(request, EnumSet.of(Effect.DEFERRED), Integer.MAX_VALUE, left());
  }

  /** For a harmless request that is repeated until the provider has finished something. */
  public <T> T repeatablePatiently(Supplier<T> request) {
    return run(request, EnumSet.of(Effect.DEFERRED, Effect.UNKNOWN), Integer.MAX_VALUE, left());
  }

  private <T> T run(Supplier<T> request, Set<Effect> safe, int most, Duration longestWait) {
    RetryConfig config =
        RetryConfig.<T>custom()
            .maxAttempts(most)
            .retryOnException(
                e ->
                    e instanceof Fault fault
                        && fault.mayBeRetried(safe)
                        && canWait(fault, longestWait))
            .intervalBiFunction(
                (attempt, outcome) ->
                    // Added, so that those who were told the same time do not return together.
                    BACKOFF.apply(attempt) + ((Fault) outcome.getLeft()).retryAfter().toMillis())
            .build();
    return Retry.of("request", config).executeSupplier(request);
  }

  private boolean canWait(Fault fault, Duration longest) {
    return fault.retryAfter().compareTo(longest) <= 0
        && fault.retryAfter().plusMillis(BACKOFF.apply(MOST - 1)).compareTo(left()) < 0;
  }

  private Duration left() {
    return Duration.ofNanos(deadline - System.nanoTime());
  }
}
