package dev.cordon.sandbox.mcp;

import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import com.fasterxml.jackson.databind.JsonNode;
import dev.cordon.sandbox.SandboxSpec;
import dev.cordon.sandbox.Selector;
import dev.cordon.sandbox.conformance.internal.Availability;
import dev.cordon.sandbox.core.Sandboxes;
import dev.cordon.sandbox.gvisor.Gvisor;
import dev.cordon.sandbox.tools.Conversation;
import dev.cordon.sandbox.tools.SandboxTools;
import java.util.ArrayList;
import java.util.Base64;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.Parameter;
import org.junit.jupiter.params.ParameterizedClass;
import org.junit.jupiter.params.provider.ValueSource;

@Tag("gvisor")
@ParameterizedClass
@ValueSource(strings = {"2025-11-25", WireClient.MODERN})
class SandboxMcpServerTest {
  private static final Conversation CONVERSATION = Conversation.of("desktop");

  private final Sandboxes sandboxes = Sandboxes.builder(Gvisor.local()).build();
  private final SandboxTools tools =
      SandboxTools.builder(
              sandboxes, SandboxSpec.builder().agent("test").allow("packages.example.com").build())
          .build();
  @Parameter private String revision;
  private WireClient client;

  @BeforeAll
  static void needsGvisor() {
    Availability.require(Sandboxes.builder(Gvisor.local()).build());
  }

  @BeforeEach
  void connect() throws Exception {
    client = new WireClient(tools, CONVERSATION, revision);
  }

  @AfterEach
  void hangUp() throws Exception {
    try (sandboxes) {
      client.hangUp();
    }
  }

  private static String text(JsonNode result) {
    return result.at("/content/0/text").asText();
  }

  /** Sends a request that needs no sandbox. The modern revision has no ping. */
  private int probe() throws Exception {
    return client.request(
        revision.equals(WireClient.MODERN) ? "server/discover" : "ping", Map.of());
  }

  private int startACommandThatNeverEnds() throws Exception {
    int id = client.start("run_command", Map.of("command", "echo $$ >p; mv p pid; exec sleep 999"));
    await().forever().until(() -> tools.session(CONVERSATION).files().exists("pid"));
    return id;
  }

  @Test
  void listsTheToolsAndWhatTheyMayReachWithoutOpeningASandbox() throws Exception {
    client.request("tools/list", Map.of());
    JsonNode listed = client.next().at("/result/tools");

    assertThat(listed.findValuesAsText("name"))
        .containsExactly("run_code", "run_command", "read_file", "write_file", "list_files");
    assertThat(listed.at("/0/description").asText()).contains("packages.example.com");
    assertThat(listed.at("/0/inputSchema/properties").fieldNames())
        .toIterable()
        .containsExactly("code", "language", "timeout_seconds");
    assertThat(listed.at("/1/inputSchema/required")).hasToString("[\"command\"]");
    assertThat(sandboxes.list(Selector.all())).isEmpty();
  }

  @Test
  void aPictureComesAfterTheTextWithItsOwnType() throws Exception {
    String gif = "R0lGODlhAQABAAAAACwAAAAAAQABAAACAkQBADs=";
    tools.session(CONVERSATION).files().write("dot.gif", Base64.getDecoder().decode(gif));
    JsonNode image = client.call("read_file", Map.of("path", "dot.gif")).at("/content/1");

    assertThat(image.path("mimeType").asText()).isEqualTo("image/gif");
    assertThat(image.path("data").asText()).isEqualTo(gif);
  }

  @Test
  void onlyFailuresSetIsError() throws Exception {
    JsonNode fine = client.call("run_code", Map.of("code", "6 * 7", "timeout_seconds", "50"));
    assertThat(text(fine)).contains("42");
    assertThat(fine.path("isError").asBoolean(true)).isFalse();

    List<JsonNode> failures =
        List.of(
            client.call("run_code", Map.of("code", "1 / 0")),
            client.call("run_code", Map.of()),
            client.call("run_command", Map.of("command", "curl -s https://elsewhere.test")));
    assertThat(failures).allMatch(result -> result.path("isError").asBoolean());
    assertThat(text(failures.get(0))).contains("ZeroDivisionError");
    assertThat(text(failures.get(1))).contains("code is missing");
    assertThat(text(failures.get(2))).contains("[denied]", "elsewhere.test");
  }

