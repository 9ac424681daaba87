package dev.cordon.examples.adk;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import com.google.adk.agents.LlmAgent;
import com.google.adk.models.Gemini;
import com.google.adk.runner.InMemoryRunner;
import com.google.adk.runner.Runner;
import com.google.adk.sessions.Session;
import com.google.genai.Client;
import com.google.genai.types.Blob;
import com.google.genai.types.Part;
import dev.cordon.sandbox.SandboxSpec;
import dev.cordon.sandbox.Selector;
import dev.cordon.sandbox.adk.SandboxToolset;
import dev.cordon.sandbox.conformance.internal.Availability;
import dev.cordon.sandbox.core.Sandboxes;
import dev.cordon.sandbox.gvisor.Gvisor;
import dev.cordon.sandbox.tools.SandboxTools;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Base64;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CyclicBarrier;
import java.util.concurrent.FutureTask;
import java.util.stream.Stream;
import javax.imageio.ImageIO;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

@Tag("gvisor")
class AdkExampleTest {
  @BeforeAll
  static void needsGvisor() {
    Availability.require(Sandboxes.builder(Gvisor.local()).build());
  }

  private static List<String> newestMessages(ScriptedGemini server) throws Exception {
    List<String> messages = new ArrayList<>();
    for (String request : server.requests()) {
      JsonNode contents = new ObjectMapper().readTree(request).path("contents");
      messages.add(String.join("\n", contents.path(contents.size() - 1).findValuesAsText("text")));
    }
    return messages;
  }

  @Test
  void analysesAnAttachedCsvOverTwoTurnsAndYieldsAChart(@TempDir Path folder) throws Exception {
    try (ScriptedGemini server = ScriptedGemini.analyst();
        Client client = AdkExample.client(server.url(), "unused")) {
      AdkExample.run(new Gemini("scripted", client), folder);

      Path chart;
      try (Stream<Path> saved = Files.list(folder)) {
        chart = saved.findFirst().orElseThrow();
      }
      assertThat(ImageIO.read(chart.toFile()).getWidth()).isGreaterThan(100);
      assertThat(newestMessages(server))
          .satisfiesExactly(
              first -> assertThat(first).endsWith("[Attached: /workspace/sales.csv]"),
              result -> assertThat(result).startsWith("```tool_output\n").contains("west 59600"),
              second -> assertThat(second).isEqualTo("Draw the totals."),
              result ->
                  assertThat(result)
                      .contains("image 1 was captured", "`" + chart.getFileName() + "`"));
      assertThat(server.requests())
          .allSatisfy(
              request ->
                  assertThat(request)
                      .contains("There is no network access")
                      .doesNotContain("inlineData", "Optional["));
    }
  }

  @Test
  void geminisClientCarriesTheToolsAndAPicture() throws Exception {
    String gif = "R0lGODlhAQABAAAAACwAAAAAAQABAAACAkQBADs=";
    try (ScriptedGemini server =
            new ScriptedGemini()
                .on("Look", Part.fromFunctionCall("read_file", Map.of("path", "dot.gif")))
                .on("These images", "A dot.");
        Client client = AdkExample.client(server.url(), "unused");
        Sandboxes sandboxes = Sandboxes.builder(Gvisor.local()).build();
        SandboxTools tools =
            SandboxTools.builder(sandboxes, SandboxSpec.builder().agent("coder").build())
                .onOpen(
                    (chat, session) ->
                        session.files().write("dot.gif", Base64.getDecoder().decode(gif)))
                .build()) {
      Gemini model = new Gemini("scripted", client);
      LlmAgent agent =
          LlmAgent.builder()
              .name("coder")
              .model(model)
              .tools(SandboxToolset.of(tools).withImages())
              .build();
      Runner runner = new InMemoryRunner(agent, "app");

      AdkExample.ask(
          runner,
          runner.sessionService().createSession("app", "ada").blockingGet(),
          Part.fromText("Look"));

      assertThat(server.requests())
          .hasSize(2)
          .last()
          .asString()
          .contains("parametersJsonSchema", "is a GIF image", gif);
    }
  }

  @Test
  void twoConversationsAtOnceSeeOnlyTheirOwnVariablesAndFiles() throws Exception {
    SandboxSpec spec = SandboxSpec.builder().agent("analyst").build();
    try (ScriptedGemini server = new ScriptedGemini();
        Client client = AdkExample.client(server.url(), "unused");
        Sandboxes sandboxes = Sandboxes.builder(Gvisor.local()).build();
        SandboxTools tools = SandboxTools.builder(sandboxes, spec).build()) {
      server.on("```tool_output", "Done.");
      Runner runner = AdkExample.runner(new Gemini("scripted", client), tools);
      CyclicBarrier bothHaveState = new CyclicBarrier(2);
      List<FutureTask<Void>> conversations = new ArrayList<>();
      for (String user : List.of("ada", "bob")) {
        server.on("Set " + user, "```python\n" + user + " = 1\n```");
        server.on(
            "Look " + user,
            """
            ```python
            import glob
            print("%s sees", sorted({"ada", "bob"} & set(globals())), glob.glob("*.csv"))
            ```\
            """
                .formatted(user));
        // The same session id for both, since ADK's ids are unique only to a user.
        Session session =
            runner.sessionService().createSession("reports", user, Map.of(), "1").blockingGet();
        Blob.Builder csv = Blob.builder().displayName(user + ".csv").mimeType("text/csv");
        Part file = Part.builder().inlineData(csv.data(user.getBytes(UTF_8))).build();
        conversations.add(
            new FutureTask<>(
                () -> {
                  try {
                    AdkExample.ask(runner, session, Part.fromText("Set " + user), file);
                  } finally {
                    bothHaveState.await();
                  }
                  AdkExample.ask(runner, session, Part.fromText("Look " + user));
                  return null;
                }));
      }
      conversations.forEach(conversation -> new Thread(conversation).start());
      for (FutureTask<Void> conversation : conversations) {
        conversation.get();
      }

      assertThat(String.join("\n", newestMessages(server)))
          .contains("ada sees ['ada'] ['ada.csv']", "bob sees ['bob'] ['bob.csv']");
      assertThat(sandboxes.list(Selector.all())).hasSize(2);
    }
  }
}
