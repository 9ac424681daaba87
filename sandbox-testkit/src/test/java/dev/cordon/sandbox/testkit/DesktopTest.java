package dev.cordon.sandbox.testkit;

import static dev.cordon.sandbox.Desktop.Point.at;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.cordon.sandbox.AuditEvent;
import dev.cordon.sandbox.Command;
import dev.cordon.sandbox.Desktop;
import dev.cordon.sandbox.Desktop.Button;
import dev.cordon.sandbox.GuardedPort;
import dev.cordon.sandbox.Limit;
import dev.cordon.sandbox.Limits;
import dev.cordon.sandbox.SandboxException;
import dev.cordon.sandbox.SandboxProcess;
import dev.cordon.sandbox.SandboxSpec;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class DesktopTest {
  private static final Duration IDLE = Duration.ofMinutes(2);
  private static final SandboxSpec SPEC =
      SandboxSpec.builder().agent("test").limits(Limits.builder().idle(IDLE).build()).build();

  private final FakeSandboxes sandboxes = FakeSandboxes.create();
  private final FakeSession session = sandboxes.open(SPEC);
  private final Desktop desktop = session.desktop(640, 480);

  @AfterEach
  void close() {
    sandboxes.close();
  }

  private List<Map<String, String>> actions() {
    return sandboxes.events(AuditEvent.Type.DESKTOP_ACTION).stream()
        .map(AuditEvent::details)
        .toList();
  }

  @Test
  void actionsAreRecordedWithoutTheTextAndRunNothing() {
    desktop.click(at(1, 2), Button.RIGHT, 2, "Shift");
    desktop.drag(at(1, 2), at(3, 4));
    desktop.type("hunter2 🎉\r\n");

    assertThat(actions())
        .map(Object::toString)
        .containsExactly(
            "{action=start, screen=640x480}",
            "{action=click, at=1,2, button=RIGHT, count=2, keys=Shift_L}",
            "{action=drag, at=1,2, to=3,4}",
            "{action=type, count=11}");
    assertThat(desktop.pointer()).isEqualTo(at(3, 4));
    assertThat(session.typedText()).isEqualTo("hunter2 🎉\n");
    assertThat(session.calls()).isEmpty();
  }

  @ParameterizedTest
  @CsvSource({
    "p, (character)",
    "shift+p, Shift_L+(character)",
    "exclam, (character)",
    "KP_7, (character)",
    "space, (character)",
    "p+ctrl, (character)+Control_L",
    "ctrl+p+w, Control_L+(character)+(character)",
    "ctrl+hunter2, Control_L+(character)",
    "ENTER, Return",
    "CTRL+S, Control_L+s",
    "shift+alt+F4, Shift_L+Alt_L+F4"
  })
  void aKeyThatMayTypeSomethingIsNotRecorded(String keys, String recorded) {
    desktop.press(keys);

    assertThat(actions().get(1)).isEqualTo(Map.of("action", "press", "keys", recorded));
  }

  @Test
  void aBadArgumentIsRefusedBeforeAnythingIsDone() {
    Map<String, Runnable> calls =
        Map.of(
            "off the screen", () -> desktop.move(at(640, 0)),
            "1, 2 or 3", () -> desktop.click(at(0, 0), Button.LEFT, 4),
            "Only shift", () -> desktop.click(at(0, 0), Button.LEFT, 1, "a"),
            "100 notches", () -> desktop.scroll(at(0, 0), 0, Integer.MIN_VALUE),
            "5,000", () -> desktop.type("a".repeat(5001)),
            "control character", () -> desktop.type("a\033"),
            "not a key", () -> desktop.press("a\nexec id"),
            "30 seconds", () -> desktop.press("a", Duration.ofSeconds(31)),
            "to the screen's", () -> desktop.screenshot(at(0, 0), at(9, 9), 641, 9),
            "200 to 4,096", () -> session.desktop(5000, 800));

    calls.forEach((cause, call) -> assertThatThrownBy(call::run).hasMessageContaining(cause));

    assertThat(actions()).hasSize(1);
    assertThatThrownBy(() -> session.desktop(800, 600)).hasMessageContaining("running at 640x480");
  }

  @Test
  void anActionThatCannotBeRecordedIsNotDone() {
    try (FakeSandboxes failing =
        FakeSandboxes.builder()
            .audit(
                event -> {
                  if (event.details().containsValue("type")) {
                    throw new IllegalStateException("The disk is full.");
                  }
                })
            .build()) {
      FakeSession doomed = failing.open(SPEC);

      assertThatThrownBy(() -> doomed.desktop().type("a")).isInstanceOf(SandboxException.class);
      assertThat(doomed.typedText()).isEmpty();
    }
  }

  @Test
  void actionsAndRunningCommandsKeepADesktopFromBeingIdle() {
    sandboxes.onCommand("build").hang();
    sandboxes.clock().advance(IDLE.minusSeconds(1));
    desktop.screenshot();
    sandboxes.clock().advance(IDLE.minusSeconds(1));
    SandboxProcess build = session.start(Command.shell("build").build());
    sandboxes.clock().advance(IDLE.multipliedBy(3));
    build.close();
    sandboxes.clock().advance(IDLE.minusSeconds(1));
    assertThat(session.teardown()).isEmpty();

    sandboxes.clock().advance(Duration.ofSeconds(1));

    assertThat(session.teardown().orElseThrow().limit()).contains(Limit.IDLE);
  }

  @Test
  void stoppingClosesTheViewersAndCanBeRepeated() {
    GuardedPort watching = desktop.watch();
    GuardedPort controlling = desktop.takeOver();
    assertThat(watching.link().getHost()).isNotEqualTo(controlling.link().getHost());
    assertThat(watching.token()).hasSize(64).isNotEqualTo(controlling.token());

    desktop.stop();
    desktop.stop();

    assertThat(List.of(watching, controlling)).noneMatch(GuardedPort::isOpen);
    assertThatThrownBy(desktop::screenshot).hasMessageContaining("stopped or crashed");
    assertThat(session.desktop().width()).isEqualTo(1280);
  }
}