  @Test
  void aSandboxThatCannotOpenIsAnErrorResult() throws Exception {
    sandboxes.halt(Selector.all());
    client.request("tools/call", Map.of("name", "list_files"));
    JsonNode result = client.next().path("result");

    assertThat(result.path("isError").asBoolean()).isTrue();
    assertThat(text(result)).startsWith("Error: ");
  }

  @Test
  void aLineThatIsNoMessageGetsAnErrorAndTheNextIsServed() throws Exception {
    for (String line : List.of("{broken", "{}", "null", "[]")) {
      client.send(line);
      assertThat(client.next().at("/error/code").asInt()).as(line).isEqualTo(-32700);
    }
    int ping = probe();
    assertThat(client.next().path("id").asInt()).isEqualTo(ping);
  }

  @Test
  void overlappingCallsStallNoOtherRequestAndLoseNoReply() throws Exception {
    List<Integer> sent = new ArrayList<>();
    for (int call = 0; call < 8; call++) {
      sent.add(
          client.start("run_command", Map.of("command", "until [ -e go ]; do sleep .1; done")));
    }
    int ping = probe();
    assertThat(client.next().path("id").asInt()).isEqualTo(ping);

    sent.add(client.start("write_file", Map.of("path", "go", "content", "")));
    // More than both pipes hold, and none of it is read until all is written.
    for (int more = 0; more < 4000; more++) {
      sent.add(probe());
    }
    List<Integer> answered = new ArrayList<>();
    while (answered.size() < sent.size()) {
      JsonNode reply = client.next();
      assertThat(reply.has("result") && !reply.at("/result/isError").asBoolean())
          .as("%s", reply)
          .isTrue();
      answered.add(reply.path("id").asInt());
    }
    assertThat(answered.stream().sorted().toList()).isEqualTo(sent);
  }

  @Test
  void aLongCallReportsRisingProgressOnlyIfItHasAToken() throws Exception {
    Map<String, ?> wait = Map.of("command", "until [ -e go ]; do sleep .1; done");
    int silent = client.start("run_command", wait);
    client.meta("progressToken", "slow");
    int slow = client.start("run_command", wait);

    JsonNode first = client.next();
    JsonNode second = client.next();
    for (JsonNode report : List.of(first, second)) {
      assertThat(report.path("method").asText()).isEqualTo("notifications/progress");
      assertThat(report.at("/params/progressToken").asText()).isEqualTo("slow");
    }
    assertThat(second.at("/params/progress").asDouble())
        .isGreaterThan(first.at("/params/progress").asDouble());

    tools.session(CONVERSATION).files().write("go", "");
    List<Integer> answered = new ArrayList<>();
    while (answered.size() < 2) {
      JsonNode message = client.next();
      if (message.has("id")) {
        answered.add(message.path("id").asInt());
      }
    }
    assertThat(answered).containsExactlyInAnyOrder(silent, slow);

    // A later call's first report takes a whole period, in which the finished one must be silent.
    client.meta("progressToken", 7);
    client.start("run_command", Map.of("command", "sleep 999"));
    assertThat(client.next().at("/params/progressToken")).hasToString("7");
  }

  @Test
  void aCancelledCallIsStoppedAndNotAnswered() throws Exception {
    client.announce("notifications/cancelled", Map.of("requestId", startACommandThatNeverEnds()));

    JsonNode result =
        client.call(
            "run_command",
            Map.of(
                "command", "while kill -0 $(cat pid); do sleep .05; done; cat pid && echo gone"));
    assertThat(text(result)).contains("gone");
  }

  @Test
  void theEndOfInputAnswersWhatIsRunningAndTearsTheSandboxDown() throws Exception {
    int id = startACommandThatNeverEnds();

    client.hangUp();

    assertThat(sandboxes.list(Selector.all())).isEmpty();
    JsonNode reply = client.next();
    assertThat(reply.path("id").asInt()).isEqualTo(id);
    assertThat(reply.at("/result/isError").asBoolean()).isTrue();
  }
}
