package dev.cordon.examples.agents;

import com.microsoft.playwright.Page;
import dev.cordon.sandbox.AuditEvent;
import dev.cordon.sandbox.SandboxSession;
import dev.cordon.sandbox.SandboxSpec;
import dev.cordon.sandbox.core.Sandboxes;
import dev.cordon.sandbox.gvisor.Gvisor;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;

/** The steps of a browser agent: load a page, click, look, and see what the page was refused. */
public final class BrowserAgent {
  private BrowserAgent() {}

  /** Visits a shop that it starts, and saves the screenshot where the argument says. */
  public static void main(String[] args) throws IOException {
    Path screenshot = Path.of(args.length > 0 ? args[0] : "screenshot.png");
    try (Shop shop = new Shop();
        Sandboxes sandboxes = Sandboxes.builder(Gvisor.local()).audit(BrowserAgent::show).build();
        SandboxSession session = sandboxes.open(spec(shop));
        Chromium chromium = new Chromium(session)) {
      Files.write(screenshot, buyAKettle(chromium.page(), shop));
      System.out.println("Saved " + screenshot);
    }
  }

  static SandboxSpec spec(Shop shop) {
    return SandboxSpec.builder()
        .agent("shopper")
        .allow("GET " + shop.origin(), "POST " + shop.origin() + "/basket")
        .limits(Chromium.LIMITS)
        .host(Shop.HOST, "127.0.0.1")
        // The tracker is as reachable as the shop, so that only the allowlist stands in its way.
        .host(Shop.TRACKER, "127.0.0.1")
        .trust(shop.authority())
        .build();
  }

  /** Returns a screenshot, as a PNG. */
  static byte[] buyAKettle(Page page, Shop shop) {
    page.navigate(shop.origin() + "/kettle");
    page.getByText("Add to basket").click();
    page.getByText("one kettle").waitFor();
    return page.screenshot();
  }

  private static void show(AuditEvent event) {
    String decision = event.details().getOrDefault("decision", "");
    if (decision.equals("denied")
        || (event.type() == AuditEvent.Type.REQUEST && decision.equals("allowed"))) {
      System.out.println(event);
    }
  }
}
