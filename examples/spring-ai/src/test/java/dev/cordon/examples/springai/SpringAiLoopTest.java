package dev.cordon.examples.springai;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.cordon.examples.scripted.ScriptedModel;
import dev.cordon.sandbox.SandboxException;
import dev.cordon.sandbox.SandboxProvider;
import dev.cordon.sandbox.Selector;
import dev.cordon.sandbox.conformance.internal.Availability;
import dev.cordon.sandbox.core.Sandboxes;
import dev.cordon.sandbox.gvisor.Gvisor;
import dev.cordon.sandbox.springai.SandboxImages;
import dev.cordon.sandbox.springai.SandboxToolCallbacks;
import dev.cordon.sandbox.tools.Conversation;
import dev.cordon.sandbox.tools.SandboxTools;
import java.io.ByteArrayInputStream;
import java.io.IOException;
import java.util.Base64;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.function.Consumer;
import java.util.stream.Stream;
import javax.imageio.ImageIO;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;
import org.springframework.ai.chat.client.ChatClient;
import org.springframework.context.ConfigurableApplicationContext;
import tools.jackson.databind.JsonNode;
import tools.jackson.databind.json.JsonMapper;

@Tag("gvisor")
class SpringAiLoopTest {
  private static final JsonMapper JSON = new JsonMapper();

  @AutoClose private static ScriptedModel model;
  @AutoClose private static ConfigurableApplicationContext application;

  private final int earlierRequests = model.requests().size();
  private final SandboxProvider sandboxes = application.getBean(SandboxProvider.class);
  private final SandboxTools tools = application.getBean(SandboxTools.class);
  private final ChatClient chat = application.getBean(ChatClient.Builder.class).build();

  @BeforeAll
  static void start() throws IOException {
    Availability.require(Sandboxes.builder(Gvisor.local()).build());
    model = Analyst.script().on("Add", "print(1 + 1)", "Two.");
    application = Analyst.start(model.url(), "scripted", "unused");
  }

  @AfterEach
  void closeSandboxes() {
    sandboxes.destroy(Selector.all());
  }

  @Test
  void analysesAnUploadOverTwoTurnsAndHandsTheChartToTheApplication() throws IOException {
    List<byte[]> charts = Analyst.analyse(application);

    JsonNode offered = requests().get(0).get("tools");
    assertThat(offered.findValuesAsString("name"))
        .containsExactlyInAnyOrder(
            "run_code", "run_command", "read_file", "write_file", "list_files");
    assertThat(offered.toString()).contains("There is no network access");
    assertThat(resultsSent())
        .satisfiesExactly(
            first -> assertThat(first).contains("total 158800"),
            second -> assertThat(second).contains("best west 59600", "image 1 was captured"));
    assertThat(requests().toString()).doesNotContain("acme", "u-17");
    assertThat(sandboxes.list(Selector.tenant("acme").and(Selector.user("u-17")))).hasSize(1);
    assertThat(charts).hasSize(1);
    assertThat(charts.get(0)).startsWith(0x89, 'P', 'N', 'G');
    assertThat(ImageIO.read(new ByteArrayInputStream(charts.get(0))).getWidth()).isGreaterThan(100);
  }

  @Test
  void twoConversationsAtOnceSeeOnlyTheirOwnVariablesAndFiles() {
    for (String name : List.of("ann", "bob")) {
      model.on(
          "I am " + name, "of_%s = open('%s.txt', 'w').close()".formatted(name, name), "Hello.");
    }
    model.on(
        "Look around",
        "import glob; print('sees', *[v for v in dir() if v.startswith('of_')], *glob.glob('*'))",
        "Done.");
    ChatClient shared = application.getBean(ChatClient.class);

    together(name -> Analyst.ask(shared, Conversation.of(name), "I am " + name));
    together(name -> Analyst.ask(shared, Conversation.of(name), "Look around"));

    assertThat(sandboxes.list(Selector.all())).hasSize(2);
    assertThat(resultsSent().subList(2, 4))
        .containsExactlyInAnyOrder("sees of_ann ann.txt", "sees of_bob bob.txt");
    assertThat(requests())
        .map(JsonNode::toString)
        .noneMatch(body -> body.contains("I am ann") && body.contains("of_bob"));
  }

