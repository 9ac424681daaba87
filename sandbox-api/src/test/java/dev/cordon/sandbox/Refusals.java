package dev.cordon.sandbox;

import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.jupiter.api.Assertions.assertThrows;

import org.assertj.core.api.AbstractStringAssert;
import org.junit.jupiter.api.function.Executable;

/** Asserts that a call is refused, and goes on to the message. */
public final class Refusals {
  private Refusals() {}

  public static AbstractStringAssert<?> assertInvalid(Executable call) {
    return assertRefused(SandboxException.Code.INVALID_ARGUMENT, call);
  }

  static AbstractStringAssert<?> assertRefused(SandboxException.Code code, Executable call) {
    SandboxException refusal = assertThrows(SandboxException.class, call);
    assertThat(refusal.code()).isEqualTo(code);
    return assertThat(refusal.getMessage());
  }
}
