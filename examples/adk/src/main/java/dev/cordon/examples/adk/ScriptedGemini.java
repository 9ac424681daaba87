package dev.cordon.examples.adk;

import static com.github.tomakehurst.wiremock.client.WireMock.containing;
import static com.github.tomakehurst.wiremock.client.WireMock.matchingJsonPath;
import static com.github.tomakehurst.wiremock.client.WireMock.okJson;
import static com.github.tomakehurst.wiremock.client.WireMock.post;
import static com.github.tomakehurst.wiremock.client.WireMock.postRequestedFor;
import static com.github.tomakehurst.wiremock.client.WireMock.urlPathEqualTo;
import static com.github.tomakehurst.wiremock.core.WireMockConfiguration.options;

import com.github.tomakehurst.wiremock.WireMockServer;
import com.github.tomakehurst.wiremock.verification.LoggedRequest;
import com.google.genai.types.Candidate;
import com.google.genai.types.Content;
import com.google.genai.types.GenerateContentResponse;
import com.google.genai.types.Part;
import java.util.List;

/** A server on loopback that speaks Gemini's protocol, and answers from a script. */
final class ScriptedGemini implements AutoCloseable {
  private static final String PATH = "/v1beta/models/scripted:generateContent";

  private final WireMockServer server =
      new WireMockServer(options().bindAddress("127.0.0.1").dynamicPort());

  ScriptedGemini() {
    server.start();
  }

  static ScriptedGemini analyst() {
    return new ScriptedGemini()
        .on(
            "Which region sold most?",
            """
            ```python
            import pandas as pd
            totals = pd.read_csv("sales.csv").groupby("region")["revenue"].sum()
            print(totals.idxmax(), totals.max())
            ```\
            """)
        .on("west 59600", "The west sold most: 59,600.")
        .on(
            "Draw the totals.",
            """
            ```python
            import matplotlib.pyplot as plt
            totals.plot.bar(title="Revenue by region", rot=0)
            plt.show()
            ```\
            """)
        .on("Saved artifacts", "Here is the chart.");
  }

  /** Gives this reply whenever the newest message begins with a part that holds the cue. */
  ScriptedGemini on(String cue, String reply) {
    return on(cue, Part.fromText(reply));
  }

  ScriptedGemini on(String cue, Part reply) {
    Content content = Content.builder().role("model").parts(reply).build();
    Candidate candidate = Candidate.builder().content(content).finishReason("STOP").build();
    server.stubFor(
        post(urlPathEqualTo(PATH))
            .withRequestBody(matchingJsonPath("$.contents[-1].parts[0].text", containing(cue)))
            .willReturn(
                okJson(GenerateContentResponse.builder().candidates(candidate).build().toJson())));
    return this;
  }

  String url() {
    return "http://127.0.0.1:" + server.port();
  }

  /** Returns the body of each request so far, oldest first. */
  List<String> requests() {
    return server.findAll(postRequestedFor(urlPathEqualTo(PATH))).stream()
        .map(LoggedRequest::getBodyAsString)
        .toList();
  }

  @Override
  public void close() {
    server.stop();
  }
}
