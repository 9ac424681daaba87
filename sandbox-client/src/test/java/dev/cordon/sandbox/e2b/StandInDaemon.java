package dev.cordon.sandbox.e2b;

import com.fasterxml.jackson.databind.JsonNode;
import com.sun.net.httpserver.HttpExchange;
import dev.cordon.sandbox.client.Machines;
import dev.cordon.sandbox.core.internal.Threads;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.io.UncheckedIOException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;

/** Does what envd does for one process: starts it, streams its output and takes its input. */
final class StandInDaemon implements Daemon {
  private static final int CHUNK = 32 * 1024;

  private final String savedVariables;
  private volatile Process process;
  private volatile boolean destroyed;

  StandInDaemon(String savedVariables) {
    this.savedVariables = savedVariables;
  }

  @Override
  public void serve(HttpExchange exchange) throws IOException, InterruptedException {
    byte[] body = exchange.getRequestBody().readAllBytes();
    switch (exchange.getRequestURI().getPath()) {
      case "/process.Process/Start" -> stream(exchange, Wire.opened(body));
      case "/process.Process/SendInput" -> input(exchange, Wire.JSON.readTree(body));
      default -> TestEndpoint.fail(exchange, 404, "no such procedure");
    }
  }

  private synchronized boolean start(JsonNode request) throws IOException {
    if (destroyed || process != null) {
      return false;
    }
    JsonNode config = request.path("process");
    List<String> command = new ArrayList<>(List.of(config.path("cmd").asText()));
    config.path("args").forEach(argument -> command.add(argument.asText()));
    ProcessBuilder builder = Machines.builder(List.of(), command);
    config
        .path("envs")
        .properties()
        .forEach(each -> builder.environment().put(each.getKey(), each.getValue().asText()));
    builder.environment().put("SAVED_BY_THE_BUILD", savedVariables);
    process = builder.start();
    if (!request.path("stdin").asBoolean(true)) {
      process.getOutputStream().close();
    }
    return true;
  }

  private void stream(HttpExchange exchange, JsonNode request)
      throws IOException, InterruptedException {
    if (!"Basic cm9vdDo=".equals(exchange.getRequestHeaders().getFirst("Authorization"))) {
      TestEndpoint.fail(exchange, 401, "only root is known here");
      return;
    }
    if (!start(request)) {
      TestEndpoint.fail(exchange, 409, "one process a sandbox");
      return;
    }
    exchange.getResponseHeaders().set("Content-Type", Wire.STREAM_TYPE);
    exchange.sendResponseHeaders(200, 0);
    OutputStream out = exchange.getResponseBody();
    send(out, Wire.started(process.pid()));
    CompletableFuture<Void> pumps =
        CompletableFuture.allOf(
            pump(process.getInputStream(), "stdout", out),
            pump(process.getErrorStream(), "stderr", out));
    String seconds = exchange.getRequestHeaders().getFirst("Keepalive-Ping-Interval");
    while (!Threads.settle(pumps, Duration.ofSeconds(Long.parseLong(seconds)))) {
      send(out, Wire.event("keepalive", "{}"));
    }
    int code = process.waitFor();
    // A machine that is destroyed takes its envd along, which therefore has no last word.
    if (!destroyed) {
      send(out, Wire.exited(code));
      send(out, Wire.envelope(2, "{}"));
    }
  }

  private static CompletableFuture<Void> pump(InputStream from, String name, OutputStream out) {
    return CompletableFuture.runAsync(
        () -> {
          byte[] chunk = new byte[CHUNK];
          try {
            for (int count = from.read(chunk); count >= 0; count = from.read(chunk)) {
              send(out, Wire.data(name, Arrays.copyOf(chunk, count)));
            }
          } catch (IOException e) {
            throw new UncheckedIOException(e);
          }
        },
        Threads.POOL);
  }

  private static void send(OutputStream out, byte[] envelope) throws IOException {
    synchronized (out) {
      out.write(envelope);
      out.flush();
    }
  }

  private void input(HttpExchange exchange, JsonNode request) throws IOException {
    if (process == null || request.at("/process/pid").asLong() != process.pid()) {
      TestEndpoint.fail(exchange, 404, "process not found");
      return;
    }
    try {
      process.getOutputStream().write(request.at("/input/stdin").binaryValue());
      process.getOutputStream().flush();
    } catch (IOException e) {
      TestEndpoint.fail(exchange, 500, "error writing to stdin");
      return;
    }
    TestEndpoint.answer(exchange, 200, Map.of());
  }

  @Override
  public synchronized void destroy() throws InterruptedException {
    destroyed = true;
    if (process != null) {
      Machines.stop(process);
    }
  }
}
