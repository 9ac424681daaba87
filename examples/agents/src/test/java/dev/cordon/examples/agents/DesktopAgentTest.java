package dev.cordon.examples.agents;

import static org.assertj.core.api.Assertions.assertThat;

import dev.cordon.examples.scripted.ScriptedModel;
import dev.cordon.sandbox.AuditEvent;
import dev.cordon.sandbox.conformance.internal.Availability;
import dev.cordon.sandbox.core.Sandboxes;
import dev.cordon.sandbox.gvisor.Gvisor;
import java.awt.image.BufferedImage;
import java.io.ByteArrayInputStream;
import java.io.IOException;
import java.util.ArrayList;
import java.util.Base64;
import java.util.List;
import java.util.Queue;
import java.util.concurrent.ConcurrentLinkedQueue;
import javax.imageio.ImageIO;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

@Tag("gvisor")
class DesktopAgentTest {
  private static final int WHITE = 0xffffffff;

  @Test
  void aModelTypesIntoAnEditorAndSavesTheFile() throws IOException {
    Availability.require(Sandboxes.builder(Gvisor.local()).build());
    Queue<AuditEvent> events = new ConcurrentLinkedQueue<>();
    List<byte[]> screenshots = new ArrayList<>();
    try (ScriptedModel scripted = DesktopAgent.script();
        Sandboxes sandboxes = Sandboxes.builder(Gvisor.local()).audit(events::add).build()) {
      String note =
          DesktopAgent.writeANote(sandboxes, DesktopAgent.model(scripted), screenshots::add);

      assertThat(note).isEqualTo(DesktopAgent.NOTE);
      BufferedImage dialog = ImageIO.read(new ByteArrayInputStream(screenshots.get(2)));
      assertThat(dialog.getWidth()).isEqualTo(1280);
      assertThat(dialog.getRGB(640, 400)).isEqualTo(WHITE);
      String shown = Base64.getEncoder().encodeToString(screenshots.get(2));
      assertThat(scripted.requests()).anyMatch(request -> request.contains(shown));
      assertThat(events.toString()).contains("action=type").doesNotContain("aus der", "こんにちは");
    }
  }
}
