package dev.cordon.examples;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import dev.cordon.sandbox.conformance.internal.Availability;
import dev.cordon.sandbox.core.Sandboxes;
import dev.cordon.sandbox.gvisor.Gvisor;
import java.io.ByteArrayOutputStream;
import java.io.PrintStream;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

@Tag("gvisor")
class FirstToolsTest {
  @Test
  void eachPrintsWhatItsCommentSays() {
    Availability.require(Sandboxes.builder(Gvisor.local()).build());
    PrintStream console = System.out;
    ByteArrayOutputStream printed = new ByteArrayOutputStream();
    System.setOut(new PrintStream(printed, true, UTF_8));
    try {
      FirstEdit.main(new String[0]);
      FirstTool.main(new String[0]);
    } finally {
      System.setOut(console);
    }
    assertThat(printed.toString(UTF_8)).contains("\n-print(6 + 7)\n+print(6 * 7)\n42: 2 3 7\n");
  }
}
