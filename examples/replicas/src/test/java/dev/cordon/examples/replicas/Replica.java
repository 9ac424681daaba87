package dev.cordon.examples.replicas;

import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import java.io.IOException;
import java.net.URI;
import java.net.http.HttpClient;
import java.net.http.HttpRequest;
import java.net.http.HttpRequest.BodyPublishers;
import java.net.http.HttpResponse;
import java.net.http.HttpResponse.BodyHandlers;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.regex.Pattern;

/** The service in a JVM of its own, on a port that it chooses. */
final class Replica implements AutoCloseable {
  static final Duration PATIENCE = Duration.ofMinutes(3);

  private static final Pattern PORT = Pattern.compile("Tomcat started on port (\\d+) ");
  private static final HttpClient HTTP =
      HttpClient.newBuilder().version(HttpClient.Version.HTTP_1_1).build();

  final Process process;
  private final Path log;

  Replica(Path log, Map<String, String> variables) throws IOException {
    this.log = log;
    ProcessBuilder java =
        new ProcessBuilder(
            Path.of(System.getProperty("java.home"), "bin", "java").toString(),
            "-XX:TieredStopAtLevel=1",
            "-XX:+UseSerialGC",
            "-Xmx512m",
            "-cp",
            System.getProperty("java.class.path"),
            ChatService.class.getName(),
            "--server.port=0");
    // Nothing that this machine's environment names may outrank the test's own servers.
    java.environment().keySet().removeIf(name -> !name.matches("PATH|CORDON_(RUNSC|STATE)"));
    java.environment().putAll(variables);
    process = java.redirectErrorStream(true).redirectOutput(log.toFile()).start();
  }

  String log() throws IOException {
    return Files.readString(log);
  }

  void awaitLog(String text) throws IOException {
    await().atMost(PATIENCE).until(() -> !process.isAlive() || log().contains(text));
    assertThat(log()).contains(text);
  }

  private HttpRequest.Builder request(String path) throws IOException {
    awaitLog("Started ChatService");
    String port = PORT.matcher(log()).results().findFirst().orElseThrow().group(1);
    return HttpRequest.newBuilder(URI.create("http://127.0.0.1:" + port + path)).timeout(PATIENCE);
  }

  HttpResponse<String> get(String path) throws IOException, InterruptedException {
    return HTTP.send(request(path).build(), BodyHandlers.ofString());
  }

  /** Waits as a load balancer would. */
  void awaitReady() throws IOException {
    awaitLog("Started ChatService");
    await()
        .atMost(PATIENCE)
        .untilAsserted(
            () ->
                assertThat(get("/actuator/health/readiness").body())
                    .contains("\"UP\"")
                    .doesNotContain("DOWN", "OUT_OF_SERVICE"));
  }

  CompletableFuture<HttpResponse<String>> ask(String question, String traceId) throws IOException {
    return HTTP.sendAsync(
        request("/chats/chat-17")
            .header("Content-Type", "text/plain")
            .header("traceparent", "00-" + traceId + "-00f067aa0ba902b7-01")
            .POST(BodyPublishers.ofString(question))
            .build(),
        BodyHandlers.ofString());
  }

  @Override
  public void close() {
    process.destroyForcibly().onExit().join();
  }
}
