package dev.cordon.sandbox.tools;

import static org.assertj.core.api.Assertions.assertThat;

import dev.cordon.sandbox.Workspace;
import dev.cordon.sandbox.testkit.FakeSandboxes;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class KeepingTest extends Fixture {
  private static final String FILES_KEPT = "The files in /workspace and the home folder are kept";

  private SandboxTools.Builder lasting(Workspace settings) {
    return SandboxTools.builder(sandboxes, SPEC.toBuilder().workspace(settings).build())
        .workspacePerConversation();
  }

  private ToolResult write(String path, String content) {
    return call("write_file", "path", path, "content", content);
  }

  @Test
  void aConversationAlternatesBetweenReplicasAndIsToldWhatWasKept() {
    use(builder().workspacePerConversation());
    try (FakeSandboxes other = FakeSandboxes.builder().sharingWorkspacesWith(sandboxes).build();
        SandboxTools second =
            SandboxTools.builder(other, SPEC).workspacePerConversation().build()) {
      assertThat(second.definitions(CHAT).get(0).description())
          .contains("kept if the sandbox is replaced");
      assertThat(write("one", "1").text()).doesNotContain("[notice]");

      assertThat(second.call(CHAT, "write_file", Map.of("path", "two", "content", "2")).text())
          .contains(FILES_KEPT, "Variables, processes")
          .doesNotContain("is lost");
      assertThat(listing(CHAT)).contains(FILES_KEPT, "one", "two");
      assertThat(listing(CHAT)).doesNotContain("[notice]");
      assertThat(listing(Conversation.of("another"))).isEqualTo("The folder is empty.");
    }
  }

  @Test
  void whatCodingToolsAndTheApplicationsOwnChangeIsSavedToo() {
    CustomTool stamp =
        CustomTool.builder("stamp", "Stamps it.")
            .build(
                call -> {
                  call.session()
                      .files()
                      .write("note", call.session().files().readString("note") + "!");
                  return ToolOutput.text("Stamped.");
                });
    use(builder().workspacePerConversation().toolset(Toolset.CODING).tool(stamp));
    write("note", "a");
    call("edit_file", "path", "note", "old_text", "a", "new_text", "b");
    sandboxes.sessions().get(0).crash();
    assertThat(call("stamp").text()).contains(FILES_KEPT, "The working directory is /workspace");
    sandboxes.sessions().get(1).crash();

    assertThat(tools.session(CHAT).files().readString("note")).isEqualTo("b!");
  }

  @ParameterizedTest
  @ValueSource(booleans = {true, false})
  void aCrashLosesNoCallThatWasSaved(boolean saves) {
    use(builder().workspacePerConversation().saveAfterEachCall(saves));
    write("note", "text");
    sandboxes.sessions().get(0).crash();

    assertThat(listing(CHAT))
        .contains(
            saves
                ? List.of("as they were last saved", "note (4 bytes)")
                : List.of("State was lost", "empty"));
  }

  @Test
  void aSaveThatFailsMakesTheResultAnErrorThatSaysWhy() {
    use(lasting(Workspace.named("any").withMaxSize(1 << 10)));

    ToolResult result = write("large", "x".repeat(2000));

    assertThat(result.isError()).isTrue();
    assertThat(result.text()).contains("not saved yet", "maxSize, 1KiB", "Wrote 2000 bytes");
    assertThat(write("large", "small").isError()).isFalse();
  }

  @Test
  void aCallWhoseSandboxIsPausedBeforeItsSaveSaysSo() {
    CustomTool hold =
        CustomTool.builder("hold", "Writes, and holds the sandbox for review.")
            .build(
                call -> {
                  call.session().files().write("note", "text");
                  call.session().pause();
                  return ToolOutput.text("Held.");
                });
    use(builder().workspacePerConversation().tool(hold));
    ToolResult result = call("hold");
    assertThat(result.text()).contains("Held.", "not saved yet");
    assertThat(result.isError()).isTrue();
  }

  @Test
  void variablesAndExpiryAreToldAsTheyAre() {
    use(lasting(Workspace.named("any").keepingVariables().expiringAfter(Duration.ofDays(1))));
    write("note", "text");

    sandboxes.clock().advance(Duration.ofHours(1));
    assertThat(listing(CHAT)).contains("Python and Bash variables are kept", "note");
    sandboxes.clock().advance(Duration.ofHours(30));
    assertThat(listing(CHAT)).contains("have been deleted", "empty");
  }

  @Test
  void conversationsStayApartWhereTheSpecNamesTheTenant() {
    use(
        SandboxTools.builder(sandboxes, SPEC.toBuilder().tenant("host").build())
            .workspacePerConversation());
    tools.call(CHAT.withTenant("acme"), "write_file", Map.of("path", "note", "content", "text"));

    assertThat(listing(CHAT.withTenant("globex"))).isEqualTo("The folder is empty.");
    assertThat(listing(CHAT.withTenant("acme"))).startsWith("note");
  }
}
