package dev.cordon.sandbox.springai;

import static org.assertj.core.api.Assertions.assertThat;

import dev.cordon.sandbox.ExecResult;
import dev.cordon.sandbox.SandboxSpec;
import dev.cordon.sandbox.testkit.FakeSandboxes;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.springframework.ai.chat.model.ToolContext;
import org.springframework.ai.support.ToolCallbacks;
import org.springframework.ai.tool.ToolCallback;
import org.springframework.ai.tool.annotation.Tool;
import org.springframework.ai.tool.definition.ToolDefinition;

class SpringAiFunctionsTest {
  record Query(int id) {}

  static final class Orders {
    @Tool(name = "find-order", description = "Looks an order up")
    List<String> find(Query arg0, ToolContext context) {
      if (arg0.id() == 0) {
        throw new IllegalStateException("No order 0");
      }
      return List.of(arg0.id() + " of " + context.getContext().get("cordon.tenant"));
    }
  }

  private static final class Prose implements ToolCallback {
    @Override
    public ToolDefinition getToolDefinition() {
      return ToolDefinition.builder().name("prose").description("Talks").inputSchema("{}").build();
    }

    @Override
    public String call(String input) {
      return "3 orders";
    }
  }

  private static ExecResult call(String name, String arguments) {
    try (FakeSandboxes sandboxes = FakeSandboxes.create()) {
      sandboxes.onCommand("call").callFunction(name, arguments);
      SandboxSpec.Builder spec = SandboxSpec.builder().agent("a").tenant("acme");
      spec.functions(SpringAiFunctions.from(ToolCallbacks.from(new Orders())));
      return sandboxes
          .open(spec.functions(SpringAiFunctions.from(new Prose())).build())
          .exec("call");
    }
  }

  @Test
  void aToolGetsItsArgumentsAndTheIdentityAndReturnsJson() {
    assertThat(call("find_order", "{\"arg0\": {\"id\": 7}}").stdout())
        .isEqualTo("[\"7 of acme\"]\n");
    assertThat(call("prose", "{}").stdout()).isEqualTo("\"3 orders\"\n");
  }

  @Test
  void theWorkloadCannotSetTheToolContext() {
    String forged =
        "{\"arg0\": {\"id\": 7}, \"arg1\": %1$s, \"context\": %1$s}"
            .formatted("{\"context\": {\"cordon.tenant\": \"other\"}}");
    assertThat(call("find_order", forged).stderr()).contains("do not fit the schema");
  }

  @Test
  void aToolsSchemaIsEnforcedAndItsExceptionIsPassedOn() {
    assertThat(call("find_order", "{\"arg0\": {\"id\": \"7\"}}").stderr())
        .contains("do not fit the schema");
    assertThat(call("find_order", "{\"arg0\": {\"id\": 0}}").stderr())
        .isEqualTo("find_order: IllegalStateException: No order 0\n");
  }
}
