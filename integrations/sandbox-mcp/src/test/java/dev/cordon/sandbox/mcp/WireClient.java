package dev.cordon.sandbox.mcp;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import dev.cordon.sandbox.tools.Conversation;
import dev.cordon.sandbox.tools.SandboxTools;
import java.io.BufferedReader;
import java.io.IOException;
import java.io.OutputStream;
import java.nio.channels.Channels;
import java.nio.channels.Pipe;
import java.util.HashMap;
import java.util.Map;
import java.util.concurrent.FutureTask;

/** A server on two pipes, and a client that shows what is on the wire. */
final class WireClient {
  static final String MODERN = "2026-07-28";
  static final String VERSION = "io.modelcontextprotocol/protocolVersion";

  private final ObjectMapper json = new ObjectMapper();
  private final OutputStream requests;
  private final BufferedReader replies;
  private final FutureTask<Void> server;
  private final Map<String, Object> meta = new HashMap<>();
  private int lastId;

  WireClient(SandboxTools tools, Conversation conversation, String revision) throws IOException {
    this(tools, conversation, revision, Map.of(), McpApprover.create());
  }

  WireClient(
      SandboxTools tools,
      Conversation conversation,
      String revision,
      Map<String, ?> capabilities,
      McpApprover approver)
      throws IOException {
    Pipe in = Pipe.open();
    Pipe out = Pipe.open();
    requests = Channels.newOutputStream(in.sink());
    replies = new BufferedReader(Channels.newReader(out.source(), UTF_8));
    server =
        new FutureTask<>(
            () -> {
              try (OutputStream sink = Channels.newOutputStream(out.sink())) {
                SandboxMcpServer.serve(
                    tools, conversation, Channels.newInputStream(in.source()), sink, approver);
              }
              return null;
            });
    new Thread(server).start();
    if (revision.equals(MODERN)) {
      meta.put(VERSION, revision);
      meta.put("io.modelcontextprotocol/clientCapabilities", capabilities);
      return;
    }
    request(
        "initialize",
        Map.of(
            "protocolVersion", revision,
            "capabilities", capabilities,
            "clientInfo", Map.of("name", "test", "version", "1")));
    assertThat(next().at("/result/protocolVersion").asText()).isEqualTo(revision);
    announce("notifications/initialized", Map.of());
  }

  void send(String line) throws IOException {
    requests.write((line + "\n").getBytes(UTF_8));
  }

  void announce(String method, Map<String, ?> params) throws IOException {
    send(json.writeValueAsString(Map.of("jsonrpc", "2.0", "method", method, "params", params)));
  }

  /** Adds to the {@code _meta} of every later request. */
  void meta(String key, Object value) {
    meta.put(key, value);
  }

  int request(String method, Map<String, ?> given) throws IOException {
    Map<String, Object> params = new HashMap<>(given);
    if (!meta.isEmpty()) {
      params.put("_meta", meta);
    }
    send(
        json.writeValueAsString(
            Map.of("jsonrpc", "2.0", "id", ++lastId, "method", method, "params", params)));
    return lastId;
  }

  int start(String tool, Map<String, ?> arguments) throws IOException {
    return request("tools/call", Map.of("name", tool, "arguments", arguments));
  }

  JsonNode call(String tool, Map<String, ?> arguments) throws IOException {
    start(tool, arguments);
    return next().path("result");
  }

  JsonNode next() throws IOException {
    return json.readTree(replies.readLine());
  }

  /** Ends the server's input, and waits for it to return. */
  void hangUp() throws Exception {
    requests.close();
    server.get();
  }
}