  @Test
  void aRequestWithNoConversationThrowsAndRunsNothing() {
    assertThatThrownBy(
            () -> chat.prompt("Add").tools(SandboxToolCallbacks.from(tools)).call().content())
        .isInstanceOf(SandboxException.class)
        .hasMessageContaining("names no conversation");
    assertThat(resultsSent()).isEmpty();
    assertThat(sandboxes.list(Selector.all())).isEmpty();
  }

  @Test
  void aResolversExceptionReachesTheApplicationAndNotTheModel() {
    RuntimeException failure = new IllegalStateException("db.example.com refused the password");
    try (SandboxTools failing =
        SandboxTools.builder(
                sandboxes,
                conversation -> {
                  throw failure;
                })
            .build()) {
      ChatClient.ChatClientRequestSpec request =
          chat.prompt("Add")
              .tools(SandboxToolCallbacks.from(failing))
              .toolContext(SandboxToolCallbacks.context(Conversation.of("failing")));

      assertThatThrownBy(() -> request.call().content()).isSameAs(failure);
    }
    assertThat(resultsSent()).isEmpty();
  }

  @Test
  void aRequestsOwnCallbacksTellTheModelWhatItsSandboxMayReachNow() {
    Conversation conversation = Conversation.of("described");
    String question = "Add";
    tools.session(conversation).setAllowlist(List.of("packages.example.com"));

    String answer =
        chat.prompt(question)
            .tools(SandboxToolCallbacks.from(tools, conversation))
            .toolContext(SandboxToolCallbacks.context(conversation))
            .call()
            .content();

    assertThat(answer).isEqualTo("Two.");
    assertThat(requests().get(0).get("tools").toString()).contains("Allowed: packages.example.com");
    assertThat(resultsSent()).containsExactly("2");
  }

  @Test
  void aStreamedRequestRunsInItsConversationsSandbox() {
    List<String> answer =
        chat
            .prompt("Add")
            .tools(SandboxToolCallbacks.from(tools))
            .toolContext(SandboxToolCallbacks.context(Conversation.of("streamed")))
            .stream()
            .content()
            .collectList()
            .block();

    assertThat(answer).containsExactly("Two.");
    assertThat(resultsSent()).containsExactly("2");
    assertThat(sandboxes.list(Selector.label("conversation", "streamed"))).hasSize(1);
  }

  @ParameterizedTest
  @ValueSource(booleans = {false, true})
  void withTheAdvisorsTheModelSeesAPicture(boolean streamed) {
    String gif = "R0lGODlhAQABAAAAACwAAAAAAQABAAACAkQBADs=";
    Conversation conversation = Conversation.of("looking");
    tools.session(conversation).files().write("dot.gif", Base64.getDecoder().decode(gif));
    model
        .onSteps(
            "Look",
            List.of(new ScriptedModel.Step("read_file", Map.of("path", "dot.gif"), "")),
            "Blind.")
        .onImage("A dot.");
    ChatClient.Builder builder = application.getBean(ChatClient.Builder.class);

    builder
        .defaultTools(SandboxToolCallbacks.from(tools))
        .defaultAdvisors(SandboxImages.advisors());

    ChatClient.ChatClientRequestSpec request =
        builder.build().prompt("Look").toolContext(SandboxToolCallbacks.context(conversation));
    assertThat(streamed ? request.stream().content().blockLast() : request.call().content())
        .isEqualTo("A dot.");
    JsonNode messages = requests().get(1).get("messages");
    assertThat(messages.findValuesAsString("role"))
        .containsExactly("user", "assistant", "tool", "user");
    assertThat(messages.get(3).toString()).containsOnlyOnce("data:image/gif;base64," + gif);
  }

  @Test
  void malformedArgumentsGoBackToTheModel() {
    model.onArguments("Try", "{\"code\": \"print(", "Sorry.");

    assertThat(Analyst.ask(application.getBean(ChatClient.class), Conversation.of("clumsy"), "Try"))
        .isEqualTo("Sorry.");
    assertThat(resultsSent()).singleElement().asString().contains("not one valid JSON object");
    assertThat(sandboxes.list(Selector.all())).isEmpty();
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

  private List<JsonNode> requests() {
    return model.requests().stream().skip(earlierRequests).map(JSON::readTree).toList();
  }

  private List<String> resultsSent() {
    return requests().stream()
        .map(body -> body.get("messages").get(body.get("messages").size() - 1))
        .filter(last -> last.get("role").asString().equals("tool"))
        .map(last -> JSON.readValue(last.get("content").asString(), String.class))
        .toList();
  }
}
