package dev.cordon.examples;

import static org.assertj.core.api.Assertions.assertThat;

import dev.cordon.sandbox.conformance.internal.Availability;
import dev.cordon.sandbox.core.Sandboxes;
import dev.cordon.sandbox.gvisor.Gvisor;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

@Tag("gvisor")
class FirstToolsTest {
  @Test
  void eachPrintsWhatItsCommentSays() {
    Availability.require(Sandboxes.builder(Gvisor.local()).build());
    String printed =
        Printed.by(
            () -> {
              FirstEdit.main(new String[0]);
              FirstTool.main(new String[0]);
            });
    assertThat(printed).contains("\n-print(6 + 7)\n+print(6 * 7)\n42: 2 3 7\n");
  }
}
