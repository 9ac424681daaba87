package dev.cordon.examples.langchain4j;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import dev.cordon.examples.langchain4j.Analyst.Assistant;
import dev.cordon.examples.scripted.ScriptedModel;
import dev.cordon.sandbox.SandboxException;
import dev.cordon.sandbox.SandboxSpec;
import dev.cordon.sandbox.Selector;
import dev.cordon.sandbox.conformance.internal.Availability;
import dev.cordon.sandbox.core.Sandboxes;
import dev.cordon.sandbox.gvisor.Gvisor;
import dev.cordon.sandbox.langchain4j.SandboxCodeEngine;
import dev.cordon.sandbox.langchain4j.SandboxToolProvider;
import dev.cordon.sandbox.tools.Conversation;
import dev.cordon.sandbox.tools.SandboxTools;
import dev.langchain4j.code.CodeExecutionEngine;
import dev.langchain4j.invocation.InvocationParameters;
import dev.langchain4j.memory.chat.MessageWindowChatMemory;
import dev.langchain4j.model.openai.OpenAiStreamingChatModel;
import dev.langchain4j.service.AiServices;
import dev.langchain4j.service.MemoryId;
import dev.langchain4j.service.TokenStream;
import dev.langchain4j.service.UserMessage;
import dev.langchain4j.service.tool.ToolProvider;
import java.io.ByteArrayInputStream;
import java.io.IOException;
import java.util.ArrayList;
import java.util.Base64;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.function.Consumer;
import java.util.stream.Stream;
import javax.imageio.ImageIO;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

@Tag("gvisor")
class LangChain4jLoopTest {
  interface Forgetful {
    String chat(String question);
  }

  interface ForTenants {
    String chat(@MemoryId String chatId, @UserMessage String question, InvocationParameters who);
  }

  interface NonBlocking {
    TokenStream stream(@MemoryId String chatId, @UserMessage String question);

    CompletableFuture<String> later(@MemoryId String chatId, @UserMessage String question);
  }

  private ScriptedModel model;
  private Sandboxes sandboxes;
  private SandboxTools tools;

  @BeforeAll
  static void needsGvisor() {
    Availability.require(Sandboxes.builder(Gvisor.local()).build());
  }

  @BeforeEach
  void start() throws IOException {
    model = Analyst.script();
    sandboxes = Sandboxes.builder(Gvisor.local()).build();
    tools = SandboxTools.builder(sandboxes, SandboxSpec.builder().agent("analyst").build()).build();
  }

  @AfterEach
  void stop() {
    tools.close();
    sandboxes.close();
    model.close();
  }

  @Test
  void analysesAnUploadOverTwoTurnsAndHandsTheChartToTheApplication() throws IOException {
    List<byte[]> charts = Analyst.analyse(Analyst.model(model.url(), "scripted", "unused"));

    JsonNode offered = new ObjectMapper().readTree(model.requests().get(0)).get("tools");
    assertThat(offered.findValuesAsText("name"))
        .containsExactlyInAnyOrder(
            "run_code", "run_command", "read_file", "write_file", "list_files");
    assertThat(offered.toString()).contains("There is no network access");
    assertThat(resultsSent())
        .satisfiesExactly(
            first -> assertThat(first).contains("total 158800"),
            second -> assertThat(second).contains("best west 59600", "image 1 was captured"));
    assertThat(charts).hasSize(1);
    assertThat(charts.get(0)).startsWith(0x89, 'P', 'N', 'G');
    assertThat(ImageIO.read(new ByteArrayInputStream(charts.get(0))).getWidth()).isGreaterThan(100);
  }

  @Test
  void twoConversationsAtOnceSeeOnlyTheirOwnVariablesAndFiles() throws IOException {
    for (String name : List.of("ann", "bob")) {
      model.on(
          "I am " + name, "of_%s = open('%s.txt', 'w').close()".formatted(name, name), "Hello.");
    }
    model.on(
        "Look around",
        "import glob; print('sees', *[v for v in dir() if v.startswith('of_')], *glob.glob('*'))",
        "Done.");
    Assistant assistant = service(Assistant.class, SandboxToolProvider.byMemoryId(tools)).build();

    together(name -> assistant.chat(name, "I am " + name));
    together(name -> assistant.chat(name, "Look around"));

    assertThat(sandboxes.list(Selector.all())).hasSize(2);
    assertThat(resultsSent().subList(2, 4))
        .containsExactlyInAnyOrder("sees of_ann ann.txt", "sees of_bob bob.txt");
    assertThat(model.requests())
        .noneMatch(body -> body.contains("of_ann") && body.contains("of_bob"));
  }

  @Test
  void aServiceWithNoMemoryIdAsksNoModelAndRunsNothing() {
    Forgetful assistant = service(Forgetful.class, SandboxToolProvider.byMemoryId(tools)).build();

    assertThatThrownBy(() -> assistant.chat(Analyst.TOTAL))
        .isInstanceOf(SandboxException.class)
        .hasMessageContaining("@MemoryId");
    assertThat(model.requests()).isEmpty();
    assertThat(sandboxes.list(Selector.all())).isEmpty();
  }

