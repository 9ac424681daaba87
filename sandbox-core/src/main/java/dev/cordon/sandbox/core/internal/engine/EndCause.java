package dev.cordon.sandbox.core.internal.engine;

import dev.cordon.sandbox.Limit;
import dev.cordon.sandbox.Limits;
import dev.cordon.sandbox.SandboxException;
import dev.cordon.sandbox.TeardownReport.Reason;
import org.jspecify.annotations.Nullable;

/** Why a session ended, as every caller is told. */
public record EndCause(Reason reason, @Nullable Limit limit, String explanation) {
  public static EndCause of(Reason reason, String explanation) {
    return new EndCause(reason, null, explanation);
  }

  public static EndCause limit(Limit limit, Limits limits) {
    return new EndCause(
        Reason.LIMIT, limit, "The sandbox reached its limit (" + limits.describe(limit) + ").");
  }

  /** Says whether this end leaves time to sync and save. After the others, nothing is trusted. */
  public boolean isOrderly() {
    return switch (reason) {
      case CLOSED, JVM_EXIT, DROPPED, QUOTA, TAKEN_OVER, STORE_LOST -> true;
      case LIMIT -> limit == Limit.LIFETIME || limit == Limit.IDLE;
      default -> false;
    };
  }

  public SandboxException exception() {
    return new SandboxException(
        SandboxException.Code.SESSION_ENDED,
        "The session has ended. " + explanation + " Open a new one to go on.");
  }
}
