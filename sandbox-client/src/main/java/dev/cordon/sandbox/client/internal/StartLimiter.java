package dev.cordon.sandbox.client.internal;

import dev.cordon.sandbox.SandboxException;
import dev.cordon.sandbox.SandboxException.Code;
import io.github.resilience4j.circuitbreaker.CallNotPermittedException;
import io.github.resilience4j.circuitbreaker.CircuitBreaker;
import io.github.resilience4j.circuitbreaker.CircuitBreakerConfig;
import io.github.resilience4j.ratelimiter.RateLimiter;
import io.github.resilience4j.ratelimiter.RateLimiterConfig;
import java.time.Duration;
import java.util.function.Supplier;

/**
 * Paces new sandboxes, and stops asking a failing endpoint for them. Running sessions do not pass
 * through it, so that neither their input nor their teardown is ever held back.
 */
final class StartLimiter {
  private static final Duration REST = Duration.ofSeconds(30);

  private final String host;
  private final RateLimiter limiter;
  private final CircuitBreaker breaker;

  StartLimiter(Options options) {
    host = options.api().host();
    limiter =
        RateLimiter.of(
            host,
            RateLimiterConfig.custom()
                .limitForPeriod(options.startsPerSecond())
                .limitRefreshPeriod(Duration.ofSeconds(1))
                .timeoutDuration(options.requestTimeout())
                .build());
    breaker =
        CircuitBreaker.of(
            host,
            CircuitBreakerConfig.custom()
                .slidingWindowSize(10)
                .minimumNumberOfCalls(5)
                .failureRateThreshold(50)
                .slowCallDurationThreshold(Duration.ofDays(1))
                .waitDurationInOpenState(REST)
                .permittedNumberOfCallsInHalfOpenState(1)
                .ignoreException(e -> !isOutage(e))
                .build());
  }

  // One team's bad key, template or quota must not shut the others out.
  private static boolean isOutage(Throwable e) {
    return e instanceof SandboxException failure
        && (failure.code() == Code.BACKEND_FAILED || failure.code() == Code.BACKEND_TIMEOUT);
  }

  <T> T guard(Supplier<T> launch) {
    try {
      return breaker.executeSupplier(launch);
    } catch (CallNotPermittedException e) {
      throw new SandboxException(
          Code.BACKEND_FAILED,
          "%s keeps failing, so it is not asked for a sandbox for up to %ds. Try again later, or use another backend."
              .formatted(host, REST.toSeconds()));
    }
  }

  void awaitTurn() {
    if (!limiter.acquirePermission()) {
      throw new SandboxException(
          Code.RATE_LIMITED,
          "Too many sandboxes are waiting to start. Open fewer at once, or raise startsPerSecond.");
    }
  }
}
