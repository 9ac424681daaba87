package dev.cordon.sandbox.daytona;

import static com.github.tomakehurst.wiremock.client.WireMock.delete;
import static com.github.tomakehurst.wiremock.client.WireMock.get;
import static com.github.tomakehurst.wiremock.client.WireMock.post;
import static com.github.tomakehurst.wiremock.client.WireMock.status;
import static com.github.tomakehurst.wiremock.client.WireMock.urlPathEqualTo;
import static com.github.tomakehurst.wiremock.client.WireMock.urlPathMatching;

import com.github.tomakehurst.wiremock.client.ResponseDefinitionBuilder;
import com.github.tomakehurst.wiremock.stubbing.Scenario;
import dev.cordon.sandbox.Secret;
import dev.cordon.sandbox.client.MockedProvider;
import dev.cordon.sandbox.core.spi.Driver;
import dev.cordon.sandbox.core.spi.Machine;
import java.io.IOException;
import java.net.URI;
import java.util.List;
import java.util.Map;
import java.util.Queue;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.concurrent.CopyOnWriteArrayList;
import mockwebserver3.MockResponse;
import mockwebserver3.MockWebServer;
import mockwebserver3.RecordedRequest;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;

/** A healthy deployment in WireMock, with a scripted toolbox. Each test breaks one part. */
abstract class MockedDaytona extends MockedProvider {
  static final String CREATE = "/api/sandbox";
  static final String BOX = CREATE + "/box";
  static final String GONE = "Sandbox with ID or name box not found";

  final ScriptedTerminal terminal = new ScriptedTerminal();
  final List<RecordedRequest> toolboxRequests = new CopyOnWriteArrayList<>();

  /** What the toolbox answers first, before it behaves. */
  final Queue<MockResponse> toolboxReplies = new ConcurrentLinkedQueue<>();

  MockWebServer toolbox;

  @BeforeEach
  final void stubAHealthyDeployment() throws IOException {
    toolbox = Servers.start(this::answer);
    describeAs("");
    stub(get(urlPathEqualTo(CREATE)), json(200, "{'items':[],'nextCursor':null}"));
    stub(delete(BOX).inScenario("box").willSetStateTo("gone"), json(200, "{}"));
    stub(get(BOX).inScenario("box").whenScenarioStateIs("gone"), error(404, GONE));
    stub(post(urlPathMatching(BOX + "/(ttl/\\d+|last-activity)")), status(201));
  }

  MockResponse answer(RecordedRequest request) {
    toolboxRequests.add(request);
    MockResponse scripted = toolboxReplies.poll();
    if (scripted != null) {
      return scripted;
    }
    return request.getMethod().equals("POST") ? Servers.reply(201, "{}") : upgrade().build();
  }

  MockResponse.Builder upgrade() {
    return new MockResponse.Builder().webSocketUpgrade(terminal);
  }

  @AfterEach
  final void stopTheToolbox() {
    if (terminal.socket != null) {
      terminal.socket.close(1000, null);
    }
    toolbox.close();
  }

  @Override
  protected void forgetTheSandbox() {
    stub(delete(BOX), error(404, GONE));
    stub(get(BOX), error(404, GONE));
  }

  /** Returns a healthy sandbox, but for these members, each with a comma before it. */
  ResponseDefinitionBuilder sandbox(String members) {
    return json(
        200,
        "{'id':'box','state':'started','public':false,'networkBlockAll':true,'cpu':1,'memory':1,"
            + "'disk':3,'autoStopInterval':10,'autoDeleteInterval':0,'sandboxClass':'container',"
            + "'autoDestroyAt':'2200-01-01T00:00:00.000Z','toolboxProxyUrl':'%s'%s}"
                .formatted(Servers.url(toolbox, "/toolbox"), members));
  }

  void describeAs(String members) {
    stub(post(CREATE), sandbox(members));
    stub(get(BOX).inScenario("box").whenScenarioStateIs(Scenario.STARTED), sandbox(members));
  }

  static Daytona.Builder backend() {
    return new Daytona.Builder(Map.of())
        .url(URI.create(url() + "/api"))
        .apiKey(Secret.of(KEY))
        .startsPerSecond(100);
  }

  Driver driver(Daytona.Builder backend) {
    return driver(backend.build());
  }

  Machine boot() {
    return boot(driver(backend()));
  }
}
