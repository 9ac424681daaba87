package dev.cordon.examples.agents;

import dev.cordon.sandbox.Desktop;
import dev.cordon.sandbox.GuardedPort;
import dev.cordon.sandbox.SandboxSession;
import dev.cordon.sandbox.SandboxSpec;
import dev.cordon.sandbox.core.Sandboxes;
import dev.cordon.sandbox.gvisor.Gvisor;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;

/** Types into an editor on a sandbox's desktop, and then hands the desktop over to you. */
public final class FirstDesktop {
  private FirstDesktop() {}

  /** Saves screen.png, prints a link, and runs until you press Enter. */
  public static void main(String[] args) throws IOException {
    try (Sandboxes sandboxes = Sandboxes.builder(Gvisor.local()).build();
        SandboxSession session = sandboxes.open(SandboxSpec.builder().agent("operator").build())) {
      Desktop desktop = session.desktop();
      desktop.launch("l3afpad");
      desktop.click(Desktop.Point.at(640, 400));
      desktop.type("Grüße aus der Sandbox\n");
      Files.write(Path.of("screen.png"), desktop.screenshot());

      try (GuardedPort viewer = desktop.takeOver()) {
        System.out.println("Open " + viewer.link() + " and press Enter here when you are done.");
        System.in.read();
      }
    }
  }
}
