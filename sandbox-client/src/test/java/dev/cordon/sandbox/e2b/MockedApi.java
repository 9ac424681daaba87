package dev.cordon.sandbox.e2b;

import static com.github.tomakehurst.wiremock.client.WireMock.delete;
import static com.github.tomakehurst.wiremock.client.WireMock.get;
import static com.github.tomakehurst.wiremock.client.WireMock.ok;
import static com.github.tomakehurst.wiremock.client.WireMock.post;
import static com.github.tomakehurst.wiremock.client.WireMock.status;
import static com.github.tomakehurst.wiremock.client.WireMock.urlPathEqualTo;

import com.github.tomakehurst.wiremock.stubbing.Scenario;
import dev.cordon.sandbox.Secret;
import dev.cordon.sandbox.client.MockedProvider;
import dev.cordon.sandbox.core.spi.Driver;
import dev.cordon.sandbox.core.spi.Machine;
import java.io.ByteArrayOutputStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.BeforeEach;

/** A healthy deployment in WireMock, of which each test breaks one part. */
abstract class MockedApi extends MockedProvider {
  static final String CREATE = "/v2/sandboxes";
  static final String BOX = "/sandboxes/ibox";
  static final String TIMEOUT = BOX + "/timeout";
  static final String START = "/process.Process/Start";
  static final String INPUT = "/process.Process/SendInput";
  static final String CREATED =
      "{'sandboxID':'ibox','envdAccessToken':'" + TOKEN + "','domain':null}";

  @BeforeEach
  final void stubAHealthyDeployment() {
    stub(post(CREATE), json(201, CREATED));
    stub(get(urlPathEqualTo(CREATE)), json(200, "[]"));
    describeAs("'diskSizeMB':1000");
    stub(delete(BOX).inScenario("box").willSetStateTo("gone"), status(204));
    stub(get(BOX).inScenario("box").whenScenarioStateIs("gone"), error(404, "no such sandbox"));
    stub(post(TIMEOUT), status(204));
    stub(post(INPUT), json(200, "{}"));
    stream(Wire.started(7));
  }

  @Override
  protected void forgetTheSandbox() {
    stub(delete(BOX), status(204));
    stub(get(BOX), error(404, "no such sandbox"));
  }

  static void describeAs(String members) {
    stub(
        get(BOX).inScenario("box").whenScenarioStateIs(Scenario.STARTED),
        json(200, CREATED.replace("}", ",'cpuCount':2,'memoryMB':512," + members + "}")));
  }

  static void stream(byte[]... envelopes) {
    ByteArrayOutputStream body = new ByteArrayOutputStream();
    Stream.of(envelopes).forEach(body::writeBytes);
    stub(
        post(START),
        ok().withHeader("Content-Type", Wire.STREAM_TYPE).withBody(body.toByteArray()));
  }

  static E2b.Builder backend() {
    return E2b.builder().url(url()).apiKey(Secret.of(KEY)).startsPerSecond(100);
  }

  Driver driver(E2b.Builder backend) {
    return driver(backend.build());
  }

  /** Loads the classes of both sides, which a short timeout would otherwise have to cover. */
  void warmUp() {
    boot();
    SERVER.resetRequests();
  }

  Machine boot() {
    return boot(driver(backend()));
  }
}
