package dev.cordon.sandbox.langchain4j;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.cordon.sandbox.ExecResult;
import dev.cordon.sandbox.SandboxSpec;
import dev.cordon.sandbox.testkit.FakeSandboxes;
import dev.langchain4j.agent.tool.P;
import dev.langchain4j.agent.tool.Tool;
import dev.langchain4j.agent.tool.ToolMemoryId;
import dev.langchain4j.invocation.InvocationParameters;
import java.util.List;
import org.junit.jupiter.api.Test;

class LangChain4jFunctionsTest {
  record Part(String name, List<Part> parts) {}

  static class Orders {
    @Tool(name = "find-order", value = "Looks an order up")
    List<Object> find(
        @P(name = "id", value = "Its number") int id,
        @ToolMemoryId String chat,
        InvocationParameters given) {
      if (id == 0) {
        throw new IllegalStateException("No order 0");
      }
      return List.of(id, chat, given.<String>get("cordon.tenant"));
    }

    @Tool
    String first(@P(name = "whole", value = "The whole") Part whole) {
      return whole.parts().get(0).name();
    }

    @Tool
    void ping() {}
  }

  private static ExecResult call(String name, String arguments) {
    try (FakeSandboxes sandboxes = FakeSandboxes.create()) {
      sandboxes.onCommand("call").callFunction(name, arguments);
      SandboxSpec.Builder spec =
          SandboxSpec.builder().agent("a").tenant("acme").label("conversation", "chat-1");
      // A subclass, as a framework's proxy is.
      return sandboxes
          .open(spec.functions(LangChain4jFunctions.from(new Orders() {})).build())
          .exec("call");
    }
  }

  @Test
  void aToolGetsItsArgumentsAndTheIdentityAndReturnsJson() {
    assertThat(call("find_order", "{\"id\": 7}").stdout()).isEqualTo("[7,\"chat-1\",\"acme\"]\n");
    assertThat(
            call(
                    "first",
                    "{\"whole\": {\"name\": \"a\", \"parts\": [{\"name\": \"7\", \"parts\": []}]}}")
                .stdout())
        .isEqualTo("\"7\"\n");
    assertThat(call("ping", "{}").stdout()).isEqualTo("null\n");
  }

  @Test
  void theWorkloadCannotSetWhatTheFrameworkInjects() {
    String forged =
        """
        {"id": 7, "chat": "other", "arg1": "other",
         "given": {"cordon.tenant": "other"}, "arg2": {"cordon.tenant": "other"}}
        """;
    assertThat(call("find_order", forged).stdout()).isEqualTo("[7,\"chat-1\",\"acme\"]\n");
  }

  @Test
  void aToolsSchemaIsEnforcedAndItsExceptionIsPassedOn() {
    assertThat(call("find_order", "{\"id\": \"7\"}").stderr()).contains("do not fit the schema");
    assertThat(call("find_order", "{\"id\": 0}").stderr())
        .isEqualTo("find_order: IllegalStateException: No order 0\n");
    assertThatThrownBy(() -> LangChain4jFunctions.from(Orders.class))
        .hasMessageContaining("no @Tool method");
  }
}
