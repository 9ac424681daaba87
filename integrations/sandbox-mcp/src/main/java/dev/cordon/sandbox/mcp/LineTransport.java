package dev.cordon.sandbox.mcp;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.modelcontextprotocol.json.McpJsonMapper;
import io.modelcontextprotocol.json.TypeRef;
import io.modelcontextprotocol.modern.McpSchema.MetaKeys;
import io.modelcontextprotocol.spec.McpSchema;
import io.modelcontextprotocol.spec.McpSchema.JSONRPCMessage;
import io.modelcontextprotocol.spec.McpSchema.JSONRPCNotification;
import io.modelcontextprotocol.spec.McpSchema.JSONRPCRequest;
import io.modelcontextprotocol.spec.McpSchema.JSONRPCResponse;
import io.modelcontextprotocol.spec.McpServerSession;
import io.modelcontextprotocol.spec.McpServerTransport;
import io.modelcontextprotocol.spec.McpServerTransportProvider;
import java.io.BufferedReader;
import java.io.IOException;
import java.io.InputStream;
import java.io.InputStreamReader;
import java.io.OutputStream;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.Executor;
import java.util.concurrent.RejectedExecutionException;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;
import reactor.core.Disposable;
import reactor.core.Disposables;
import reactor.core.publisher.Flux;
import reactor.core.publisher.Mono;

/**
 * Carries the SDK's messages, one to a line, to whichever of its two servers speaks their revision.
 *
 * <p>The SDK's {@code StdioServerTransportProvider} does not say when its input has ended, stops
 * reading at the first line that it cannot parse, gives up on a reply that contends with another
 * for 100 ms, and ignores cancellation. Each of those would leave a sandbox or a client waiting.
 */
final class LineTransport implements McpServerTransportProvider, McpServerTransport {
  private static final Logger LOG = LoggerFactory.getLogger(LineTransport.class);
  private static final String PARSE_ERROR =
      "{\"jsonrpc\":\"2.0\",\"id\":null,\"error\":{\"code\":-32700,"
          + "\"message\":\"Send one JSON-RPC message to a line.\"}}";

  private static final int PROGRESS_SECONDS = 2;

  private final McpJsonMapper json;
  private final OutputStream out;
  private final Executor writer;
  private final ModernServer modern;
  private final Map<Object, Disposable> running = new ConcurrentHashMap<>();
  private @Nullable McpServerSession session;
  private boolean initialized;
  private volatile @Nullable Object lastRequest;

  /**
   * Takes one thread to write with. A client that is busy writing and does not read would otherwise
   * deadlock with the thread that reads from it.
   */
  LineTransport(McpJsonMapper json, OutputStream out, Executor writer, ModernServer modern) {
    this.json = json;
    this.out = out;
    this.writer = writer;
    this.modern = modern;
  }

  /** Hands each message to the SDK, and returns when the input ends. */
  void read(InputStream in) throws IOException {
    BufferedReader lines = new BufferedReader(new InputStreamReader(in, UTF_8));
    for (String line = lines.readLine(); line != null; line = lines.readLine()) {
      if (!line.isBlank()) {
        receive(line);
      }
    }
  }

  private void receive(String line) {
    JSONRPCMessage message;
    try {
      message = McpSchema.deserializeJsonRpcMessage(json, line);
    } catch (IOException | RuntimeException e) {
      send(PARSE_ERROR);
      return;
    }
    if (message instanceof JSONRPCRequest request) {
      start(request);
    } else if (message instanceof JSONRPCNotification notification
        && notification.method().equals("notifications/cancelled")) {
      cancel(notification.params());
    } else {
      logged(session().handle(message)).subscribe();
    }
  }

