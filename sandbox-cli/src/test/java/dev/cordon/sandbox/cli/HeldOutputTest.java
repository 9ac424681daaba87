package dev.cordon.sandbox.cli;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import java.io.ByteArrayOutputStream;
import java.io.IOException;
import org.junit.jupiter.api.Test;

class HeldOutputTest {
  private final ByteArrayOutputStream terminal = new ByteArrayOutputStream();
  private final HeldOutput stdout = new HeldOutput(terminal, true);
  private final HeldOutput stderr = new HeldOutput(terminal, true);

  @Test
  void textPassesAndControlsAreShownHoweverTheWritesAreSplit() throws IOException {
    for (byte value : "20\u00b0 \u201b\033[8m\u009b8m\n".getBytes(UTF_8)) {
      stdout.write(value);
    }
    assertThat(terminal.toString(UTF_8)).isEqualTo("20\u00b0 \u201b^[[8m\u00b78m\n");
  }

  @Test
  void twoOutputsCannotEachWriteHalfOfAControl() throws IOException {
    stdout.write(0xc2);
    stdout.write(0xc2);
    stderr.write(0x9b);
    assertThat(terminal.toString(UTF_8)).doesNotContain("\u009b");
  }
}
