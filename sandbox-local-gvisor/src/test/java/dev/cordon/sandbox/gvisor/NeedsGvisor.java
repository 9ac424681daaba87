package dev.cordon.sandbox.gvisor;

import dev.cordon.sandbox.conformance.internal.Availability;
import dev.cordon.sandbox.core.Sandboxes;
import org.junit.jupiter.api.extension.BeforeAllCallback;
import org.junit.jupiter.api.extension.ExtensionContext;

final class NeedsGvisor implements BeforeAllCallback {
  private static boolean available;

  @Override
  public void beforeAll(ExtensionContext context) {
    if (!available) {
      Availability.require(Sandboxes.builder(Gvisor.local()).build());
      available = true;
    }
  }
}
