package dev.cordon.examples.agents;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.microsoft.playwright.Browser;
import com.microsoft.playwright.BrowserType;
import com.microsoft.playwright.Page;
import com.microsoft.playwright.Playwright;
import dev.cordon.sandbox.Command;
import dev.cordon.sandbox.ForwardedPort;
import dev.cordon.sandbox.Limits;
import dev.cordon.sandbox.SandboxProcess;
import dev.cordon.sandbox.SandboxSession;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.Scanner;
import java.util.regex.Pattern;

/** Headless Chromium in a sandbox, with Playwright on this machine attached to it. */
final class Chromium implements AutoCloseable {
  static final Limits LIMITS = Limits.builder().cpus(2).processes(512).build();

  private static final int DEVTOOLS = 9222;
  private static final Duration PATIENCE = Duration.ofMinutes(3);
  private static final Pattern LISTENING =
      Pattern.compile("DevTools listening on ws://[0-9.:]+(/devtools/browser/[0-9a-f-]{36})");
  private static final List<String> COMMAND =
      List.of(
          "chromium",
          "--headless",
          "--no-sandbox",
          "--disable-gpu",
          "--no-first-run",
          "--disable-background-networking",
          "--disable-component-update",
          "--disable-features=AutofillServerCommunication,MediaRouter,OptimizationHints",
          // These services have no switch. Chromium refuses port 1 without trying it.
          "--component-updater=url-source=https://127.0.0.1:1",
          "--gaia-url=https://127.0.0.1:1",
          "--gcm-checkin-url=https://127.0.0.1:1",
          "--disable-extensions",
          "--user-data-dir=/tmp/chromium",
          "--remote-debugging-port=" + DEVTOOLS,
          "about:blank");

  private final SandboxProcess process;
  private final ForwardedPort devTools;
  private final Playwright playwright;
  private final Browser browser;

  Chromium(SandboxSession session) {
    process = session.start(Command.argv(COMMAND).build());
    devTools = session.forward(DEVTOOLS);
    playwright =
        Playwright.create(
            new Playwright.CreateOptions().setEnv(Map.of("PLAYWRIGHT_SKIP_BROWSER_DOWNLOAD", "1")));
    try {
      // Not an http:// address, at which Playwright would ask the sandbox where to connect.
      String endpoint = "ws://127.0.0.1:" + devTools.address().getPort() + awaitPath();
      browser =
          playwright
              .chromium()
              .connectOverCDP(
                  endpoint,
                  new BrowserType.ConnectOverCDPOptions().setTimeout((double) PATIENCE.toMillis()));
    } catch (RuntimeException e) {
      close();
      throw e;
    }
  }

  private String awaitPath() {
    try (Scanner log = new Scanner(process.stderr(), UTF_8)) {
      if (log.findWithinHorizon(LISTENING, 1 << 20) == null) {
        process.signal(SandboxProcess.Signal.KILL);
        throw new IllegalStateException("Chromium did not start: " + process.waitFor());
      }
      return log.match().group(1);
    }
  }

  /** Returns the one open tab. */
  Page page() {
    Page page = browser.contexts().get(0).pages().get(0);
    page.setDefaultTimeout((double) PATIENCE.toMillis());
    return page;
  }

  @Override
  public void close() {
    try (process;
        devTools) {
      playwright.close();
    }
  }
}
