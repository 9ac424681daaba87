package dev.cordon.sandbox.client;

import java.io.IOException;
import org.junit.jupiter.api.Assumptions;
import org.junit.jupiter.api.extension.BeforeAllCallback;
import org.junit.jupiter.api.extension.ExtensionContext;

/** Skips the tests that run real processes where machines cannot be made, or in CI fails them. */
public final class NeedsRoot implements BeforeAllCallback {
  private static String outcome;

  @Override
  public void beforeAll(ExtensionContext context) {
    String found = probe();
    if (found.equals("ready")) {
      return;
    }
    String message =
        "The test endpoints need Linux, root, iproute2, e2fsprogs and loop devices: "
            + found.substring(found.lastIndexOf('\n') + 1);
    if ("true".equals(System.getenv("CI"))) {
      throw new IllegalStateException(message);
    }
    System.err.println("Skipping " + context.getDisplayName() + ". " + message);
    Assumptions.abort(message);
  }

  private static synchronized String probe() {
    if (outcome == null) {
      try {
        outcome =
            Machines.run(
                    "ls /dev/loop-control >/dev/null && mkfs.ext4 -V >/dev/null 2>&1 && echo ready")
                .strip();
      } catch (IOException e) {
        outcome = e.getMessage();
      }
    }
    return outcome;
  }
}
