package dev.cordon.sandbox.mcp;

import io.modelcontextprotocol.common.McpTransportContext;
import io.modelcontextprotocol.json.McpJsonMapper;
import io.modelcontextprotocol.json.schema.JsonSchemaValidator;
import io.modelcontextprotocol.json.schema.JsonSchemaValidator.ValidationResponse;
import io.modelcontextprotocol.modern.JsonRpc.JSONRPCRequest;
import io.modelcontextprotocol.modern.JsonRpc.JSONRPCResponse;
import io.modelcontextprotocol.modern.McpSchema.CacheScope;
import io.modelcontextprotocol.modern.McpSchema.CallToolResult;
import io.modelcontextprotocol.modern.McpSchema.Implementation;
import io.modelcontextprotocol.modern.McpSchema.Tool;
import io.modelcontextprotocol.modern.server.HmacRequestStateCodec;
import io.modelcontextprotocol.modern.server.McpAsyncResponse;
import io.modelcontextprotocol.modern.server.McpRequestContext;
import io.modelcontextprotocol.modern.server.McpServer;
import io.modelcontextprotocol.modern.server.McpTransportResponse;
import io.modelcontextprotocol.modern.server.feature.McpAsyncTool;
import io.modelcontextprotocol.modern.server.feature.McpAsyncToolRepository;
import io.modelcontextprotocol.modern.server.feature.ToolsFeature;
import io.modelcontextprotocol.modern.server.feature.ToolsPage;
import java.security.SecureRandom;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.function.BiFunction;
import org.jspecify.annotations.Nullable;
import reactor.core.publisher.Mono;

/**
 * Answers the revisions from 2026-07-28 on, which the specification calls modern. Their requests
 * each name a revision, and have no handshake. The SDK has a separate server and types for them.
 */
final class ModernServer {
  private final McpServer server;

  /** Takes tools and results of any type that has the protocol's JSON form. */
  ModernServer(
      McpJsonMapper json,
      String name,
      String version,
      List<?> definitions,
      McpApprover approver,
      BiFunction<String, @Nullable Map<String, Object>, Mono<?>> call) {
    List<Tool> tools = definitions.stream().map(d -> json.convertValue(d, Tool.class)).toList();
    Rounds rounds = new Rounds(json, approver);
    McpAsyncTool.Handler handler =
        (context, request) ->
            rounds
                .answer(
                    context,
                    request,
                    () ->
                        call.apply(request.name(), request.arguments())
                            .map(reply -> json.convertValue(reply, CallToolResult.class)))
                .map(McpAsyncResponse::result);
    // The tools check their own arguments.
    JsonSchemaValidator lenient = (schema, arguments) -> ValidationResponse.asValid("");
    // Seals the state of a call that waits for an answer, which only this process can continue.
    byte[] key = new byte[32];
    new SecureRandom().nextBytes(key);
    server =
        McpServer.builder()
            .jsonMapper(json)
            .requestStateCodec(
                HmacRequestStateCodec.builder()
                    .key(key)
                    .ttl(Duration.ofDays(1))
                    .jsonMapper(json)
                    .build())
            .serverInfo(Implementation.builder(name, version).build())
            // Private, since the descriptions name the hosts that this sandbox may reach.
            .feature(
                ToolsFeature.ofAsync(
                    new Catalog(tools, handler), json, lenient, 0, CacheScope.PRIVATE))
            .build();
  }

  Mono<JSONRPCResponse> answer(String method, Object id, @Nullable Object params) {
    // Only subscriptions and tools that ask for it get a stream, and there are neither here.
    return server
        .handle(McpTransportContext.EMPTY, new JSONRPCRequest(method, id, params))
        .map(
            outcome ->
                outcome instanceof McpTransportResponse.Error error
                    ? error.response()
                    : ((McpTransportResponse.Result) outcome).response());
  }

  private record Catalog(List<Tool> tools, McpAsyncTool.Handler handler)
      implements McpAsyncToolRepository {
    @Override
    public Mono<ToolsPage> list(McpRequestContext context, @Nullable String cursor) {
      return Mono.just(ToolsPage.of(tools));
    }

    @Override
    public Mono<McpAsyncTool> find(McpRequestContext context, String name) {
      return Mono.justOrEmpty(tools.stream().filter(tool -> tool.name().equals(name)).findAny())
          .map(tool -> McpAsyncTool.of(tool, handler));
    }
  }
}
