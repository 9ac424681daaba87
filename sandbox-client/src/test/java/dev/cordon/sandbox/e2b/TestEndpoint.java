package dev.cordon.sandbox.e2b;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import com.sun.net.httpserver.HttpExchange;
import com.sun.net.httpserver.HttpServer;
import dev.cordon.sandbox.Secret;
import dev.cordon.sandbox.client.Machines;
import dev.cordon.sandbox.core.internal.Threads;
import dev.cordon.sandbox.core.internal.time.Alarm;
import dev.cordon.sandbox.core.internal.time.Scheduler;
import java.io.IOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.URI;
import java.time.Duration;
import java.time.Instant;
import java.util.Map;
import java.util.Set;
import java.util.UUID;
import java.util.concurrent.ConcurrentHashMap;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** An endpoint on loopback that speaks E2B's API, and whose sandboxes run real processes. */
final class TestEndpoint implements AutoCloseable {
  private static final String KEY = "e2b_0123456789abcdef";
  private static final Pattern ROUTE = Pattern.compile("/sandboxes/(\\w+)(/timeout)?");

  private record Box(ObjectNode detail, Daemon daemon, Alarm timeout) {}

  private final Map<String, Box> boxes = new ConcurrentHashMap<>();
  private final HttpServer server;
  private final int memoryMib;
  private volatile String savedVariables = "";

  TestEndpoint(int memoryMib) throws IOException {
    this.memoryMib = memoryMib;
    server = HttpServer.create(new InetSocketAddress(InetAddress.getByName("127.0.0.1"), 0), 256);
    server.setExecutor(Threads.POOL);
    server.createContext("/", this::handle);
    server.start();
  }

  E2b.Builder backend() {
    return E2b.builder()
        .url(URI.create("http://127.0.0.1:" + server.getAddress().getPort()))
        .apiKey(Secret.of(KEY))
        .requestTimeout(Duration.ofMinutes(1))
        .startsPerSecond(100);
  }

  /** Gives later machines a file of the template's variables, with a NUL for each "|". */
  void saveVariables(String content) {
    savedVariables = content;
  }

  Set<String> sandboxes() {
    return Set.copyOf(boxes.keySet());
  }

  private void handle(HttpExchange exchange) throws IOException {
    try (exchange) {
      String id = exchange.getRequestHeaders().getFirst("E2b-Sandbox-Id");
      if (id != null) {
        forward(exchange, boxes.get(id));
      } else if (KEY.equals(exchange.getRequestHeaders().getFirst("X-API-Key"))) {
        control(exchange);
      } else {
        fail(exchange, 401, "Invalid API key");
      }
    } catch (InterruptedException e) {
      throw new IOException(e);
    }
  }

  private static void forward(HttpExchange exchange, Box box)
      throws IOException, InterruptedException {
    String token = exchange.getRequestHeaders().getFirst("X-Access-Token");
    if (box == null) {
      fail(exchange, 502, "The sandbox was not found");
    } else if (box.detail.path("envdAccessToken").asText().equals(token)) {
      box.daemon.serve(exchange);
    } else {
      fail(exchange, 401, "unauthorized access");
    }
  }

  private void control(HttpExchange exchange) throws IOException {
    String path = exchange.getRequestURI().getPath();
    String method = exchange.getRequestMethod();
    JsonNode body = Wire.JSON.readTree(exchange.getRequestBody().readAllBytes());
    Matcher route = ROUTE.matcher(path);
    Box box = route.matches() ? boxes.get(route.group(1)) : null;
    if (path.equals("/v2/sandboxes") && method.equals("POST")) {
      create(exchange, body);
    } else if (path.equals("/v2/sandboxes")) {
      answer(exchange, 200, boxes.values().stream().map(Box::detail).toList());
    } else if (box == null) {
      fail(exchange, 404, "The sandbox does not exist");
    } else if (method.equals("GET")) {
      answer(exchange, 200, box.detail);
    } else {
      if (method.equals("DELETE")) {
        kill(route.group(1));
      } else {
        setTimeout(box, body);
      }
      exchange.sendResponseHeaders(204, -1);
    }
  }

  private void create(HttpExchange exchange, JsonNode request) throws IOException {
    if (!request.path("templateID").asText().equals("base")) {
      fail(exchange, 404, "template not found");
      return;
    }
    String id = "i" + UUID.randomUUID().toString().replace("-", "");
    ObjectNode detail =
        Wire.JSON
            .createObjectNode()
            .put("sandboxID", id)
            .put("envdAccessToken", UUID.randomUUID().toString())
            .put("cpuCount", 2)
            .put("memoryMB", memoryMib)
            .put("diskSizeMB", 10_240)
            .put("allowInternetAccess", request.path("allow_internet_access").asBoolean(true));
    detail.set("metadata", request.get("metadata"));
    detail
        .putObject("network")
        .put("allowPublicTraffic", request.at("/network/allowPublicTraffic").asBoolean(true));
    Daemon daemon =
        Machines.DAEMON == null ? new StandInDaemon(savedVariables) : new ExternalDaemon();
    Box box = new Box(detail, daemon, new Alarm(Scheduler.SYSTEM));
    setTimeout(box, request);
    boxes.put(id, box);
    answer(exchange, 201, detail);
  }

  private void setTimeout(Box box, JsonNode request) {
    Duration timeout = Duration.ofSeconds(request.path("timeout").asLong());
    box.detail.put("endAt", Instant.now().plus(timeout).toString());
    box.timeout.set(timeout, () -> kill(box.detail.path("sandboxID").asText()));
  }

  /** Destroys a sandbox, as the provider may at any time. */
  void kill(String id) {
    Box box = boxes.get(id);
    if (box != null) {
      box.timeout.stop();
      try {
        box.daemon.destroy();
      } catch (InterruptedException e) {
        throw new IllegalStateException(e);
      }
      boxes.remove(id);
    }
  }

  static void fail(HttpExchange exchange, int status, String message) throws IOException {
    answer(exchange, status, Map.of("code", status, "message", message));
  }

  static void answer(HttpExchange exchange, int status, Object value) throws IOException {
    byte[] body = Wire.JSON.writeValueAsBytes(value);
    exchange.getResponseHeaders().set("Content-Type", "application/json");
    exchange.sendResponseHeaders(status, body.length);
    exchange.getResponseBody().write(body);
  }

  @Override
  public void close() {
    sandboxes().forEach(this::kill);
    server.stop(0);
  }
}
