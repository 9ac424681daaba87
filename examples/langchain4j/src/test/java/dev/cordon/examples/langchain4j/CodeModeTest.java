package dev.cordon.examples.langchain4j;

import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.ObjectMapper;
import dev.cordon.examples.scripted.ScriptedModel;
import dev.cordon.sandbox.conformance.internal.Availability;
import dev.cordon.sandbox.core.Sandboxes;
import dev.cordon.sandbox.gvisor.Gvisor;
import java.io.IOException;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

@Tag("gvisor")
class CodeModeTest {
  @Test
  void oneRunOfCodeCallsTheJavaToolAThousandTimes() throws IOException {
    Availability.require(Sandboxes.builder(Gvisor.local()).build());
    CodeMode.Orders orders = new CodeMode.Orders();
    try (ScriptedModel model = CodeMode.script()) {
      CodeMode.ask(model, orders);

      assertThat(orders.lookups).hasValue(1000);
      assertThat(model.requests()).hasSize(2);
      assertThat(model.requests().get(0)).contains("find_order(id: int)", "The order's number");
      assertThat(
              new ObjectMapper()
                  .readTree(model.requests().get(1))
                  .at("/messages/2/content")
                  .asText())
          .contains("59500");
    }
  }
}
