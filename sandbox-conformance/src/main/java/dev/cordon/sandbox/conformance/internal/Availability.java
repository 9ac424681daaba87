package dev.cordon.sandbox.conformance.internal;

import dev.cordon.sandbox.SandboxException;
import dev.cordon.sandbox.SandboxProvider;
import org.junit.jupiter.api.Assumptions;

/** Decides what becomes of tests whose backend is not set up. Only this class here needs JUnit. */
public final class Availability {
  private Availability() {}

  /** Skips the calling tests if the provider cannot run here, or in CI fails them. Closes it. */
  public static void require(SandboxProvider provider) {
    try (provider) {
      provider.capabilities();
    } catch (SandboxException e) {
      if ("true".equals(System.getenv("CI"))) {
        throw e;
      }
      Assumptions.abort(e.getMessage());
    }
  }
}
