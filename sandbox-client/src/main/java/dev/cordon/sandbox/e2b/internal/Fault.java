package dev.cordon.sandbox.e2b.internal;

import dev.cordon.sandbox.SandboxException;
import dev.cordon.sandbox.SandboxException.Code;
import java.time.Duration;

/**
 * A request that failed, with what may be done about it. It has no cause, which could tell a key.
 */
final class Fault extends SandboxException {
  private static final long serialVersionUID = 1L;

  /** What is known of a failed request's effect. */
  enum Effect {
    /** It had none, and asking again would not help. */
    REFUSED,
    /** It had none, and may succeed later. */
    DEFERRED,
    /** It may have been carried out. */
    UNKNOWN
  }

  private final Effect effect;
  private final Duration retryAfter;

  Fault(Code code, Effect effect, String message) {
    this(code, effect, message, Duration.ZERO);
  }

  Fault(Code code, Effect effect, String message, Duration retryAfter) {
    super(code, message);
    this.effect = effect;
    this.retryAfter = retryAfter;
  }

  static Fault nonsense(String what) {
    return new Fault(
        Code.BACKEND_FAILED,
        Effect.UNKNOWN,
        "The endpoint " + what + ". Check that the URL leads to E2B's API.");
  }

  Effect effect() {
    return effect;
  }

  Duration retryAfter() {
    return retryAfter;
  }
}
