package dev.cordon.sandbox.gvisor;

import static dev.cordon.sandbox.Desktop.Point.at;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.awaitility.Awaitility.await;

import dev.cordon.sandbox.AuditEvent;
import dev.cordon.sandbox.Command;
import dev.cordon.sandbox.Desktop;
import dev.cordon.sandbox.Desktop.Button;
import dev.cordon.sandbox.Limit;
import dev.cordon.sandbox.Limits;
import dev.cordon.sandbox.SandboxException;
import dev.cordon.sandbox.SandboxException.Code;
import dev.cordon.sandbox.SandboxSession;
import dev.cordon.sandbox.Selector;
import dev.cordon.sandbox.Snapshot;
import dev.cordon.sandbox.TeardownReport;
import dev.cordon.sandbox.core.Sandboxes;
import dev.cordon.sandbox.core.internal.PythonProgram;
import java.awt.image.BufferedImage;
import java.io.ByteArrayInputStream;
import java.io.IOException;
import java.nio.file.Path;
import java.time.Duration;
import java.util.Queue;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import javax.crypto.spec.SecretKeySpec;
import javax.imageio.ImageIO;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.ExtendWith;
import org.junit.jupiter.api.io.TempDir;

@ExtendWith(NeedsGvisor.class)
@Tag("gvisor")
class DesktopTest {
  private static final Duration PATIENCE = Duration.ofMinutes(1);
  private static final String EDITOR = "touch note && l3afpad note";

  private final Site site = new Site();
  private final Queue<AuditEvent> events = new ConcurrentLinkedQueue<>();
  private final Sandboxes sandboxes = site.sandboxes().audit(events::add).build();

  @AfterEach
  void nothingIsLeft() throws IOException {
    assertThat(sandboxes.destroy(Selector.all())).allMatch(TeardownReport::isClean);
    sandboxes.close();
    site.close();
  }

  private static void awaitFile(SandboxSession session, String path, String text) {
    await()
        .atMost(PATIENCE)
        .untilAsserted(() -> assertThat(session.files().readString(path)).isEqualTo(text));
  }

  /** Starts a desktop whose one window writes down its input, in the file "events". */
  private Desktop witnessed(SandboxSession session) {
    Desktop desktop = session.desktop(640, 480);
    session.files().write("witness.py", PythonProgram.resource(getClass(), "desktop/witness.py"));
    assertThat(desktop.launch("/usr/bin/python3 witness.py")).isTrue();
    return desktop;
  }

  private static String range(int first, int last) {
    return IntStream.rangeClosed(first, last)
        .mapToObj(Character::toString)
        .collect(Collectors.joining());
  }

  private static void assertFails(Runnable call, Code code, String message) {
    assertThatThrownBy(call::run)
        .hasMessageContaining(message)
        .isInstanceOfSatisfying(SandboxException.class, e -> assertThat(e.code()).isEqualTo(code));
  }

  @Test
  void anyTextArrivesWholeAndNoneOfItIsInTheTrail() {
    SandboxSession session = sandboxes.open(Site.SPEC);
    Desktop desktop = session.desktop();
    String text =
        "--window 7 canary4kq9 $HOME\n\t"
            + range(' ', '~')
            + range(0xa1, 0xff)
            + "\nΩμέγα Привет שלום 한국어 € 👩‍💻🎉\n"
            + range(0x65e5, 0x6640);
    assertThat(desktop.launch(EDITOR)).isTrue();

    desktop.type(text);
    desktop.press("Caps_Lock");
    desktop.type("aÉéB");
    desktop.press("capslock");
    desktop.press("ж");
    desktop.press("shift+q");
    desktop.press("+");
    desktop.press("CTRL+S");

    awaitFile(session, "note", text + "aÉéBжQ+");
    assertThat(events)
        .filteredOn(event -> event.type() == AuditEvent.Type.PROCESS_STARTED)
        .map(event -> event.details().getOrDefault("command", ""))
        .filteredOn(command -> command.contains("xdotool"))
        .containsOnly("xdotool -");
    assertThat(events)
        .map(event -> event.details() + event.toJson())
        .noneMatch(line -> line.matches("(?s).*(canary4kq9|Привет|日|ж|0x1000436|\\+q).*"));
  }

