package dev.cordon.examples;

import dev.cordon.sandbox.SandboxSpec;
import dev.cordon.sandbox.core.Sandboxes;
import dev.cordon.sandbox.gvisor.Gvisor;
import dev.cordon.sandbox.tools.Conversation;
import dev.cordon.sandbox.tools.CustomTool;
import dev.cordon.sandbox.tools.SandboxTools;
import dev.cordon.sandbox.tools.ToolOutput;
import java.util.Map;

/** Adds a tool of the application's own, and calls it as a model would. */
public final class FirstTool {
  private FirstTool() {}

  public static void main(String[] args) {
    CustomTool factor =
        CustomTool.builder("factor", "Finds the prime factors of a number.")
            .argument("n", Map.of("type", "integer"))
            .build(call -> ToolOutput.of(call.session().exec("factor -- " + call.text("n"))));
    SandboxSpec spec = SandboxSpec.builder().agent("analyst").build();
    try (var sandboxes = Sandboxes.builder(Gvisor.local()).build();
        var tools = SandboxTools.builder(sandboxes, spec).tool(factor).build()) {
      var result = tools.call(Conversation.of("chat-1"), "factor", Map.of("n", 42));
      System.out.println(result.text()); // 42: 2 3 7
    }
  }
}