  private void start(JSONRPCRequest request) {
    Object id = request.id();
    Object meta = member(request.params(), "_meta");
    initialized |= request.method().equals("initialize");
    // Before a handshake the older server answers only pings, and leaves all else waiting. The
    // modern
    // one says what such a request lacks.
    boolean legacy =
        request.method().equals("initialize")
            || (member(meta, MetaKeys.PROTOCOL_VERSION) == null
                && (initialized || request.method().equals("ping")));
    Mono<Void> answer =
        legacy
            ? session().handle(request)
            : modern
                .answer(request.method(), id, request.params())
                .flatMap(done -> reply(id, done));
    // Listed before it starts, since it may be done before subscribe returns.
    Disposable.Composite call = Disposables.composite();
    running.put(id, call);
    Object token = member(meta, MetaKeys.PROGRESS_TOKEN);
    if (token instanceof String || token instanceof Number) {
      call.add(reportProgress(token, call));
    }
    call.add(
        logged(answer)
            .doFinally(
                signal -> {
                  running.remove(id, call);
                  call.dispose();
                })
            .subscribe());
  }

  /** Says how long a call has run, so that a client can tell a slow call from a dead server. */
  private Disposable reportProgress(Object token, Disposable call) {
    return Flux.interval(Duration.ofSeconds(PROGRESS_SECONDS))
        .map(tick -> (tick + 1) * PROGRESS_SECONDS)
        .map(
            seconds ->
                Map.of(
                    "progressToken",
                    token,
                    "progress",
                    seconds,
                    "message",
                    "Running for " + seconds + "s"))
        .flatMap(params -> encode(new JSONRPCNotification("notifications/progress", params)))
        .subscribe(line -> sendIfRunning(call, line));
  }

  // No progress may follow a call's reply, so this and finish share a lock.
  private synchronized void sendIfRunning(Disposable call, String line) {
    if (running.containsValue(call)) {
      send(line);
    }
  }

  private synchronized void finish(Object id, String line) {
    running.remove(id);
    send(line);
  }

  private Mono<Void> reply(Object id, Object response) {
    return encode(response).doOnNext(line -> finish(id, line)).then();
  }

  private Mono<String> encode(Object message) {
    return Mono.fromCallable(() -> json.writeValueAsString(message));
  }

  private static Mono<Void> logged(Mono<Void> handling) {
    return handling
        .doOnError(e -> LOG.warn("Cannot handle a message from the MCP client.", e))
        .onErrorComplete();
  }

  private void cancel(@Nullable Object params) {
    Object id = member(params, "requestId");
    Disposable call = id == null ? null : running.get(id);
    if (call != null) {
      // This interrupts the call's thread, which stops its work in the sandbox.
      call.dispose();
    }
  }

  /** Tells the client to drop the server's last request. There is only one at a time. */
  void withdrawRequest() {
    Object id = lastRequest;
    if (id != null) {
      logged(notifyClients("notifications/cancelled", Map.of("requestId", id))).subscribe();
    }
  }

  private static @Nullable Object member(@Nullable Object object, String name) {
    return object instanceof Map<?, ?> members ? members.get(name) : null;
  }

  private void send(String line) {
    try {
      writer.execute(() -> write(line));
    } catch (RejectedExecutionException e) {
      LOG.debug("A reply was ready only after the MCP client had left.");
    }
  }

  private void write(String line) {
    try {
      out.write((line + "\n").getBytes(UTF_8));
      out.flush();
    } catch (IOException e) {
      LOG.warn("Cannot write to the MCP client: {}", e.getMessage());
    }
  }

  private McpServerSession session() {
    return Objects.requireNonNull(session, "No server was built on this transport.");
  }

  @Override
  public void setSessionFactory(McpServerSession.Factory factory) {
    session = factory.create(this);
  }

  @Override
  public Mono<Void> sendMessage(JSONRPCMessage message) {
    if (message instanceof JSONRPCRequest request) {
      lastRequest = request.id();
    }
    return message instanceof JSONRPCResponse response
        ? reply(response.id(), response)
        : encode(message).doOnNext(this::send).then();
  }

  @Override
  public Mono<Void> notifyClients(String method, Object params) {
    return session().sendNotification(method, params);
  }

  @Override
  public <T> T unmarshalFrom(Object data, TypeRef<T> type) {
    return json.convertValue(data, type);
  }

  @Override
  public List<String> protocolVersions() {
    return McpServerTransportProvider.super.protocolVersions();
  }

  @Override
  public Mono<Void> closeGracefully() {
    return Mono.fromRunnable(this::close);
  }

  @Override
  public void close() {
    running.values().forEach(Disposable::dispose);
  }
}
