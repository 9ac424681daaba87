package dev.cordon.sandbox.tools;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.cordon.sandbox.SandboxException;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Test;

class CustomToolTest extends Fixture {
  private static CustomTool.Builder named(String name) {
    return CustomTool.builder(name, "Does it.");
  }

  @Test
  void itSharesTheSessionTheBudgetTheNoticesAndTheListeners() {
    List<ToolResult> heard = new ArrayList<>();
    CustomTool export =
        named("export")
            .argument("name", "The file.")
            .build(
                call -> {
                  call.session().files().write(call.text("name"), call.conversation().id());
                  return ToolOutput.text("x".repeat(50_000));
                });
    use(builder().tool(export).tokenBudget(300).onResult((chat, result) -> heard.add(result)));
    tools.session(CHAT).close();
    ToolResult result = call("export", "name", "out.csv");
    assertThat(result.text())
        .hasSizeLessThanOrEqualTo(900)
        .contains("new sandbox", "bytes cut", "ask for less", "/workspace/out.csv (4 bytes)");
    assertThat(heard).containsExactly(result);
    assertThat(call("read_file", "path", "out.csv").text()).isEqualTo("chat");
    assertThat(tools.definitions()).map(ToolDefinition::name).hasSize(6).endsWith("export");
  }

  @Test
  void argumentsAreCheckedAndTypedBeforeASandboxOpens() {
    List<Map<String, Object>> seen = new ArrayList<>();
    use(
        builder()
            .tool(
                named("t")
                    .argument("n", Map.of("type", "integer", "enum", List.of(1, 2)))
                    .optionalArgument("on", Map.of("type", "boolean"))
                    .optionalArgument(
                        "tags", Map.of("type", "array", "items", Map.of("type", "string")))
                    .build(call -> ToolOutput.text(String.valueOf(seen.add(call.arguments()))))));
    assertThat(
            List.of(
                call("t"),
                call("t", "n", 1.5),
                call("t", "n", 3),
                call("t", "n", 1, "on", "maybe"),
                call("t", "n", 1, "tags", "a"),
                call("t", "n", 1, "session", "other")))
        .allMatch(ToolResult::isError);
    assertThat(sandboxes.sessions()).isEmpty();
    call("t", "n", "2", "on", "True", "tags", List.of("a"));
    assertThat(seen).containsExactly(Map.of("n", 2L, "on", true, "tags", List.of("a")));
  }

  @Test
  void codeIsReportedWithItsChartsAndItsFilesOnce() {
    sandboxes.onCode("plot").chart().writeFile("a", "1");
    use(builder().tool(named("t").build(call -> ToolOutput.of(call.session().runCode("plot")))));
    ToolResult result = call("t");
    assertThat(result.text()).containsOnlyOnce("/workspace/a");
    assertThat(result.images()).hasSize(1);
  }

  @Test
  void theModelReadsASandboxsErrorButNotTheApplications() {
    use(
        builder()
            .tool(
                named("read")
                    .build(call -> ToolOutput.text(call.session().files().readString("absent"))))
            .tool(named("bug").build(call -> ToolOutput.text("" + Integer.parseInt("private")))));
    assertThat(call("read").text()).startsWith("Error: ").contains("/workspace/absent");
    assertThatThrownBy(() -> call("bug")).isInstanceOf(NumberFormatException.class);
  }

  @Test
  void aBadDefinitionIsRefusedWhereItIsMade() {
    SandboxException.Code invalid = SandboxException.Code.INVALID_ARGUMENT;
    CustomTool twin = named("run_code").build(call -> ToolOutput.text(""));
    assertThat(refused(invalid, () -> builder().tool(twin).build())).contains("two tools");
    assertThat(refused(invalid, () -> named("a b"))).contains("not a name");
    assertThat(refused(invalid, () -> named("t").argument("a", Map.of()))).contains("needs a type");
    assertThat(refused(invalid, () -> ToolOutput.text("").withImage(new byte[9])))
        .contains("not PNG");
  }
}
