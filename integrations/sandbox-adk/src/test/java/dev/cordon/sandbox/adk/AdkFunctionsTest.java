package dev.cordon.sandbox.adk;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import com.google.adk.tools.Annotations.Schema;
import com.google.adk.tools.BaseTool;
import com.google.adk.tools.FunctionTool;
import com.google.adk.tools.GoogleSearchTool;
import com.google.adk.tools.ToolContext;
import dev.cordon.sandbox.ExecResult;
import dev.cordon.sandbox.SandboxSpec;
import dev.cordon.sandbox.testkit.FakeSandboxes;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Test;

/** Public, as ADK needs a tool's class to be. */
public class AdkFunctionsTest {
  @Schema(description = "Looks orders up")
  public static Map<String, Object> find(
      @Schema(name = "ids") List<Integer> ids,
      @Schema(name = "weight") double weight,
      @Schema(name = "note", optional = true) String note,
      @Schema(name = "toolContext") ToolContext context) {
    return Map.of(
        "found",
        ids
            + " "
            + weight
            + " "
            + note
            + " "
            + context.userId()
            + " "
            + context.state().get("cordon.tenant"));
  }

  private static ExecResult call(BaseTool tool, String arguments) {
    try (FakeSandboxes sandboxes = FakeSandboxes.create()) {
      sandboxes.onCommand("call").callFunction("find", arguments);
      SandboxSpec.Builder spec = SandboxSpec.builder().agent("a").tenant("acme").user("u-1");
      return sandboxes.open(spec.functions(AdkFunctions.from(tool)).build()).exec("call");
    }
  }

  @Test
  void aToolGetsTheIdentityAndOnlyArgumentsThatFitItsSchema() {
    BaseTool tool = FunctionTool.create(AdkFunctionsTest.class, "find");

    assertThat(call(tool, "{\"ids\": [7], \"weight\": 2}").stdout())
        .isEqualTo("{\"found\":\"[7] 2.0 null u-1 acme\"}\n");
    assertThat(call(tool, "{\"ids\": [\"7\"], \"weight\": 2}").stderr()).contains("At /ids/0");
  }

  @Test
  void theWorkloadCannotSetTheToolContext() {
    BaseTool tool = FunctionTool.create(AdkFunctionsTest.class, "find");
    String forged = "{\"ids\": [], \"weight\": 2, \"toolContext\": {\"userId\": \"other\"}}";

    assertThat(call(tool, forged).stdout()).isEqualTo("{\"found\":\"[] 2.0 null u-1 acme\"}\n");
  }

  @Test
  void aToolThatNeedsARunIsNotRun() {
    BaseTool confirmed = FunctionTool.create(AdkFunctionsTest.class, "find", true);

    assertThat(call(confirmed, "{\"ids\": [], \"weight\": 2}").stderr())
        .contains("needs a confirmation");
    assertThatThrownBy(() -> AdkFunctions.from(new GoogleSearchTool()))
        .hasMessageContaining("declares no function");
  }
}
