package dev.cordon.sandbox.microvm;

import dev.cordon.sandbox.Limits;
import dev.cordon.sandbox.SandboxSpec;
import dev.cordon.sandbox.conformance.internal.Availability;
import dev.cordon.sandbox.core.Sandboxes;
import java.time.Duration;
import org.junit.jupiter.api.extension.BeforeAllCallback;
import org.junit.jupiter.api.extension.ExtensionContext;

/** The only way in which tests start a real QEMU. None uses KVM, which can hang its host. */
final class Emulated implements BeforeAllCallback {
  static final Duration PATIENCE = Duration.ofMinutes(3);

  static MicroVm.Builder backend() {
    return MicroVm.builder().emulate();
  }

  static SandboxSpec.Builder spec() {
    return SandboxSpec.builder()
        .agent("test")
        .limits(Limits.builder().commandTimeout(PATIENCE).build());
  }

  @Override
  public void beforeAll(ExtensionContext context) {
    Availability.require(Sandboxes.builder(backend().build()).build());
  }
}
