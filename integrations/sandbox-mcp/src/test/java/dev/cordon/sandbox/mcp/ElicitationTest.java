package dev.cordon.sandbox.mcp;

import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import dev.cordon.sandbox.AuditEvent;
import dev.cordon.sandbox.SandboxSpec;
import dev.cordon.sandbox.testkit.FakeSandboxes;
import dev.cordon.sandbox.testkit.Script;
import dev.cordon.sandbox.tools.Conversation;
import dev.cordon.sandbox.tools.SandboxTools;
import java.io.IOException;
import java.time.Duration;
import java.util.HashMap;
import java.util.Map;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

class ElicitationTest {
  private static final Map<String, Object> CALL =
      Map.of("name", "run_command", "arguments", Map.of("command", "fetch"));

  private final FakeSandboxes sandboxes = FakeSandboxes.create();
  private final McpApprover approver = McpApprover.create();
  private final SandboxTools tools =
      SandboxTools.builder(sandboxes, SandboxSpec.builder().agent("a").approver(approver).build())
          .build();
  private final Script script = sandboxes.onCommand("fetch").ignoreDenials();
  private WireClient client;

  @AfterEach
  void close() throws Exception {
    client.hangUp();
    tools.close();
  }

  private JsonNode start(String revision, Map<String, ?> capabilities) throws IOException {
    script.request("http://a.test/(x)").stdout("done");
    client = new WireClient(tools, Conversation.of("c"), revision, capabilities, approver);
    client.request("tools/call", CALL);
    return client.next();
  }

  private JsonNode answer(JsonNode question, Object result) throws IOException {
    if (question.has("method")) {
      Object reply = Map.of("jsonrpc", "2.0", "id", question.get("id"), "result", result);
      client.send(new ObjectMapper().writeValueAsString(reply));
    } else {
      Map<String, Object> again = new HashMap<>(CALL);
      again.put("requestState", question.at("/result/requestState").asText());
      again.put("inputResponses", Map.of("approval", result));
      client.request("tools/call", again);
    }
    return client.next();
  }

  private static Object accept(String word) {
    return Map.of("action", "accept", "content", Map.of("answer", word));
  }

  private static String text(JsonNode reply) {
    return reply.at("/result/content/0/text").asText();
  }

  @ParameterizedTest
  @CsvSource({
    "2025-06-18, accept, once, once",
    "2025-11-25, accept, session, session",
    "2025-11-25, accept, deny, denied",
    "2025-11-25, accept, yes, unanswered",
    "2025-11-25, decline, session, denied",
    "2025-11-25, cancel, session, unanswered",
    "2026-07-28, accept, once, once",
    "2026-07-28, accept, session, session",
    "2026-07-28, accept, yes, unanswered",
    "2026-07-28, decline, session, denied",
    "2026-07-28, nonsense, session, unanswered"
  })
  void theUsersAnswerDecidesAndTheCommandRunsOnce(
      String revision, String action, String word, String recorded) throws IOException {
    JsonNode question = start(revision, Map.of("elicitation", Map.of()));
    assertThat(question.findValue("message").asText())
        .contains("\n    GET http://a.test:80/%28x%29\n", "GET,HEAD http://a.test");
    JsonNode reply = answer(question, Map.of("action", action, "content", Map.of("answer", word)));
    assertThat(text(reply)).startsWith("done");
    assertThat(text(reply).contains("[denied]")).isEqualTo(!recorded.matches("once|session"));
    assertThat(sandboxes.events(AuditEvent.Type.APPROVAL).get(0).details())
        .containsEntry("answer", recorded);
    assertThat(sandboxes.calls()).hasSize(1);
  }

  @ParameterizedTest
  @CsvSource({"2024-11-05,false", "2025-11-25,true", "2026-07-28,false", "2026-07-28,true"})
  void aClientWithoutFormsMeansADenialThatSaysSo(String revision, boolean urls) throws IOException {
    assertThat(
            text(start(revision, urls ? Map.of("elicitation", Map.of("url", Map.of())) : Map.of())))
        .contains("does not support elicitation");
    client.request("tools/list", Map.of());
    assertThat(client.next().at("/result/tools/0/description").asText())
        .contains("may be held for approval")
        .doesNotContain("no network");
  }

  @ParameterizedTest
  @ValueSource(strings = {"2025-11-25", "2026-07-28"})
  void aQuestionThatLapsesIsWithdrawnOrItsAnswerIgnored(String revision) throws IOException {
    JsonNode question = start(revision, Map.of("elicitation", Map.of()));
    sandboxes.clock().advance(Duration.ofSeconds(45));
    JsonNode reply = question.has("method") ? client.next() : answer(question, accept("session"));
    if (question.has("method")) {
      assertThat(reply.at("/params/requestId")).isEqualTo(question.get("id"));
      reply = client.next();
    }
    assertThat(text(reply)).contains("nobody answered within 45s");
    assertThat(sandboxes.sessions().get(0).allowlist()).isEmpty();
  }

  @Test
  void oneCallAsksNoMoreThanAClientWillFollowAndAnAnswerCountsOnce() throws IOException {
    for (int i = 0; i < 8; i++) {
      script.request("http://a.test/");
    }
    JsonNode first = start(WireClient.MODERN, Map.of("elicitation", Map.of()));
    JsonNode reply = answer(first, accept("once"));
    assertThat(text(answer(first, accept("session")))).contains("continued already");
    for (int i = 1; i < 8; i++) {
      reply = answer(reply, accept("once"));
    }
    assertThat(text(reply)).contains("can ask only 8 questions");
  }
}
