package dev.cordon.examples;

import static org.assertj.core.api.Assertions.assertThat;

import dev.cordon.sandbox.SandboxSession;
import dev.cordon.sandbox.SandboxSpec;
import dev.cordon.sandbox.Workspace;
import dev.cordon.sandbox.WorkspaceId;
import dev.cordon.sandbox.WorkspaceInfo;
import dev.cordon.sandbox.Workspaces;
import dev.cordon.sandbox.core.Backend;
import dev.cordon.sandbox.core.Sandboxes;
import dev.cordon.sandbox.core.Store;
import dev.cordon.sandbox.store.Stores;
import dev.cordon.sandbox.testkit.FakeSandboxes;
import dev.cordon.sandbox.tools.Conversation;
import dev.cordon.sandbox.tools.SandboxTools;
import java.nio.file.Path;
import java.security.NoSuchAlgorithmException;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import javax.crypto.KeyGenerator;
import javax.crypto.SecretKey;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** Runs the snippets of the page on workspaces. */
class WorkspaceRecipesTest {
  @Test
  @Tag("gvisor")
  void filesOutliveASessionAndCanBeExportedAndDeleted(
      @TempDir Path folder, @TempDir Path emptyFolder) throws NoSuchAlgorithmException {
    SecretKey key = KeyGenerator.getInstance("AES").generateKey();
    Store store = Stores.folder(folder, key);
    Sandboxes sandboxes = Sandboxes.builder(Backend.local()).store(store).build();
    SandboxSpec spec = SandboxSpec.builder().agent("analyst").workspace("chat-17").build();

    try (sandboxes) {
      try (SandboxSession session = sandboxes.open(spec)) {
        session.exec("echo 42 > answer");
      }
      try (SandboxSession later = sandboxes.open(spec)) {
        String answer = later.files().readString("answer"); // 42
        assertThat(answer).isEqualTo("42\n");
      }

      Workspaces workspaces = sandboxes.workspaces();
      List<WorkspaceInfo> all = workspaces.list();
      workspaces.export(WorkspaceId.of("chat-17"), emptyFolder);
      workspaces.delete(WorkspaceId.of("chat-17"));

      assertThat(all).extracting(WorkspaceInfo::id).containsExactly(WorkspaceId.of("chat-17"));
      assertThat(emptyFolder.resolve("workspace/answer")).hasContent("42");
      assertThat(workspaces.list()).isEmpty();
    }
  }

  @Test
  void aConversationGoesOnInAnotherReplica() {
    Workspace chat =
        Workspace.named("chat-17").expiringAfter(Duration.ofDays(7)).keepingVariables();
    SandboxSpec spec = SandboxSpec.builder().agent("analyst").workspace(chat).build();
    try (FakeSandboxes first = FakeSandboxes.create();
        FakeSandboxes second = FakeSandboxes.builder().sharingWorkspacesWith(first).build()) {
      call(first, spec, "write_file", Map.of("path", "notes", "content", "first turn"));

      assertThat(call(second, spec, "read_file", Map.of("path", "notes"))).contains("first turn");
    }
  }

  private static String call(
      FakeSandboxes sandboxes, SandboxSpec spec, String tool, Map<String, Object> arguments) {
    SandboxTools tools = SandboxTools.builder(sandboxes, spec).workspacePerConversation().build();
    try (tools) {
      return tools.call(Conversation.of("chat-1"), tool, arguments).text();
    }
  }
}
