package dev.cordon.sandbox.adk;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import com.fasterxml.jackson.databind.node.ObjectNode;
import com.google.adk.JsonBaseModel;
import com.google.adk.agents.BaseAgent;
import com.google.adk.agents.InvocationContext;
import com.google.adk.agents.SequentialAgent;
import com.google.adk.sessions.InMemorySessionService;
import com.google.adk.sessions.Session;
import com.google.adk.tools.BaseTool;
import com.google.adk.tools.ToolContext;
import com.google.genai.types.FunctionDeclaration;
import com.google.genai.types.Schema;
import dev.cordon.sandbox.HostFunction;
import dev.cordon.sandbox.SandboxException;
import dev.cordon.sandbox.core.internal.function.Bridge;
import dev.cordon.sandbox.internal.Require;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.UUID;

/**
 * Lets code in the sandbox call ADK's tools.
 *
 * <pre>{@code
 * SandboxSpec.builder().agent("support").functions(AdkFunctions.from(FunctionTool.create(orders, "find")));
 * }</pre>
 *
 * <p>Each call gets a {@link ToolContext} of its own, outside any run. Its user is the sandbox's,
 * and its state holds {@code cordon.agent}, {@code cordon.tenant}, {@code cordon.user} and {@code
 * cordon.labels}. Changes to that state are dropped, and an agent's callbacks and plugins do not
 * see the call.
 */
public final class AdkFunctions {
  private static final ObjectMapper JSON = JsonBaseModel.getMapper();
  private static final BaseAgent AGENT = SequentialAgent.builder().name("sandbox").build();

  private AdkFunctions() {}

  /** Like {@link #from(List)}. */
  public static List<HostFunction> from(BaseTool... tools) {
    return from(List.of(tools));
  }

  /**
   * Returns a function for each tool. A call that asks for confirmation fails.
   *
   * @throws SandboxException if a tool is long-running, or is one that the model's provider runs
   */
  public static List<HostFunction> from(List<? extends BaseTool> tools) {
    return tools.stream().map(AdkFunctions::function).toList();
  }

  private static HostFunction function(BaseTool tool) {
    Require.that(
        tool.declaration().isPresent() && !tool.longRunning(),
        "The tool "
            + tool.name()
            + " is long-running or declares no function, so code cannot call it.");
    FunctionDeclaration declared = tool.declaration().orElseThrow();
    String schema =
        declared
            .parametersJsonSchema()
            .<JsonNode>map(JSON::valueToTree)
            .or(() -> declared.parameters().map(AdkFunctions::jsonSchema))
            .map(JsonNode::toString)
            .orElse(null);
    return Bridge.function(
        tool.name(),
        declared.description().orElse(tool.description()),
        schema,
        call -> run(tool, call));
  }

  /** Gemini's schemas are OpenAPI's, with their types in capitals. */
  private static ObjectNode jsonSchema(Schema schema) {
    ObjectNode node = JSON.valueToTree(schema);
    boolean nullable = schema.nullable().orElse(false);
    node.remove(List.of("type", "nullable", "propertyOrdering", "example"));
    schema
        .type()
        .map(type -> type.toString().toLowerCase(Locale.ROOT))
        .filter(type -> !type.equals("type_unspecified"))
        .ifPresent(
            type ->
                node.set(
                    "type",
                    JSON.valueToTree(
                        nullable && !type.equals("null") ? List.of(type, "null") : type)));
    if (nullable && node.has("enum")) {
      node.withArray("enum").addNull();
    }
    schema.items().ifPresent(items -> node.set("items", jsonSchema(items)));
    schema
        .anyOf()
        .ifPresent(
            all ->
                node.putArray("anyOf").addAll(all.stream().map(AdkFunctions::jsonSchema).toList()));
    schema
        .properties()
        .ifPresent(
            all -> {
              ObjectNode properties = node.putObject("properties");
              // ADK keeps them in no order, and positional arguments need the method's.
              schema.required().orElse(List.of()).stream()
                  .filter(all::containsKey)
                  .forEach(properties::putObject);
              all.forEach((name, each) -> properties.set(name, jsonSchema(each)));
            });
    return node;
  }

  private static String run(BaseTool tool, HostFunction.Call call) {
    Session session =
        Session.builder(call.session().id())
            .appName(call.identity().agent())
            .userId(call.identity().user().orElse(""))
            .state(Bridge.context(call.identity()))
            .build();
    InvocationContext invocation =
        InvocationContext.builder()
            .invocationId(UUID.randomUUID().toString())
            .agent(AGENT)
            .session(session)
            .sessionService(new InMemorySessionService())
            .build();
    ToolContext context =
        ToolContext.builder(invocation).functionCallId(invocation.invocationId()).build();
    @SuppressWarnings("unchecked")
    Map<String, Object> arguments = call.arguments(Map.class);
    Map<String, Object> result = tool.runAsync(arguments, context).blockingGet();
    if (!context.actions().requestedToolConfirmations().isEmpty()) {
      throw new IllegalStateException("This tool needs a confirmation, which code cannot ask for.");
    }
    return JSON.valueToTree(result).toString();
  }
}
