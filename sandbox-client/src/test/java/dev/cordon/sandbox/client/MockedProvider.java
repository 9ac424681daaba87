package dev.cordon.sandbox.client;

import static com.github.tomakehurst.wiremock.client.WireMock.status;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.catchThrowableOfType;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import com.github.tomakehurst.wiremock.WireMockServer;
import com.github.tomakehurst.wiremock.client.MappingBuilder;
import com.github.tomakehurst.wiremock.client.ResponseDefinitionBuilder;
import com.github.tomakehurst.wiremock.core.WireMockConfiguration;
import com.github.tomakehurst.wiremock.stubbing.Scenario;
import com.github.tomakehurst.wiremock.stubbing.ServeEvent;
import com.github.tomakehurst.wiremock.verification.LoggedRequest;
import dev.cordon.sandbox.Identity;
import dev.cordon.sandbox.Limit;
import dev.cordon.sandbox.Limits;
import dev.cordon.sandbox.SandboxException;
import dev.cordon.sandbox.SandboxSpec;
import dev.cordon.sandbox.core.Backend;
import dev.cordon.sandbox.core.spi.Boot;
import dev.cordon.sandbox.core.spi.Driver;
import dev.cordon.sandbox.core.spi.Machine;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.io.PrintStream;
import java.io.PrintWriter;
import java.io.StringWriter;
import java.net.URI;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.UUID;
import java.util.concurrent.CopyOnWriteArrayList;
import org.assertj.core.api.ThrowableAssert.ThrowingCallable;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.BeforeEach;

/** A provider's API in WireMock, and drivers that are checked for telling its secrets. */
public abstract class MockedProvider {
  public static final String KEY = "key_c0ffee0123456789";
  protected static final String TOKEN = "envd-token-0123456789";
  protected static final String SESSION = "sbx-0123";
  protected static final Identity IDENTITY = identity("tenant-a");
  protected static final WireMockServer SERVER =
      new WireMockServer(
          WireMockConfiguration.options()
              .bindAddress("127.0.0.1")
              .dynamicPort()
              .containerThreads(50));

  protected final List<String> losses = new CopyOnWriteArrayList<>();
  protected volatile boolean abandoned;

  private final List<Driver> drivers = new ArrayList<>();
  private final List<Machine> machines = new ArrayList<>();
  private final ByteArrayOutputStream log = new ByteArrayOutputStream();
  private PrintStream stderr;

  @BeforeAll
  static void listen() {
    if (!SERVER.isRunning()) {
      SERVER.start();
    }
  }

  @BeforeEach
  final void startAfresh() {
    stderr = System.err;
    System.setErr(new PrintStream(log, true, UTF_8));
    SERVER.resetAll();
  }

  @AfterEach
  final void noSecretWasLogged() {
    try {
      forgetTheSandbox();
      machines.forEach(Machine::destroy);
      drivers.forEach(Driver::close);
    } finally {
      System.setErr(stderr);
    }
    assertThat(log.toString(UTF_8)).doesNotContain(KEY, TOKEN);
  }

  protected static Identity identity(String tenant) {
    return SandboxSpec.builder().agent("analyst").tenant(tenant).build().identity();
  }

  protected static void stub(MappingBuilder request, ResponseDefinitionBuilder response) {
    SERVER.stubFor(request.willReturn(response));
  }

  /** Answers the first such request this way, and later ones as before. */
  protected static void once(MappingBuilder request, ResponseDefinitionBuilder response) {
    stub(
        request
            .inScenario(UUID.randomUUID().toString())
            .whenScenarioStateIs(Scenario.STARTED)
            .willSetStateTo("used"),
        response);
  }

  protected static ResponseDefinitionBuilder json(int status, String body) {
    return status(status)
        .withHeader("Content-Type", "application/json")
        .withBody(body.replace('\'', '"'));
  }

  protected static ResponseDefinitionBuilder error(int status, String message) {
    return json(status, "{'code':" + status + ",'message':'" + message + "'}");
  }

  protected static JsonNode tree(String json) throws IOException {
    return new ObjectMapper().readTree(json.replace('\'', '"'));
  }

  /** Returns the requests with that method and path, oldest first. */
  protected static List<LoggedRequest> sent(String method, String path) {
    return everyRequest().stream()
        .filter(
            r -> r.getMethod().getName().equals(method) && r.getUrl().split("\\?")[0].equals(path))
        .toList();
  }

  protected static List<LoggedRequest> everyRequest() {
    List<LoggedRequest> all =
        new ArrayList<>(SERVER.getAllServeEvents().stream().map(ServeEvent::getRequest).toList());
    Collections.reverse(all);
    return all;
  }

  protected static URI url() {
    return URI.create("http://127.0.0.1:" + SERVER.port());
  }

  /** Has the API say that the sandbox is gone, so that teardown is quick. */
  protected abstract void forgetTheSandbox();

  protected Driver driver(Backend backend) {
    Driver driver = backend.newDriver();
    drivers.add(driver);
    return driver;
  }

  protected Machine boot(Driver driver) {
    return boot(driver, Limits.builder());
  }

  protected Machine boot(Driver driver, Limits.Builder limits) {
    Limits given = limits.build();
    // Unless a test says otherwise, it is short enough that no renewal runs in the background.
    Limits asked =
        given.isSet(Limit.LIFETIME) ? given : limits.lifetime(Duration.ofMinutes(4)).build();
    Machine machine =
        driver.boot(
            new Boot(
                SESSION,
                SandboxSpec.builder().agent("analyst").tenant("tenant-a").limits(asked).build(),
                () -> abandoned,
                losses::add,
                time -> {}));
    machines.add(machine);
    return machine;
  }

  /** Returns the message of the refusal, having checked its code and that it tells no secret. */
  public static String refused(SandboxException.Code code, ThrowingCallable call) {
    SandboxException refusal = catchThrowableOfType(SandboxException.class, call);
    assertThat(refusal).as("a refusal with " + code).isNotNull();
    assertThat(refusal.code()).as(refusal.getMessage()).isEqualTo(code);
    StringWriter trace = new StringWriter();
    refusal.printStackTrace(new PrintWriter(trace));
    assertThat(trace.toString()).doesNotContain(KEY, TOKEN);
    return refusal.getMessage();
  }
}
