package dev.cordon.sandbox.daytona;

import static dev.cordon.sandbox.daytona.Servers.reply;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.cordon.sandbox.Secret;
import dev.cordon.sandbox.client.Machines;
import dev.cordon.sandbox.core.internal.time.Alarm;
import dev.cordon.sandbox.core.internal.time.Scheduler;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.net.URI;
import java.nio.file.Path;
import java.time.Duration;
import java.time.Instant;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.UUID;
import java.util.concurrent.ConcurrentHashMap;
import mockwebserver3.MockResponse;
import mockwebserver3.MockWebServer;
import mockwebserver3.RecordedRequest;

/**
 * An endpoint on loopback that speaks Daytona's API, and whose sandboxes run real processes.
 *
 * <p>The system property {@code cordon.test.daemon} may name a program that starts a real daemon.
 * Its arguments are a command that runs whatever follows as uid 1000 in a container with no route
 * out. It starts the daemon that way, prints a loopback port at which {@code /ID/PATH} leads to the
 * daemon's {@code /PATH}, and destroys the container on SIGTERM.
 */
public final class TestEndpoint implements AutoCloseable {
  private static final String KEY = "dtn_0123456789abcdef";
  private static final ObjectMapper JSON = new ObjectMapper();
  private static final List<String> AS_USER =
      List.of("--container", "setpriv", "--reuid=1000", "--regid=1000", "--clear-groups");

  /** What each snapshot's daemon runs under. */
  private static final Map<String, List<String>> SNAPSHOTS =
      Map.of(
          "default", AS_USER,
          "root", List.of("--container"),
          "no-sudo",
              List.of(
                  "--container",
                  "setpriv",
                  "--reuid=1000",
                  "--no-new-privs",
                  "--regid=1000",
                  "--clear-groups"),
          "vm", List.of());

  private static final class Box {
    final ObjectNode detail = JSON.createObjectNode();
    final Alarm ttl = new Alarm(Scheduler.SYSTEM);
    volatile StandInDaemon daemon;
    volatile Process machine;
  }

  private final Map<String, Box> boxes = new ConcurrentHashMap<>();
  private final MockWebServer server;
  private final int memoryGib;
  private volatile Path gvisorState;

  public TestEndpoint(int memoryGib) throws IOException {
    this.memoryGib = memoryGib;
    server = Servers.start(this::answer);
  }

  /** Gives each later container a kernel of its own, as a runner whose runtime is runsc would. */
  public void useGvisor(Path state) {
    gvisorState = state;
  }

  Daytona.Builder backend() {
    return new Daytona.Builder(Map.of())
        .url(URI.create(Servers.url(server, "/api")))
        .apiKey(Secret.of(KEY))
        .requestTimeout(Duration.ofMinutes(1))
        .startsPerSecond(100);
  }

  /** Returns the variables that lead Daytona's own tools here. */
  public Map<String, String> variables() {
    return Map.of("DAYTONA_API_URL", Servers.url(server, "/api"), "DAYTONA_API_KEY", KEY);
  }

  public Set<String> sandboxes() {
    return Set.copyOf(boxes.keySet());
  }

  private MockResponse answer(RecordedRequest request) {
    if (!("Bearer " + KEY).equals(request.getHeaders().get("Authorization"))) {
      return error(401, "Invalid credentials");
    }
    try {
      String body = request.getBody() == null ? "" : request.getBody().utf8();
      List<String> path = request.getUrl().pathSegments();
      if (path.equals(List.of("api", "sandbox"))) {
        return create(JSON.readTree(body));
      }
      boolean isToolbox = path.get(0).equals("toolbox");
      String id = path.get(isToolbox ? 1 : 2);
      Box box = boxes.get(id);
      if (box == null) {
        return error(404, "Sandbox with ID or name " + id + " not found");
      }
      return isToolbox ? toolbox(box, request.getMethod(), body) : control(box, request, path);
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }

  private MockResponse create(JsonNode request) throws IOException {
    String snapshot = request.path("snapshot").asText("default");
    if (!SNAPSHOTS.containsKey(snapshot)) {
      return error(400, "Snapshot " + snapshot + " not found.");
    }
    String id = UUID.randomUUID().toString();
    Box box = new Box();
    String toolbox = Servers.url(server, "/toolbox");
    if (Machines.DAEMON != null) {
      box.machine =
          Machines.builder(List.of(Machines.DAEMON), SNAPSHOTS.get(snapshot))
              .redirectError(ProcessBuilder.Redirect.INHERIT)
              .start();
      toolbox = "http://127.0.0.1:" + box.machine.inputReader().readLine();
    }
    box.detail.setAll((ObjectNode) request);
    box.detail
        .put("id", id)
        .put("snapshot", snapshot)
        .put("state", "started")
        .put("sandboxClass", snapshot.equals("vm") ? "linux-vm" : "container")
        .put("cpu", 2)
        .put("memory", memoryGib)
        .put("disk", 10)
        .put("toolboxProxyUrl", toolbox);
    setTtl(box, request.path("ttlMinutes").asLong());
    boxes.put(id, box);
    return reply(200, box.detail);
  }

  private MockResponse control(Box box, RecordedRequest request, List<String> path) {
    if (request.getMethod().equals("DELETE")) {
      kill(path.get(2));
    } else if (path.contains("ttl")) {
      setTtl(box, Long.parseLong(path.get(4)));
    }
    return reply(200, box.detail);
  }

  private MockResponse toolbox(Box box, String method, String body) throws IOException {
    if (method.equals("GET")) {
      return new MockResponse.Builder().webSocketUpgrade(box.daemon).build();
    }
    List<String> before = SNAPSHOTS.get(box.detail.path("snapshot").asText());
    box.daemon =
        new StandInDaemon(
            gvisorState == null
                ? Machines.builder(List.of(), before)
                : Machines.underGvisor(gvisorState),
            body);
    box.machine = box.daemon.machine();
    return reply(201, "{}");
  }

  private void setTtl(Box box, long minutes) {
    Duration ttl = Duration.ofMinutes(minutes);
    box.detail.put("autoDestroyAt", Instant.now().plus(ttl).toString());
    box.ttl.set(ttl, () -> kill(box.detail.path("id").asText()));
  }

  /** Destroys a sandbox, as the provider may at any time. */
  void kill(String id) {
    Box box = boxes.get(id);
    if (box != null) {
      box.ttl.stop();
      try {
        if (box.machine != null) {
          Machines.stop(box.machine);
        }
      } catch (InterruptedException e) {
        throw new IllegalStateException(e);
      }
      boxes.remove(id);
    }
  }

  private static MockResponse error(int status, String message) {
    return reply(status, JSON.createObjectNode().put("statusCode", status).put("message", message));
  }

  @Override
  public void close() {
    sandboxes().forEach(this::kill);
    server.close();
  }
}
