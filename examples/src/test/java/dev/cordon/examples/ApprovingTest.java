package dev.cordon.examples;

import static org.assertj.core.api.Assertions.assertThat;

import dev.cordon.sandbox.conformance.internal.Availability;
import dev.cordon.sandbox.core.Sandboxes;
import dev.cordon.sandbox.gvisor.Gvisor;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

@Tag("gvisor")
class ApprovingTest {
  @Test
  void printsWhatItsCommentSays() {
    Availability.require(Sandboxes.builder(Gvisor.local()).build());
    String printed = Printed.by(() -> Approving.main(new String[0]));
    assertThat(printed)
        .startsWith("[GET http://files.test:80/rates.csv is not on ")
        .contains("Use the mirror");
  }
}
