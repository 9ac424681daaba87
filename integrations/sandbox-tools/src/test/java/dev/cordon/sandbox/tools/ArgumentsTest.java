package dev.cordon.sandbox.tools;

import static org.assertj.core.api.Assertions.assertThat;

import dev.cordon.sandbox.Snippet;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class ArgumentsTest extends Fixture {
  @Test
  void theModelMayShortenATimeoutButNotLengthenIt() {
    sandboxes.onCommand("loop").hang();
    sandboxes.onCode("loop").hang();
    assertThat(call("run_command", "command", "loop", "timeout_seconds", 5).text())
        .contains("after 5s");
    assertThat(call("run_code", "code", "loop", "timeout_seconds", "1.2").text())
        .contains("after 2s");
    assertThat(call("run_command", "command", "loop", "timeout_seconds", 61).text())
        .contains("after 1m");
    assertThat(call("run_code", "code", "loop", "timeout_seconds", 1e300).text())
        .contains("after 1m");
  }

  @ParameterizedTest
  @ValueSource(strings = {"conversation", "session_id", "allow", "context", "env"})
  void anExtraArgumentIsRefusedByName(String extra) {
    ToolResult result = call("run_code", "code", "1", extra, "other");
    assertThat(result.isError()).isTrue();
    assertThat(result.text())
        .contains(extra, "nothing was done", "[code, language, timeout_seconds]");
    assertThat(sandboxes.sessions()).isEmpty();
  }

  @Test
  void aBadCallIsAnErrorForTheModelAndOpensNoSandbox() {
    assertThat(
            List.of(
                call("run_shell"),
                call("run_code"),
                call("run_code", "code", 1),
                call("run_code", "code", "1", "language", "cobol"),
                call("run_code", "code", "1", "timeout_seconds", 0),
                call("run_command", "command", "a", "timeout_seconds", "soon"),
                call("run_command", "command", "a\0b"),
                call("read_file", "path", ""),
                call("read_file", "path", "a", "start_line", -1),
                call("write_file", "path", "a"),
                call("write_file", "path", "a\0", "content", ""),
                call("list_files", "path", "a".repeat(5000))))
        .allMatch(result -> result.isError() && result.text().startsWith("Error: "));
    assertThat(sandboxes.sessions()).isEmpty();
  }

  @Test
  void nullsAliasesAndFencesAreReadAsTheModelMeantThem() {
    sandboxes.onCode("1");
    sandboxes.onCommand("ls");
    call("run_code", "code", "```\n1\n```", "language", null, "timeout_seconds", "", "extra", null);
    call("run_code", "code", "1", "language", " JS ");
    assertThat(sandboxes.calls())
        .map(call -> call.snippet().orElseThrow().language())
        .containsExactly(Snippet.Language.PYTHON, Snippet.Language.JAVASCRIPT);
    assertThat(call("run_command", "command", "```bash\nls\n```").isError()).isFalse();
  }
}
