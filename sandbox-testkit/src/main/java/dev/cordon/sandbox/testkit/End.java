package dev.cordon.sandbox.testkit;

import dev.cordon.sandbox.Limit;
import dev.cordon.sandbox.Limits;
import dev.cordon.sandbox.SandboxException;
import dev.cordon.sandbox.SandboxException.Code;
import dev.cordon.sandbox.TeardownReport.Reason;
import org.jspecify.annotations.Nullable;

/** Why a session ended, as every caller is told. */
record End(Reason reason, @Nullable Limit limit, String explanation) {
  static final End CLOSED = new End(Reason.CLOSED, null, "The application closed it.");
  static final End PROVIDER_CLOSED = new End(Reason.CLOSED, null, "Its provider was closed.");
  static final End DESTROYED = new End(Reason.DESTROYED, null, "The application destroyed it.");
  static final End DIED = new End(Reason.SANDBOX_FAILED, null, "The sandbox died.");
  static final End UNAUDITED = new End(Reason.AUDIT_FAILED, null, "An audit sink failed.");

  static End at(Limit limit, Limits limits) {
    return new End(
        Reason.LIMIT, limit, "The sandbox reached its limit (" + limits.describe(limit) + ").");
  }

  SandboxException exception() {
    return new SandboxException(
        Code.SESSION_ENDED, "The session has ended. " + explanation + " Open a new one to go on.");
  }
}
