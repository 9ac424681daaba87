package dev.cordon.examples.replicas;

import static java.util.concurrent.TimeUnit.SECONDS;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.cordon.examples.scripted.ScriptedModel;
import dev.cordon.sandbox.conformance.internal.Availability;
import dev.cordon.sandbox.conformance.internal.PostgresServer;
import dev.cordon.sandbox.conformance.internal.S3Server;
import dev.cordon.sandbox.conformance.internal.SocketCanary;
import dev.cordon.sandbox.core.Sandboxes;
import dev.cordon.sandbox.gvisor.Gvisor;
import java.io.IOException;
import java.net.http.HttpResponse;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Base64;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.LinkedBlockingQueue;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.api.io.TempDir;
import software.amazon.awssdk.auth.credentials.AwsBasicCredentials;
import software.amazon.awssdk.awscore.defaultsmode.DefaultsMode;
import software.amazon.awssdk.regions.Region;
import software.amazon.awssdk.services.s3.S3Client;
import tools.jackson.databind.JsonNode;
import tools.jackson.databind.json.JsonMapper;

/** Each turn adds its name to a file and prints that, so the model reads which turns were kept. */
@Tag("gvisor")
@Tag("postgres")
@Tag("s3")
class TwoReplicasTest {
  private static final JsonMapper JSON = new JsonMapper();
  private static final String TRACE = "4bf92f3577b34da6a3ce929d0e0e4736";
  private static final String KEPT = "The files in /workspace and the home folder are kept";
  private static final String MAY_HAVE_LOST = "What changed after that save is lost";

  private final List<AutoCloseable> started = new ArrayList<>();
  private final Map<String, String> variables = new HashMap<>();
  private final BlockingQueue<CompletableFuture<Boolean>> atTheGate = new LinkedBlockingQueue<>();
  @TempDir private Path folder;
  private ScriptedModel model;
  private SocketCanary gate;
  private S3Server s3;

  @BeforeEach
  void startServers(@TempDir Path rows, @TempDir Path objects) throws IOException {
    Availability.require(Sandboxes.builder(Gvisor.local()).build());
    PostgresServer postgres = started(new PostgresServer(rows));
    s3 = started(new S3Server(objects));
    try (S3Client client =
        S3Client.builder()
            .endpointOverride(s3.endpoint())
            .region(Region.US_EAST_1)
            .defaultsMode(DefaultsMode.STANDARD)
            .credentialsProvider(() -> AwsBasicCredentials.create(S3Server.KEY_ID, S3Server.KEY))
            .build()) {
      client.createBucket(create -> create.bucket("conversations"));
    }
    model = started(new ScriptedModel());
    gate =
        started(
            new SocketCanary(
                null,
                client -> {
                  SocketCanary.head(client);
                  CompletableFuture<Boolean> opened = new CompletableFuture<>();
                  atTheGate.add(opened);
                  opened.get();
                  SocketCanary.send(client, "HTTP/1.1 204 No Content\r\n\r\n");
                }));
    String policy = "{allow: [%s], hosts: {gate.test: 127.0.0.1}}".formatted("'" + gateUrl() + "'");

    variables.put(
        "CORDON_POLICY", Files.writeString(folder.resolve("policy.yaml"), policy).toString());
    variables.put("CORDON_STORE_KEY", Base64.getEncoder().encodeToString(new byte[32]));
    variables.put("DATABASE_URL", postgres.url());
    variables.put("SPRING_DATASOURCE_PASSWORD", PostgresServer.PASSWORD);
    variables.put("AWS_ENDPOINT_URL_S3", s3.endpoint().toString());
    variables.put("AWS_REGION", "us-east-1");
    variables.put("AWS_ACCESS_KEY_ID", S3Server.KEY_ID);
    variables.put("AWS_SECRET_ACCESS_KEY", S3Server.KEY);
    variables.put("AWS_EC2_METADATA_DISABLED", "true");
    variables.put("MODEL_URL", model.url());
    variables.put("MODEL", "scripted");
  }

  private <T extends AutoCloseable> T started(T server) {
    started.add(0, server);
    return server;
  }

  @AfterEach
  void stopAll() throws Exception {
    for (AutoCloseable each : started) {
      each.close();
    }
  }

