package dev.cordon.examples.scripted;

import static com.github.tomakehurst.wiremock.client.WireMock.containing;
import static com.github.tomakehurst.wiremock.client.WireMock.equalTo;
import static com.github.tomakehurst.wiremock.client.WireMock.matchingJsonPath;
import static com.github.tomakehurst.wiremock.client.WireMock.okForContentType;
import static com.github.tomakehurst.wiremock.client.WireMock.okJson;
import static com.github.tomakehurst.wiremock.client.WireMock.post;
import static com.github.tomakehurst.wiremock.core.WireMockConfiguration.options;

import com.github.tomakehurst.wiremock.WireMockServer;
import com.github.tomakehurst.wiremock.client.MappingBuilder;
import com.github.tomakehurst.wiremock.common.Json;
import com.github.tomakehurst.wiremock.matching.StringValuePattern;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;

/** Stands in for a model: it speaks the OpenAI protocol on loopback, and replies from a script. */
public final class ScriptedModel implements AutoCloseable {
  // WireMock resets a streamed request body when the JDK's client upgrades to plain HTTP/2.
  private final WireMockServer server =
      new WireMockServer(options().bindAddress("127.0.0.1").dynamicPort().http2PlainDisabled(true));

  public ScriptedModel() {
    server.start();
  }

  public String url() {
    return "http://127.0.0.1:" + server.port() + "/v1";
  }

  /** Meets the question by running the code, and the result with the answer. */
  public ScriptedModel on(String question, String code, String answer) {
    return onArguments(question, Json.write(Map.of("code", code)), answer);
  }

  public ScriptedModel onArguments(String question, String arguments, String answer) {
    String id = call(List.of(last("content", equalTo(question))), "run_code", arguments);
    return answer(List.of(last("tool_call_id", equalTo(id))), answer);
  }

  /** One call of a tool, and text that its result must have for the script to go on. */
  public record Step(String tool, Map<String, ?> arguments, String expected) {}

  /** Meets the question with each step in turn, and the last result with the answer. */
  public ScriptedModel onSteps(String question, List<Step> steps, String answer) {
    List<StringValuePattern> cues = List.of(last("content", equalTo(question)));
    for (Step step : steps) {
      String id = call(cues, step.tool(), Json.write(step.arguments()));
      StringValuePattern image = last("content[1].type", equalTo("image_url"));
      cues = List.of(result(-1, id, step).or(result(-2, id, step).and(image)));
    }
    return answer(cues, answer);
  }

  /** Meets a message that has an image after its text with the answer. */
  public ScriptedModel onImage(String answer) {
    return answer(List.of(last("content[1].type", equalTo("image_url"))), answer);
  }

  /** A result is the last message, unless its images follow it in one of their own. */
  private static StringValuePattern result(int place, String id, Step step) {
    String message = "$.messages[" + place + "].";
    return matchingJsonPath(message + "tool_call_id", equalTo(id))
        .and(matchingJsonPath(message + "content", containing(step.expected())));
  }

  private static StringValuePattern last(String field, StringValuePattern value) {
    return matchingJsonPath("$.messages[-1]." + field, value);
  }

  private String call(List<StringValuePattern> cues, String tool, String arguments) {
    String id = "call_" + server.getStubMappings().size();
    Map<String, ?> function = Map.of("name", tool, "arguments", arguments);
    Map<String, ?> call = Map.of("index", 0, "id", id, "type", "function", "function", function);
    reply(cues, Map.of("role", "assistant", "tool_calls", List.of(call)), "tool_calls");
    return id;
  }

  private ScriptedModel answer(List<StringValuePattern> cues, String answer) {
    reply(cues, Map.of("role", "assistant", "content", answer), "stop");
    return this;
  }

  private void reply(List<StringValuePattern> cues, Map<String, ?> message, String finish) {
    for (boolean stream : List.of(false, true)) {
      Map<String, ?> choice =
          Map.of("index", 0, stream ? "delta" : "message", message, "finish_reason", finish);
      String body =
          Json.write(
                  Map.of(
                      "id", "reply", "created", 0, "model", "scripted", "choices", List.of(choice)))
              .replaceAll("\\R", "");
      MappingBuilder request = post("/v1/chat/completions");
      cues.forEach(request::withRequestBody);
      server.stubFor(
          request
              .withRequestBody(
                  stream
                      ? matchingJsonPath("$[?(@.stream == true)]")
                      : matchingJsonPath("$[?(@.stream != true)]"))
              .willReturn(
                  stream
                      ? okForContentType(
                          "text/event-stream", "data: " + body + "\n\ndata: [DONE]\n\n")
                      : okJson(body)));
    }
  }

  /** Returns the body of each request, oldest first. */
  public List<String> requests() {
    List<String> bodies = new ArrayList<>();
    server
        .getAllServeEvents()
        .forEach(event -> bodies.add(0, event.getRequest().getBodyAsString()));
    return bodies;
  }

  @Override
  public void close() {
    server.stop();
  }
}
