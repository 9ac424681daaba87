package dev.cordon.sandbox.adk;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import com.google.adk.agents.LlmAgent;
import com.google.adk.models.BaseLlm;
import com.google.adk.models.BaseLlmConnection;
import com.google.adk.models.LlmRequest;
import com.google.adk.models.LlmResponse;
import com.google.adk.runner.InMemoryRunner;
import com.google.adk.runner.Runner;
import com.google.adk.sessions.Session;
import com.google.genai.types.Blob;
import com.google.genai.types.Content;
import com.google.genai.types.Part;
import dev.cordon.sandbox.SandboxException;
import dev.cordon.sandbox.SandboxSpec;
import dev.cordon.sandbox.testkit.FakeSandboxes;
import dev.cordon.sandbox.tools.SandboxTools;
import dev.cordon.sandbox.tools.Toolset;
import io.reactivex.rxjava3.core.Flowable;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

/** ADK's own loop, between a scripted model and the testkit. */
class ImagesAndToolsTest {
  @AutoClose private final FakeSandboxes sandboxes = FakeSandboxes.create();
  private final List<byte[]> charts = new ArrayList<>();
  private final List<LlmRequest> requests = new ArrayList<>();
  private final SandboxTools tools =
      SandboxTools.builder(sandboxes, SandboxSpec.builder().agent("test").build())
          .toolsets(Toolset.CODING, Toolset.DESKTOP)
          .onResult((conversation, result) -> charts.addAll(result.images()))
          .build();

  private Session run(LlmAgent.Builder agent, Part... replies) {
    BaseLlm model =
        new BaseLlm("scripted") {
          @Override
          public Flowable<LlmResponse> generateContent(LlmRequest request, boolean stream) {
            Part reply =
                requests.size() < replies.length
                    ? replies[requests.size()]
                    : Part.fromText("Done.");
            requests.add(request);
            return Flowable.just(
                LlmResponse.builder()
                    .content(Content.builder().role("model").parts(reply).build())
                    .build());
          }

          @Override
          public BaseLlmConnection connect(LlmRequest request) {
            throw new UnsupportedOperationException();
          }
        };
    Runner runner = new InMemoryRunner(agent.name("agent").model(model).build(), "app");
    Session session = runner.sessionService().createSession("app", "ada").blockingGet();
    runner
        .runAsync(session.sessionKey(), Content.fromParts(Part.fromText("Go")))
        .toList()
        .blockingGet();
    return session;
  }

  private List<Part> lastSent() {
    return requests.get(requests.size() - 1).contents().stream()
        .flatMap(content -> content.parts().orElseThrow().stream())
        .toList();
  }

  private List<byte[]> imagesSent() {
    return lastSent().stream()
        .flatMap(part -> part.inlineData().flatMap(Blob::data).stream())
        .toList();
  }

  @Test
  void anAgentCallsTheToolsInItsSessionsSandbox() {
    Session session =
        run(
            LlmAgent.builder().tools(SandboxToolset.of(tools)),
            Part.fromFunctionCall("write_file", Map.of("path", "f", "content", "a")),
            Part.fromFunctionCall(
                "edit_file", Map.of("path", "f", "old_text", "z", "new_text", "b")),
            Part.fromFunctionCall(
                "edit_file", Map.of("path", "f", "old_text", "a", "new_text", "b")));

    assertThat(tools.session(SandboxCodeExecutor.conversationOf(session)).files().readString("f"))
        .isEqualTo("b");
    assertThat(lastSent().stream().flatMap(part -> part.functionResponse().stream()))
        .flatMap(response -> response.response().orElseThrow().keySet())
        .containsExactly("output", "error", "output");
    assertThat(requests.get(0).config().orElseThrow().toJson())
        .contains("old_text", "There is no network access");
  }

  @Test
  void anAgentClicksAndSeesTheDesktop() {
    run(
        LlmAgent.builder().tools(SandboxToolset.of(tools).withImages()),
        Part.fromFunctionCall("left_click", Map.of("coordinate", List.of(3, 4))),
        Part.fromFunctionCall("screenshot", Map.of()));

    assertThat(sandboxes.events()).anyMatch(event -> "3,4".equals(event.details().get("at")));
    assertThat(imagesSent()).hasSize(1).containsExactlyElementsOf(charts);
  }

  @Test
  void withoutAConversationNothingRuns() {
    assertThatThrownBy(
            () -> run(LlmAgent.builder().tools(SandboxToolset.of(tools, context -> null))))
        .isInstanceOf(SandboxException.class);
    assertThat(requests).isEmpty();
  }

  @Test
  void theModelNeverReadsWhyASandboxCouldNotOpen() {
    sandboxes.refuseNextOpen(SandboxException.Code.QUOTA_EXCEEDED);
    assertThatThrownBy(
            () ->
                run(
                    LlmAgent.builder().tools(SandboxToolset.of(tools)),
                    Part.fromFunctionCall("list_files", Map.of())))
        .isInstanceOf(SandboxException.class);
    assertThat(requests).hasSize(1);
  }

  @ParameterizedTest
  @ValueSource(booleans = {true, false})
  void aToolsChartIsShownIfAskedFor(boolean shows) {
    sandboxes.onCode("plot").chart();
    SandboxToolset toolset = SandboxToolset.of(tools);
    run(
        LlmAgent.builder().tools(shows ? toolset.withImages() : toolset),
        Part.fromFunctionCall("run_code", Map.of("code", "plot")),
        Part.fromFunctionCall("list_files", Map.of()));

    assertThat(charts).hasSize(1);
    assertThat(imagesSent()).containsExactlyElementsOf(shows ? charts : List.of());
  }

  @ParameterizedTest
  @CsvSource({"true, plot", "true, fail", "false, plot"})
  void aCodeBlocksChartIsShownIfAskedFor(boolean shows, String code) {
    sandboxes.onCode("plot").chart();
    sandboxes.onCode("fail").chart().raise("ValueError", "late");
    SandboxCodeExecutor.Builder builder = SandboxCodeExecutor.builder(tools);
    SandboxCodeExecutor executor = (shows ? builder.withImages() : builder).build();
    run(
        LlmAgent.builder().codeExecutor(executor).beforeModelCallback(executor::prepareRequest),
        Part.fromText("```python\n" + code + "\n```"));

    assertThat(charts).hasSize(1);
    assertThat(imagesSent()).containsExactlyElementsOf(shows ? charts : List.of());
  }
}
