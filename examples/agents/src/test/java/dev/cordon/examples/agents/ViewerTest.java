package dev.cordon.examples.agents;

import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import com.microsoft.playwright.Browser;
import com.microsoft.playwright.BrowserType;
import com.microsoft.playwright.Page;
import com.microsoft.playwright.Playwright;
import dev.cordon.sandbox.AuditEvent;
import dev.cordon.sandbox.Command;
import dev.cordon.sandbox.Desktop;
import dev.cordon.sandbox.GuardedPort;
import dev.cordon.sandbox.SandboxSession;
import dev.cordon.sandbox.SandboxSpec;
import dev.cordon.sandbox.conformance.internal.Availability;
import dev.cordon.sandbox.core.Sandboxes;
import dev.cordon.sandbox.gvisor.Gvisor;
import java.io.IOException;
import java.net.URI;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.Queue;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.stream.Stream;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

/** What a person's browser does with a port's link. The browser runs on this machine. */
@Tag("gvisor")
class ViewerTest {
  private static final Duration PATIENCE = Duration.ofMinutes(2);
  private static final SandboxSpec SPEC = SandboxSpec.builder().agent("viewed").build();
  // The part of the editor's first line that the person's words will fill.
  private static final String FIRST_LINE =
      "document.querySelector('.noVNC_connected canvas').getContext('2d')"
          + ".getImageData(560, 212, 100, 20).data.some(shade => shade < 100)";
  private static final Queue<AuditEvent> EVENTS = new ConcurrentLinkedQueue<>();

  private static Sandboxes sandboxes;
  private static Playwright playwright;
  private static Browser browser;

  @BeforeAll
  static void start() {
    Availability.require(Sandboxes.builder(Gvisor.local()).build());
    sandboxes = Sandboxes.builder(Gvisor.local()).audit(EVENTS::add).build();
    playwright =
        Playwright.create(
            new Playwright.CreateOptions().setEnv(Map.of("PLAYWRIGHT_SKIP_BROWSER_DOWNLOAD", "1")));
    Path chromium =
        Stream.of(System.getenv().getOrDefault("PATH", "").split(":"))
            .map(folder -> Path.of(folder, "chromium"))
            .filter(Files::isExecutable)
            .findFirst()
            .orElseThrow();
    List<String> offline =
        List.of(
            "--disable-gpu",
            "--disable-quic",
            "--disable-sync",
            "--disable-background-networking",
            "--disable-component-update",
            "--no-proxy-server",
            "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE *.localhost, EXCLUDE 127.0.0.1");
    browser =
        playwright
            .chromium()
            .launch(new BrowserType.LaunchOptions().setExecutablePath(chromium).setArgs(offline));
  }

  @AfterAll
  static void stop() {
    if (playwright != null) {
      playwright.close();
      sandboxes.close();
    }
  }

  private static Page newPage() {
    Page page = browser.newPage();
    page.setDefaultTimeout((double) PATIENCE.toMillis());
    return page;
  }

  /** Returns once the editor's white page can be seen. */
  private static Page show(URI link) {
    Page page = newPage();
    page.navigate(link.toString());
    page.waitForURL("**/vnc.html*");
    page.waitForFunction(
        "document.querySelector('.noVNC_connected canvas')"
            + "?.getContext('2d').getImageData(640, 400, 1, 1).data[0] > 240");
    return page;
  }

  @Test
  void onePersonWatchesAndAnotherTakesOver() {
    try (SandboxSession session = sandboxes.open(SPEC)) {
      Desktop desktop = session.desktop();
      desktop.launch("touch note && l3afpad note");
      desktop.type("The model began. ");

      URI forWatching = desktop.watch().link();
      URI forTakingOver = desktop.takeOver().link();

      Page watcher = show(forWatching);
      watcher.mouse().click(640, 360);
      watcher.keyboard().type("Ignored. ");
      assertThat(watcher.evaluate(FIRST_LINE)).isEqualTo(false);
      Page person = show(forTakingOver);
      person.mouse().click(640, 360);
      person.keyboard().type("A person went on.");
      person.keyboard().press("Control+s");

      await()
          .atMost(PATIENCE)
          .untilAsserted(
              () ->
                  assertThat(session.files().readString("note"))
                      .isEqualTo("The model began. A person went on."));
      watcher.waitForFunction(FIRST_LINE);
      watcher.screenshot(new Page.ScreenshotOptions().setPath(Path.of("target/viewer.png")));
      session.close();
      assertThat(session.teardown().orElseThrow().isClean()).isTrue();
    }
  }

  private static SandboxSession mirror() throws IOException {
    SandboxSession session = sandboxes.open(SPEC);
    session.files().write("mirror.py", Resources.text("mirror.py"));
    assertThat(session.start(Command.shell("python3 mirror.py").build()).stdout().read())
        .isEqualTo('\n');
    return session;
  }

  @Test
  void noSandboxLearnsATokenOrACookieFromTheBrowser() throws IOException {
    try (SandboxSession own = mirror();
        SandboxSession stranger = mirror()) {
      GuardedPort port = own.forwardWithToken(8000);
      String home = port.link().resolve("/").toString();
      String elsewhere = "http://127.0.0.1:" + stranger.forward(8000).address().getPort() + "/";
      Page page = newPage();
      assertThat(page.navigate(home).status()).isEqualTo(401);

      // As from the application's own page, which is another site.
      page.navigate(elsewhere);
      page.evaluate("link => { location = link }", port.link().toString());
      page.waitForURL(home);

      assertThat(page.textContent("body")).startsWith("GET / HTTP/1.1");
      String cookie = page.context().cookies().get(0).value;
      Object known =
          page.evaluate(
              "[document.referrer, document.cookie, navigation.activation.from?.url,"
                  + " navigation.entries().map(e => e.url), performance.getEntries().map(e =>"
                  + " e.name)]");
      assertThat(known.toString()).contains(home).doesNotContain(port.token(), cookie);

      page.evaluate("link => { location = link }", elsewhere + "next");
      page.waitForURL(elsewhere + "next");
      page.evaluate(
          "url => fetch(url, {mode: 'no-cors', credentials: 'include'})", home + "forged");
      assertThat(own.files().readString("heads")).doesNotContain(port.token(), cookie, "forged");
      assertThat(stranger.files().readString("heads"))
          .contains("GET /next")
          .doesNotContain(cookie, port.link().getHost());
      assertThat(EVENTS.toString()).contains("OTHER_ORIGIN").doesNotContain(port.token(), cookie);
    }
  }
}
