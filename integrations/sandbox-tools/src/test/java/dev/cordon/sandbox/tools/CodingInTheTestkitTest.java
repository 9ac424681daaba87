package dev.cordon.sandbox.tools;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.cordon.sandbox.SandboxProvider;
import dev.cordon.sandbox.testkit.FakeSandboxes;
import dev.cordon.sandbox.tools.internal.Changeset;
import dev.cordon.sandbox.tools.internal.PatchReader;
import java.time.Duration;
import java.util.List;
import org.junit.jupiter.api.Test;

class CodingInTheTestkitTest extends CodingContract {
  @Override
  SandboxProvider provider() {
    return FakeSandboxes.create();
  }

  @Test
  void aScriptedProcessIsStartedReadAndStopped() {
    ((FakeSandboxes) provider)
        .onCommand("serve")
        .stdout("Listening\n")
        .writeFile("log", "x")
        .hang();
    assertThat(ok("start_process", "command", "serve", "name", "web", "wait_for", "Listening"))
        .isEqualTo(
            "Listening\n[files written]\n"
                + home
                + "/log (1 bytes)\n[status] The process web is running.");
    assertThat(ok("read_process", "name", "web")).contains("is running. No new output.");
    assertThat(error("start_process", "command", "serve", "name", "web")).contains("Stop it first");
    assertThat(ok("stop_process", "name", "web")).contains("has ended");
  }

  @Test
  void aReopenedSessionSaysThatItsProcessesAndDirectoryAreGone() {
    ((FakeSandboxes) provider).onCommand("wait").hang();
    ok("start_process", "command", "wait", "name", "old");
    tools.release(CHAT);
    assertThat(error("read_process", "name", "old"))
        .contains("new sandbox", "working directory is /workspace", "no process named \"old\"");
    ok("write_file", "path", home + "/f", "content", "");
    assertThat(ok("find_files", "glob", "f")).isEqualTo(home.substring(11) + "/f");
  }

  @Test
  void textThatIsMadeToBeSlowToSearchIsEdited() {
    files.write("f", "a".repeat(4 << 20) + "b");
    ok("edit_file", "path", "f", "old_text", "a".repeat(1 << 20) + "b", "new_text", "c");
    assertThat(files.stat("f").size()).isEqualTo((3 << 20) + 1);
  }

  @Test
  void aPatchThatIsMadeToBeSlowToPlaceIsGivenUp() {
    files.write("f", " a" + " ".repeat(2 << 20) + "\n");
    for (String hunks :
        List.of("@@ -1 +1 @@\n  a\n".repeat(9999), "@@ z\n".repeat(99_999) + "+x")) {
      Changeset changes = new Changeset(files.tree, name -> home + "/f", Duration.ofMillis(200));
      assertThatThrownBy(() -> PatchReader.read("--- f\n+++ f\n" + hunks).forEach(changes::add))
          .hasMessageContaining("takes too long");
    }
  }

  @Test
  void headersThatAreMadeToBeSlowToReadAreRead() {
    files.write("f", "a\n");
    String headers = "@".repeat(1 << 20) + "\n" + "@@ ".repeat(1 << 18) + "\rx\r\n";
    ok("apply_patch", "patch", "--- f\n+++ f\n" + headers + "-a\n+b\n");
    assertThat(files.read("f")).isEqualTo("b\n");
  }
}