  @Test
  void aProgramGetsEachButtonAndKeyWhereItWasAimed() throws IOException {
    SandboxSession session = sandboxes.open(Site.SPEC);
    Desktop desktop = witnessed(session);

    desktop.click(at(10, 20));
    desktop.click(at(639, 479), Button.RIGHT, 2, "shift", "ctrl");
    desktop.click(at(5, 5), Button.MIDDLE, 3);
    desktop.drag(at(100, 100), at(300, 50));
    desktop.scroll(at(7, 8), -1, 2);
    desktop.mouseDown(Button.LEFT);
    desktop.move(at(9, 9));
    desktop.mouseUp(Button.LEFT);
    // Long enough for a key to repeat, if it would.
    desktop.press("Escape", Duration.ofMillis(900));

    awaitFile(
        session,
        "events",
        "down 1 10,20 0\nup 1 10,20 0\nkeydown 50 10,20 0\nkeydown 37 10,20 1\n"
            + "down 3 639,479 5\nup 3 639,479 5\n".repeat(2)
            + "keyup 37 639,479 5\nkeyup 50 639,479 1\n"
            + "down 2 5,5 0\nup 2 5,5 0\n".repeat(3)
            + "down 1 100,100 0\nup 1 300,50 0\n"
            + "down 5 7,8 0\nup 5 7,8 0\n".repeat(2)
            + "down 6 7,8 0\nup 6 7,8 0\ndown 1 7,8 0\nup 1 9,9 0\n"
            + "keydown 9 9,9 0\nkeyup 9 9,9 0\n");
    assertThat(desktop.pointer()).isEqualTo(at(9, 9));
    BufferedImage part =
        ImageIO.read(new ByteArrayInputStream(desktop.screenshot(at(8, 8), at(99, 99), 33, 21)));
    assertThat(part.getWidth() + "x" + part.getHeight()).isEqualTo("33x21");
    assertThat(part.getRGB(0, 0, 33, 21, null, 0, 33)).containsOnly(0xffff0000);
    assertFails(() -> desktop.press("ctrl+Sideways"), Code.INVALID_ARGUMENT, "no key named");
    assertFails(() -> desktop.launch("no-such-editor"), Code.IO_FAILED, "command not found");
  }

  @Test
  void keysStayDownUntilALateWindowManagerHasPassedTheClicksOn() {
    SandboxSession session = sandboxes.open(Site.SPEC);
    Desktop desktop = witnessed(session);
    String jwm = session.files().readString("/tmp/.cordon-desktop/jwm.pid").split(" ", -1)[0];
    session.exec("kill -STOP " + jwm);
    session.start(
        Command.shell(
                "until grep -q keydown events; do sleep .05; done;"
                    + " while grep -qsx xdotool /proc/[0-9]*/comm; do sleep .05; done;"
                    + " kill -CONT "
                    + jwm)
            .build());

    desktop.click(at(320, 240), Button.LEFT, 2, "shift");

    awaitFile(
        session,
        "events",
        "keydown 50 320,240 0\n"
            + "down 1 320,240 1\nup 1 320,240 1\n".repeat(2)
            + "keyup 50 320,240 1\n");
  }

  @Test
  void aPageInTheSandboxsOwnBrowserCannotUseAViewer() {
    SandboxSession session = sandboxes.open(Site.SPEC);
    int port = session.desktop().takeOver().sandboxPort();
    String own = "http://127.0.0.1:" + port;

    assertThat(handshake(session, own, own)).startsWith("HTTP/1.1 101");
    assertThat(handshake(session, own, "http://page.test")).startsWith("HTTP/1.1 403");
    assertThat(handshake(session, own, "null")).startsWith("HTTP/1.1 403");
    // The VNC server would take a WebSocket from anywhere, so it has no port of its own.
    String probe =
        """
        import socket
        for host, family in ("127.0.0.1", socket.AF_INET), ("::1", socket.AF_INET6):
            for port in 5900, %1$d, %1$d + 1:
                with socket.socket(family) as client:
                    if client.connect_ex((host, port)) == 0:
                        print(host, port)
        """;
    assertThat(session.exec(Command.argv("python3", "-c", probe.formatted(port)).build()).stdout())
        .isEqualTo("127.0.0.1 " + port + "\n");
  }

