package dev.cordon.sandbox.cli;

import dev.cordon.sandbox.SandboxSpec;
import dev.cordon.sandbox.core.Sandboxes;
import dev.cordon.sandbox.mcp.McpApprover;
import dev.cordon.sandbox.mcp.SandboxMcpServer;
import dev.cordon.sandbox.tools.Conversation;
import dev.cordon.sandbox.tools.SandboxTools;
import dev.cordon.sandbox.tools.Toolset;
import java.io.FileDescriptor;
import java.io.FileOutputStream;
import java.util.UUID;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;

@Command(
    name = "mcp",
    description = {
      "Serves one sandbox's tools to an MCP client, over stdin and stdout.",
      "The sandbox is torn down when stdin closes, or on SIGTERM."
    },
    sortOptions = false,
    exitCodeListHeading = "Exit codes:%n",
    exitCodeList = {"0:stdin closed", "125:Cordon itself failed"})
final class McpCommand implements Runnable {
  @Mixin private PolicyOptions policy = new PolicyOptions();

  @Option(
      names = "--ask",
      description = "Asks the client's user, through elicitation, about what no rule allows.")
  private boolean ask;

  @Option(
      names = "--tools",
      paramLabel = "SET",
      split = ",",
      description =
          "basic is the default. coding adds tools to edit, patch, search and find files and to run"
              + " background processes. desktop adds screenshots, a mouse and a keyboard. Join sets"
              + " with commas.")
  private Toolset[] toolsets = {Toolset.BASIC};

  @Override
  public void run() {
    // One stray line from a library would break the protocol.
    System.setOut(System.err);
    McpApprover approver = McpApprover.create();
    SandboxSpec spec = ask ? policy.spec().toBuilder().approver(approver).build() : policy.spec();
    try (Sandboxes sandboxes = policy.sandboxes();
        SandboxTools tools = SandboxTools.builder(sandboxes, spec).toolsets(toolsets).build()) {
      policy.ceiling().ifPresent(ceiling -> ceiling.admit(spec));
      // That, or a machine without gVisor, is for the user to hear of now, not for the model later.
      sandboxes.capabilities();
      SandboxMcpServer.serve(
          tools,
          Conversation.of("mcp-" + UUID.randomUUID()),
          System.in,
          new FileOutputStream(FileDescriptor.out),
          approver);
    }
  }
}
