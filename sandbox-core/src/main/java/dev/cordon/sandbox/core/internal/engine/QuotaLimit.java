package dev.cordon.sandbox.core.internal.engine;

import dev.cordon.sandbox.SandboxException;
import dev.cordon.sandbox.Selector;
import dev.cordon.sandbox.TeardownReport.Reason;
import dev.cordon.sandbox.internal.Text;
import java.time.Duration;
import org.jspecify.annotations.Nullable;

/**
 * A quota: so many milliseconds of sandbox time in a window, or with no window so many sessions.
 */
public record QuotaLimit(Selector selector, long most, @Nullable Duration window) {
  @Override
  public String toString() {
    return (window == null
            ? most + " concurrent sessions"
            : Text.duration(Duration.ofMillis(most))
                + " of sandbox time in "
                + Text.duration(window))
        + " for "
        + selector;
  }

  /** Returns the use at which a warning is due. */
  public long warning() {
    return Math.max(1, most * 4 / 5);
  }

  public SandboxException refusal() {
    return new SandboxException(
        SandboxException.Code.QUOTA_EXCEEDED,
        "The quota of " + this + " is used up. Close a session, or try later.");
  }

  public EndCause endCause() {
    return EndCause.of(Reason.QUOTA, "The quota of " + this + " is used up.");
  }
}
