package dev.cordon.examples.adk;

import com.google.adk.agents.LlmAgent;
import com.google.adk.events.Event;
import com.google.adk.models.BaseLlm;
import com.google.adk.models.Gemini;
import com.google.adk.runner.InMemoryRunner;
import com.google.adk.runner.Runner;
import com.google.adk.sessions.Session;
import com.google.genai.Client;
import com.google.genai.types.Blob;
import com.google.genai.types.CodeExecutionResult;
import com.google.genai.types.Content;
import com.google.genai.types.ExecutableCode;
import com.google.genai.types.HttpOptions;
import com.google.genai.types.Part;
import dev.cordon.sandbox.SandboxSpec;
import dev.cordon.sandbox.adk.SandboxCodeExecutor;
import dev.cordon.sandbox.core.Sandboxes;
import dev.cordon.sandbox.gvisor.Gvisor;
import dev.cordon.sandbox.tools.SandboxTools;
import java.io.IOException;
import java.io.InputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Objects;

/** An agent that analyses an attached CSV file over two turns, and draws a chart. */
public final class AdkExample {
  private AdkExample() {}

  /** Talks to a scripted model, or with the arguments {@code URL MODEL} to a real one. */
  public static void main(String[] args) throws IOException {
    Path folder = Path.of("target", "adk");
    String key = System.getenv("GEMINI_API_KEY");
    if (args.length == 0) {
      try (ScriptedGemini server = ScriptedGemini.analyst();
          Client client = client(server.url(), "unused")) {
        run(new Gemini("scripted", client), folder);
      }
    } else if (args.length == 2 && key != null) {
      try (Client client = client(args[0], key)) {
        run(new Gemini(args[1], client), folder);
      }
    } else {
      System.err.println("Give no arguments, or URL and MODEL with a key in GEMINI_API_KEY.");
      System.exit(2);
    }
  }

  static Client client(String url, String key) {
    // With Vertex AI off, the client looks for no default credentials and no metadata server.
    return Client.builder()
        .vertexAI(false)
        .apiKey(key)
        .httpOptions(HttpOptions.builder().baseUrl(url).build())
        .build();
  }

  static void run(BaseLlm model, Path folder) throws IOException {
    SandboxSpec spec = SandboxSpec.builder().agent("analyst").build();
    try (Sandboxes sandboxes = Sandboxes.builder(Gvisor.local()).build();
        SandboxTools tools = SandboxTools.builder(sandboxes, spec).build()) {
      Runner runner = runner(model, tools);
      Session session = runner.sessionService().createSession("reports", "ada").blockingGet();

      Blob csv = Blob.builder().displayName("sales.csv").mimeType("text/csv").data(sales()).build();
      ask(
          runner,
          session,
          Part.fromText("Which region sold most?"),
          Part.builder().inlineData(csv).build());
      for (Event event : ask(runner, session, Part.fromText("Draw the totals."))) {
        for (String name : event.actions().artifactDelta().keySet()) {
          Part chart =
              runner.artifactService().loadArtifact(session.sessionKey(), name).blockingGet();
          byte[] png = Objects.requireNonNull(chart).inlineData().flatMap(Blob::data).orElseThrow();
          System.out.println(
              "Saved " + Files.write(Files.createDirectories(folder).resolve(name), png));
        }
      }
      tools.release(SandboxCodeExecutor.conversationOf(session));
    }
  }

  static Runner runner(BaseLlm model, SandboxTools tools) {
    SandboxCodeExecutor executor = SandboxCodeExecutor.builder(tools).build();
    LlmAgent agent =
        LlmAgent.builder()
            .name("analyst")
            .model(model)
            .codeExecutor(executor)
            .beforeModelCallback(executor::prepareRequest)
            .build();
    return new InMemoryRunner(agent, "reports");
  }

  static List<Event> ask(Runner runner, Session session, Part... parts) {
    Content message = Content.fromParts(parts);
    print(message);
    return runner
        .runAsync(session.sessionKey(), message)
        .doOnNext(event -> event.content().ifPresent(AdkExample::print))
        .toList()
        .blockingGet();
  }

  private static void print(Content content) {
    for (Part part : content.parts().orElse(List.of())) {
      part.text()
          .or(() -> part.executableCode().flatMap(ExecutableCode::code))
          .or(() -> part.codeExecutionResult().flatMap(CodeExecutionResult::output))
          .ifPresent(text -> System.out.println(text.strip() + "\n"));
    }
  }

  private static byte[] sales() throws IOException {
    try (InputStream in = AdkExample.class.getResourceAsStream("sales.csv")) {
      return Objects.requireNonNull(in, "sales.csv").readAllBytes();
    }
  }
}
