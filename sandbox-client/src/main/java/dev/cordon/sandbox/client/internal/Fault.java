package dev.cordon.sandbox.client.internal;

import dev.cordon.sandbox.SandboxException;
import dev.cordon.sandbox.SandboxException.Code;
import java.time.Duration;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/**
 * A request that failed, with what may be done about it. It has no cause, which could tell a key.
 */
public final class Fault extends SandboxException {
  private static final long serialVersionUID = 1L;

  /** What is known of a failed request's effect. */
  public enum Effect {
    /** It had none, and asking again would not help. */
    REFUSED,
    /** It had none, and may succeed later. */
    DEFERRED,
    /** It may have been carried out. */
    UNKNOWN
  }

  private final Effect effect;
  private final Duration retryAfter;
  private final @Nullable Boolean shouldRetry;

  public Fault(Code code, Effect effect, String message) {
    this(code, effect, message, Duration.ZERO, null);
  }

  Fault(
      Code code,
      Effect effect,
      String message,
      Duration retryAfter,
      @Nullable Boolean shouldRetry) {
    super(code, message);
    this.effect = effect;
    this.retryAfter = retryAfter;
    this.shouldRetry = shouldRetry;
  }

  public Effect effect() {
    return effect;
  }

  /** The endpoint's own advice, if it gave any, counts for more than what its status implies. */
  boolean mayBeRetried(Set<Effect> safe) {
    return shouldRetry == null ? safe.contains(effect) : shouldRetry;
  }

  Duration retryAfter() {
    return retryAfter;
  }
}