  private static String handshake(SandboxSession session, String server, String origin) {
    String program =
        """
        import socket, sys
        host, origin = sys.argv[1].removeprefix("http://"), sys.argv[2]
        client = socket.create_connection(host.split(":"))
        lines = ["GET /websockify HTTP/1.1", "Host: " + host, "Origin: " + origin]
        lines += ["Connection: Upgrade", "Upgrade: websocket", "Sec-WebSocket-Version: 13"]
        lines += ["Sec-WebSocket-Key: " + "A" * 22 + "==", "", ""]
        client.sendall("\\r\\n".join(lines).encode())
        print(client.makefile("rb").readline().decode())
        """;
    return session.exec(Command.argv("python3", "-c", program, server, origin).build()).stdout();
  }

  @Test
  void aDesktopComesThroughAPauseAndASnapshot(@TempDir Path folder) {
    Snapshot saved = Snapshot.at(folder.resolve("saved"), new SecretKeySpec(new byte[32], "AES"));
    SandboxSession session = sandboxes.open(Site.SPEC);
    Desktop desktop = session.desktop(800, 600);
    desktop.launch(EDITOR);
    session.pause();
    assertFails(() -> desktop.type("lost"), Code.PAUSED, "resume");
    session.resume();
    desktop.type("before ");
    session.save(saved);

    SandboxSession copy = sandboxes.open(Site.SPEC.toBuilder().from(saved).build());
    Desktop restored = copy.desktop();
    restored.type("後");
    restored.press("ctrl+s");

    assertThat(restored.width()).isEqualTo(800);
    awaitFile(copy, "note", "before 後");
  }

  @Test
  void aCrashIsReportedAndStoppingLeavesNoProcess() {
    SandboxSession session = sandboxes.open(Site.SPEC);
    Desktop crashed = session.desktop();
    crashed.watch();
    session.exec("read pid _ </tmp/.cordon-desktop/xvfb.pid; kill -9 $pid");
    assertFails(crashed::screenshot, Code.NOT_FOUND, "stopped or crashed");

    Desktop next = session.desktop(400, 300);
    assertThat(next.launch(EDITOR)).isTrue();
    assertThat(next.watch().isOpen()).isTrue();
    assertFails(crashed::pointer, Code.NOT_FOUND, "stopped or crashed");
    next.stop();

    await().atMost(PATIENCE).until(() -> session.usage().processes().orElseThrow() == 0);
    assertThat(session.takeBackgroundOutput()).isEmpty();
  }

  @Test
  void aDesktopThatNobodyUsesMeetsTheIdleLimit() {
    Limits limits = Limits.builder().idle(Duration.ofSeconds(2)).build();
    SandboxSession session = sandboxes.open(Site.SPEC.toBuilder().limits(limits).build());
    session.desktop();

    await().atMost(PATIENCE).until(() -> session.teardown().isPresent());

    assertThat(session.teardown().orElseThrow().limit()).contains(Limit.IDLE);
  }

  @Test
  void whatIsLackingIsNamed() {
    SandboxSession bare = sandboxes.open(Site.SPEC.toBuilder().env("PATH", "/none").build());
    assertFails(bare::desktop, Code.UNSUPPORTED, "Debian packages in it: xvfb jwm xdotool");

    Limits few = Limits.builder().processes(1).build();
    SandboxSession crowded = sandboxes.open(Site.SPEC.toBuilder().limits(few).build());
    assertFails(crowded::desktop, Code.LIMIT_EXCEEDED, "processes");
  }
}
