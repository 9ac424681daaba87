package dev.cordon.sandbox.core.internal.egress;

import dev.cordon.sandbox.Denial;
import dev.cordon.sandbox.Denial.Reason;
import dev.cordon.sandbox.internal.Ruling;
import java.io.IOException;

/** A decision against the sandbox, on its way to the one place that reports it. */
final class Refusal extends IOException {
  private static final long serialVersionUID = 1L;

  private final transient Denial denial;

  Refusal(Reason reason, Object target, String message) {
    this(Ruling.denial(reason, target, message));
  }

  Refusal(Denial denial) {
    super(denial.reason().name());
    this.denial = denial;
  }

  Denial denial() {
    return denial;
  }

  @Override
  public synchronized Throwable fillInStackTrace() {
    return this;
  }
}