  @Test
  @Timeout(600)
  void aConversationLosesNoAnsweredTurnThroughSigtermAndSigkill() throws Exception {
    Replica a = replica("a");
    Replica b = replica("b");
    a.awaitReady();
    b.awaitReady();

    assertThat(turn(a, "one")).startsWith("[one]");
    assertThat(turn(b, "two")).contains("[one two]", KEPT).doesNotContain(MAY_HAVE_LOST);
    assertThat(turn(a, "three")).contains("[one two three]", KEPT);
    assertThat(b.log().lines())
        .filteredOn(line -> line.contains("\"traceId\":\"" + TRACE + "\""))
        .map(
            line ->
                JSON.readTree(line.substring(line.indexOf('{')))
                    .at("/metadata/event_code")
                    .asString())
        .contains("SESSION_OPENED", "CODE_STARTED", "CODE_ENDED", "WORKSPACE_SAVED");
    assertThat(b.get("/actuator/metrics/cordon.workspace").body())
        .contains("take", "restore", "save");

    // A deploy: SIGTERM comes during a call, which goes on only once the shutdown has begun.
    CompletableFuture<HttpResponse<String>> four = begin(b, "four", true);
    CompletableFuture<Boolean> held = awaitGate();
    b.process.destroy();
    b.awaitLog("Commencing graceful shutdown");
    held.complete(true);
    assertThat(result(b, "four", four)).contains("[one two three four]");
    assertThat(b.process.waitFor(Replica.PATIENCE.toSeconds(), SECONDS)).isTrue();
    assertThat(b.log()).contains("drained").doesNotContain(" ERROR ");
    Replica c = replica("c");
    assertThat(turn(a, "five")).contains("[one two three four five]").doesNotContain(MAY_HAVE_LOST);
    c.awaitReady();

    // A crash: SIGKILL comes during a call, in a sandbox that has never had an orderly end.
    assertThat(turn(a, "six")).startsWith("[one two three four five six]");
    CompletableFuture<HttpResponse<String>> unanswered = begin(a, "unanswered", true);
    awaitGate();
    a.process.destroyForcibly();
    assertThatThrownBy(unanswered::join).hasCauseInstanceOf(IOException.class);
    assertThat(turn(c, "seven")).contains("[one two three four five six seven]", MAY_HAVE_LOST);
    assertThat(lastRequest().toString()).contains("Done one", "Done four", "Done six");

    s3.close();
    assertThat(c.get("/actuator/health/readiness").statusCode()).isEqualTo(503);
    assertThat(c.get("/actuator/health/cordon").body()).contains("DOWN", "s3://conversations");
  }

  private Replica replica(String name) throws IOException {
    return started(new Replica(folder.resolve(name + ".log"), variables));
  }

  private String gateUrl() {
    return "http://gate.test:" + gate.port();
  }

  private CompletableFuture<Boolean> awaitGate() throws InterruptedException {
    CompletableFuture<Boolean> waiting = atTheGate.poll(Replica.PATIENCE.toSeconds(), SECONDS);
    assertThat(waiting).as("a call at the gate").isNotNull();
    return waiting;
  }

  private String turn(Replica replica, String name) throws IOException {
    return result(replica, name, begin(replica, name, false));
  }

  private CompletableFuture<HttpResponse<String>> begin(Replica replica, String name, boolean waits)
      throws IOException {
    model.on(
        name,
        String.join(
            "\n",
            "with open('turns', 'a') as turns: print('%s', file=turns)".formatted(name),
            waits ? "import urllib.request; urllib.request.urlopen('%s')".formatted(gateUrl()) : "",
            "print('[%s]' % ' '.join(open('turns').read().split()))"),
        "Done " + name);
    return replica.ask(name, TRACE);
  }

  /** Waits for the answer to a turn, and returns the tool's result that the model read. */
  private String result(Replica replica, String name, CompletableFuture<HttpResponse<String>> turn)
      throws IOException {
    String answer = turn.join().body();
    assertThat(answer)
        .as("the answer, after this log:%n%s", replica.log())
        .isEqualTo("Done " + name);
    JsonNode messages = lastRequest().get("messages");
    return JSON.readValue(
        messages.get(messages.size() - 1).get("content").asString(), String.class);
  }

  private JsonNode lastRequest() {
    List<String> requests = model.requests();
    return JSON.readTree(requests.get(requests.size() - 1));
  }
}
