package dev.cordon.examples;

import dev.cordon.sandbox.SandboxSpec;
import dev.cordon.sandbox.core.Sandboxes;
import dev.cordon.sandbox.gvisor.Gvisor;
import dev.cordon.sandbox.tools.Conversation;
import dev.cordon.sandbox.tools.SandboxTools;
import dev.cordon.sandbox.tools.Toolset;
import dev.cordon.sandbox.tools.WorkspaceMark;
import java.util.Map;

/** Edits a file as a model would, and prints the diff. */
public final class FirstEdit {
  private FirstEdit() {}

  public static void main(String[] args) {
    SandboxSpec spec = SandboxSpec.builder().agent("coder").build();
    Conversation chat = Conversation.of("chat-1");
    try (var sandboxes = Sandboxes.builder(Gvisor.local()).build();
        var tools = SandboxTools.builder(sandboxes, spec).toolset(Toolset.CODING).build()) {
      tools.session(chat).files().write("app.py", "print(6 + 7)\n");
      try (WorkspaceMark mark = WorkspaceMark.of(tools.session(chat))) {
        tools.call(chat, "edit_file", Map.of("path", "app.py", "old_text", "+", "new_text", "*"));
        System.out.print(mark.diff(tools.session(chat))); // -print(6 + 7)  +print(6 * 7)
      }
    }
  }
}
