package dev.cordon.sandbox.tools;

import static org.assertj.core.api.Assertions.assertThat;

import dev.cordon.sandbox.AuditEvent;
import dev.cordon.sandbox.SandboxSpec;
import dev.cordon.sandbox.testkit.FakeSandboxes;
import java.awt.image.BufferedImage;
import java.io.ByteArrayInputStream;
import java.io.IOException;
import java.util.List;
import java.util.Map;
import javax.imageio.ImageIO;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class DesktopToolsTest {
  private static final Conversation CHAT = Conversation.of("chat");

  private final FakeSandboxes sandboxes = FakeSandboxes.create();
  private final SandboxTools tools =
      SandboxTools.builder(sandboxes, SandboxSpec.builder().agent("test").build())
          .toolsets(Toolset.CODING, Toolset.DESKTOP)
          .build();

  @AfterEach
  void close() {
    tools.close();
    sandboxes.close();
  }

  private String done(String tool, Map<String, ?> arguments) {
    assertThat(tools.call(CHAT, tool, arguments).text()).isEqualTo("Done.");
    List<AuditEvent> actions = sandboxes.events(AuditEvent.Type.DESKTOP_ACTION);
    return String.join(" ", actions.get(actions.size() - 1).details().values());
  }

  private String refused(String tool, Map<String, ?> arguments) {
    ToolResult result = tools.call(CHAT, tool, arguments);
    assertThat(result.isError()).isTrue();
    return result.text();
  }

  private String sizeOf(String tool, Map<String, ?> arguments) throws IOException {
    byte[] png = tools.call(CHAT, tool, arguments).images().get(0);
    BufferedImage image = ImageIO.read(new ByteArrayInputStream(png));
    return image.getWidth() + "x" + image.getHeight();
  }

  @Test
  void toolsetsCombine() {
    assertThat(tools.definitions())
        .map(ToolDefinition::name)
        .contains("run_code", "edit_file", "screenshot", "left_click", "launch_program");
  }

  @ParameterizedTest
  @CsvSource({
    "800, 600, 800, 600",
    "1920, 1080, 1280, 720",
    "1600, 1600, 1012, 1012",
    "1080, 1920, 720, 1280",
    "1366, 768, 1280, 720",
    "4096, 200, 1280, 63"
  })
  void aScreenshotIsScaledDownAndItsLastPixelCanBeReached(int width, int height, int x, int y)
      throws IOException {
    tools.session(CHAT).desktop(width, height);

    assertThat(sizeOf("screenshot", Map.of())).isEqualTo(x + "x" + y);
    done("mouse_move", Map.of("coordinate", List.of(x - 1, y - 1)));
    assertThat(tools.call(CHAT, "cursor_position", Map.of()).text())
        .isEqualTo("X=%s, Y=%s", x - 1, y - 1);
    assertThat(refused("left_click", Map.of("coordinate", List.of(x, 0))))
        .contains("x is from 0 to " + (x - 1));
  }

  @Test
  void eachToolActsAtThePlaceThatTheModelSaw() throws IOException {
    tools.session(CHAT).desktop(2560, 1600);

    assertThat(done("left_click", Map.of("coordinate", List.of(100, 50.0), "text", "ctrl+shift")))
        .isEqualTo("click 201,101 LEFT 1 Control_L+Shift_L");
    assertThat(done("triple_click", Map.of())).isEqualTo("click 201,101 LEFT 3");
    assertThat(done("double_click", Map.of())).isEqualTo("click 201,101 LEFT 2");
    assertThat(done("middle_click", Map.of())).isEqualTo("click 201,101 MIDDLE 1");
    assertThat(done("right_click", Map.of("coordinate", "[0, 0]"))).isEqualTo("click 1,1 RIGHT 1");
    assertThat(done("left_click_drag", Map.of("start_coordinate", "1,2", "coordinate", "(3, 4)")))
        .isEqualTo("drag 3,5 7,9");
    assertThat(done("scroll", Map.of("scroll_direction", "up", "scroll_amount", 5)))
        .isEqualTo("scroll 7,9 0,-5");
    assertThat(done("left_mouse_down", Map.of())).isEqualTo("mouseDown LEFT");
    assertThat(done("left_mouse_up", Map.of())).isEqualTo("mouseUp LEFT");
    assertThat(done("key", Map.of("text", "ArrowLeft", "repeat", 2))).isEqualTo("press Left");
    assertThat(done("hold_key", Map.of("text", "shift", "duration", 0.5)))
        .isEqualTo("press Shift_L 500");
    assertThat(done("type", Map.of("text", " \n"))).isEqualTo("type 2");
    assertThat(done("wait", Map.of("duration", 0))).isEqualTo("type 2");
    assertThat(sizeOf("zoom", Map.of("region", List.of(10, 10, 110, 110)))).isEqualTo("800x800");
  }

  @Test
  void aBadArgumentSaysWhatWouldDo() {
    assertThat(refused("left_click", Map.of("x", 1, "y", 2))).contains("[coordinate, text]");
    assertThat(refused("left_click", Map.of("coordinate", List.of(1)))).contains("[640, 400]");
    assertThat(refused("mouse_move", Map.of("coordinate", List.of(-1, 5)))).contains("from 0 up");
    assertThat(refused("mouse_move", Map.of())).contains("coordinate is missing");
    assertThat(refused("scroll", Map.of("scroll_direction", "in"))).contains("up, down, left");
    assertThat(refused("wait", Map.of("duration", 300))).contains("0 to 30 seconds");
    assertThat(sandboxes.sessions()).isEmpty();
    assertThat(refused("zoom", Map.of("region", List.of(5, 5, 5, 9)))).contains("1280, 800]");
    assertThat(refused("key", Map.of("text", "ctrl s"))).contains("as in ctrl+s");
  }

  @Test
  void aLostDesktopIsReplacedAndTheInputIsNotRepeatedOnTheNewOne() throws IOException {
    tools.session(CHAT).desktop(800, 600);
    done("type", Map.of("text", "a"));
    tools.session(CHAT).desktop().stop();

    assertThat(refused("type", Map.of("text", "b"))).contains("A new one is running");

    assertThat(sandboxes.sessions().get(0).typedText()).isEqualTo("a");
    assertThat(sizeOf("screenshot", Map.of())).isEqualTo("800x600");
  }
}
