package dev.cordon.sandbox.mcp;

import dev.cordon.sandbox.Approval;
import dev.cordon.sandbox.SandboxException;
import dev.cordon.sandbox.tools.Conversation;
import dev.cordon.sandbox.tools.SandboxTools;
import dev.cordon.sandbox.tools.ToolDefinition;
import dev.cordon.sandbox.tools.ToolImage;
import dev.cordon.sandbox.tools.ToolResult;
import io.modelcontextprotocol.json.McpJsonMapper;
import io.modelcontextprotocol.json.jackson2.JacksonMcpJsonMapperSupplier;
import io.modelcontextprotocol.server.McpAsyncServerExchange;
import io.modelcontextprotocol.server.McpServer;
import io.modelcontextprotocol.server.McpServerFeatures.AsyncToolSpecification;
import io.modelcontextprotocol.spec.McpSchema.CallToolResult;
import io.modelcontextprotocol.spec.McpSchema.ClientCapabilities;
import io.modelcontextprotocol.spec.McpSchema.ElicitFormRequest;
import io.modelcontextprotocol.spec.McpSchema.ImageContent;
import io.modelcontextprotocol.spec.McpSchema.ServerCapabilities;
import io.modelcontextprotocol.spec.McpSchema.Tool;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.time.Duration;
import java.util.Base64;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.concurrent.Executor;
import org.jspecify.annotations.Nullable;
import reactor.core.publisher.Mono;
import reactor.core.scheduler.Scheduler;
import reactor.core.scheduler.Schedulers;

/**
 * Serves the sandbox tools to one MCP client, with the framing of MCP's stdio transport. It speaks
 * the revisions from 2024-11-05 to 2026-07-28.
 *
 * <pre>{@code
 * SandboxMcpServer.serve(tools, Conversation.of("desktop"), System.in, System.out);
 * }</pre>
 */
public final class SandboxMcpServer {
  private static final String NAME = "cordon";

  private final SandboxTools tools;
  private final Conversation conversation;
  private final Scheduler scheduler;
  private final McpApprover approver;

  private SandboxMcpServer(
      SandboxTools tools, Conversation conversation, Scheduler scheduler, McpApprover approver) {
    this.approver = approver;
    this.tools = tools;
    this.conversation = conversation;
    this.scheduler = scheduler;
  }

  /**
   * Answers the client until its input ends. Then it stops the calls that are still running and
   * releases the conversation's session. The tools and the streams stay open.
   *
   * <p>Calls run side by side, report progress if they carry a token for it, and are stopped if the
   * client cancels them. Nothing else may write to {@code out} meanwhile.
   *
   * @throws SandboxException if the conversation has no spec, or {@code in} cannot be read
   */
  public static void serve(
      SandboxTools tools, Conversation conversation, InputStream in, OutputStream out) {
    serve(tools, conversation, in, out, McpApprover.create());
  }

  /** Likewise, and puts the questions of this approver, which the spec must have, to the client. */
  public static void serve(
      SandboxTools tools,
      Conversation conversation,
      InputStream in,
      OutputStream out,
      McpApprover approver) {
    McpJsonMapper json = new JacksonMcpJsonMapperSupplier().get();
    // Closed in reverse order, so that the replies to calls that were stopped still go out.
    try (Workers writer = Workers.single("cordon-mcp-writer");
        Workers calls = Workers.unbounded("cordon-mcp-call")) {
      LineTransport transport =
          new SandboxMcpServer(
                  tools, conversation, Schedulers.fromExecutorService(calls.executor()), approver)
              .connect(json, out, writer.executor());
      try {
        transport.read(in);
      } catch (IOException e) {
        throw new SandboxException(
            SandboxException.Code.IO_FAILED,
            "Cannot read from the MCP client: " + e.getMessage(),
            e);
      } finally {
        // First, or a call that had yet to start could open a new session.
        calls.interrupt();
        tools.release(conversation);
      }
    }
  }

  private LineTransport connect(McpJsonMapper json, OutputStream out, Executor writer) {
    String version =
        Objects.requireNonNullElse(
            SandboxMcpServer.class.getPackage().getImplementationVersion(), "unpackaged");
    List<Tool> offered =
        tools.definitions(conversation).stream().map(SandboxMcpServer::describe).toList();
    LineTransport transport =
        new LineTransport(
            json,
            out,
            writer,
            new ModernServer(json, NAME, version, offered, approver, this::start));
    McpServer.async(transport)
        .jsonMapper(json)
        .serverInfo(NAME, version)
        // A question has the spec's askTimeout instead.
        .requestTimeout(Duration.ofDays(365))
        .capabilities(ServerCapabilities.builder().tools(false).build())
        // The tools check their arguments, and forgive what the schema would not, such as "5".
        .validateToolInputs(false)
        .tools(offered.stream().map(tool -> specification(tool, transport)).toList())
        .build();
    return transport;
  }

  private static Tool describe(ToolDefinition definition) {
    return Tool.builder(definition.name(), definition.inputSchema())
        .description(definition.description())
        .build();
  }

  private AsyncToolSpecification specification(Tool tool, LineTransport transport) {
    return new AsyncToolSpecification(
        tool,
        (exchange, request) ->
            approver.during(
                asker(exchange, transport), start(request.name(), request.arguments())));
  }

  /** Before 2026-07-28, the server sends a request of its own. */
  private static McpApprover.Asker asker(McpAsyncServerExchange exchange, LineTransport transport) {
    ClientCapabilities client = exchange.getClientCapabilities();
    ClientCapabilities.Elicitation modes = client == null ? null : client.elicitation();
    // A client that names no mode has forms.
    if (modes == null || (modes.form() == null && modes.url() != null)) {
      return McpApprover.CANNOT_ASK;
    }
    return message ->
        exchange
            .createElicitation(ElicitFormRequest.builder(message, McpApprover.FORM).build())
            .map(result -> McpApprover.read(result.action(), result.content()))
            .onErrorReturn(Approval.unanswered("the MCP client failed to ask the user."))
            .doOnCancel(transport::withdrawRequest);
  }

  private Mono<CallToolResult> start(String tool, @Nullable Map<String, Object> arguments) {
    return Mono.fromCallable(() -> call(tool, Objects.requireNonNullElse(arguments, Map.of())))
        .subscribeOn(scheduler);
  }

  private CallToolResult call(String tool, Map<String, Object> arguments) {
    CallToolResult.Builder reply = CallToolResult.builder();

    ToolResult result;
    try {
      result = tools.call(conversation, tool, arguments);
    } catch (SandboxException e) {
      return reply.addTextContent("Error: " + e.getMessage()).isError(true).build();
    }
    reply.addTextContent(result.text()).isError(result.isError());
    for (ToolImage image : result.pictures()) {
      reply.addContent(
          ImageContent.builder(Base64.getEncoder().encodeToString(image.bytes()), image.mimeType())
              .build());
    }
    return reply.build();
  }
}
