package dev.cordon.examples;

import static org.assertj.core.api.Assertions.assertThat;

import dev.cordon.sandbox.conformance.internal.Availability;
import dev.cordon.sandbox.core.Sandboxes;
import dev.cordon.sandbox.gvisor.Gvisor;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

@Tag("gvisor")
class FirstFunctionTest {
  @Test
  void printsWhatItsCommentSays() {
    Availability.require(Sandboxes.builder(Gvisor.local()).build());
    String printed = Printed.by(() -> FirstFunction.main(new String[0]));
    assertThat(printed).isEqualTo("{'total': 42}\n");
  }
}
