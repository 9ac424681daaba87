package dev.cordon.sandbox.core.internal.egress;

import dev.cordon.sandbox.Denial;
import dev.cordon.sandbox.Denial.Reason;
import dev.cordon.sandbox.internal.Text;
import java.io.IOException;
import org.jspecify.annotations.Nullable;

/** A decision against the sandbox, on its way to the one place that reports it. */
final class Refusal extends IOException {
  private static final long serialVersionUID = 1L;
  private static final int LONGEST = 700;

  private final transient Denial denial;

  Refusal(Reason reason, Object target, String message) {
    this(reason, target, message, null);
  }

  private Refusal(Reason reason, Object target, String message, @Nullable String rule) {
    super(reason.name());
    String shown = message.length() > LONGEST ? message.substring(0, LONGEST) + "..." : message;
    denial = Denial.of(reason, Text.printable(target.toString()), Text.printable(shown), rule);
  }

  static Refusal notAllowed(Object target, String what, String rule) {
    return new Refusal(
        Reason.NOT_ALLOWED,
        target,
        what
            + " is not on the sandbox's allowlist, so trying again will not help. The rule "
            + Text.quote(rule)
            + " would allow it.",
        rule);
  }

  Denial denial() {
    return denial;
  }

  @Override
  public synchronized Throwable fillInStackTrace() {
    return this;
  }
}