  @Test
  void aSingleConversationSharesItsSandboxWithItsEngine() throws IOException {
    model.on("Double it", "answer * 2", "Done.");
    Conversation conversation = Conversation.of("console");
    ToolProvider single = SandboxToolProvider.of(tools, request -> conversation);

    CodeExecutionEngine engine = SandboxCodeEngine.of(tools, conversation);
    engine.execute("answer = 6 * 7");
    String text = engine.execute("print(answer)"); // 42
    service(Forgetful.class, single).build().chat("Double it");

    assertThat(text).isEqualTo("42");
    assertThat(resultsSent()).singleElement().asString().endsWith("84");
  }

  @Test
  void theApplicationNamesTheTenantAndUser() {
    model.on("Add", "1 + 1", "Done.");
    ToolProvider provider =
        SandboxToolProvider.of(
            tools, request -> request.invocationParameters().get("conversation"));
    ForTenants assistant = service(ForTenants.class, provider).build();

    Conversation conversation = Conversation.of("chat-1").withTenant("acme").withUser("u-17");
    assistant.chat("chat-1", "Add", InvocationParameters.from("conversation", conversation));

    assertThat(sandboxes.list(Selector.tenant("acme").and(Selector.user("u-17")))).hasSize(1);
  }

  @Test
  void malformedArgumentsGoBackToTheModel() throws IOException {
    model.onArguments("Try", "{\"code\": \"print(", "Sorry.");
    Assistant assistant = service(Assistant.class, SandboxToolProvider.byMemoryId(tools)).build();

    assertThat(assistant.chat("chat-1", "Try")).isEqualTo("Sorry.");
    assertThat(resultsSent()).singleElement().asString().contains("not one valid JSON object");
    assertThat(sandboxes.list(Selector.all())).isEmpty();
  }

  @Test
  void streamingAndAsynchronousCallsReachTheSameSandbox() throws IOException {
    model.on("Set", "n = 20", "Set.").on("Get", "print(n + 1)", "Got.");
    NonBlocking assistant =
        service(NonBlocking.class, SandboxToolProvider.byMemoryId(tools))
            .streamingChatModel(
                OpenAiStreamingChatModel.builder()
                    .baseUrl(model.url())
                    .modelName("scripted")
                    .build())
            .build();

    CompletableFuture<Object> streamed = new CompletableFuture<>();
    assistant.stream("chat-1", "Set")
        .onCompleteResponse(streamed::complete)
        .onError(streamed::completeExceptionally)
        .start();
    streamed.join();

    assertThat(assistant.later("chat-1", "Get").join()).isEqualTo("Got.");
    assertThat(resultsSent()).hasSize(2).endsWith("21");
  }

  @Test
  void aChatCompletionsModelSeesAPicture() {
    String gif = "R0lGODlhAQABAAAAACwAAAAAAQABAAACAkQBADs=";
    tools
        .session(Conversation.of("chat-1"))
        .files()
        .write("dot.gif", Base64.getDecoder().decode(gif));
    model
        .onSteps(
            "Look",
            List.of(new ScriptedModel.Step("read_file", Map.of("path", "dot.gif"), "")),
            "Blind.")
        .onImage("A dot.");
    AiServices<Analyst.Assistant> service =
        AiServices.builder(Analyst.Assistant.class)
            .chatModel(Analyst.model(model.url(), "scripted", "unused"))
            .chatMemoryProvider(id -> MessageWindowChatMemory.withMaxMessages(40));

    service
        .toolProvider(SandboxToolProvider.byMemoryId(tools).withImages())
        .chatRequestTransformer(SandboxToolProvider::imagesAsUserMessages);

    assertThat(service.build().chat("chat-1", "Look")).isEqualTo("A dot.");
    assertThat(model.requests().get(1)).contains("data:image/gif;base64," + gif);
  }

  private <T> AiServices<T> service(Class<T> type, ToolProvider provider) {
    return AiServices.builder(type)
        .chatModel(Analyst.model(model.url(), "scripted", "unused"))
        .chatMemoryProvider(id -> MessageWindowChatMemory.withMaxMessages(40))
        .toolProvider(provider);
  }

  private static void together(Consumer<String> turn) {
    Stream.of("ann", "bob")
        .map(
            name ->
                CompletableFuture.runAsync(
                    () -> turn.accept(name), task -> new Thread(task).start()))
        .toList()
        .forEach(CompletableFuture::join);
  }

  private List<String> resultsSent() throws IOException {
    List<String> results = new ArrayList<>();
    for (String body : model.requests()) {
      JsonNode messages = new ObjectMapper().readTree(body).get("messages");
      JsonNode last = messages.get(messages.size() - 1);
      if (last.get("role").asText().equals("tool")) {
        results.add(last.get("content").asText());
      }
    }
    return results;
  }
}
