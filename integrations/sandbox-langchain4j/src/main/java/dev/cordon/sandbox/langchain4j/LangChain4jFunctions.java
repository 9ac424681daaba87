package dev.cordon.sandbox.langchain4j;

import com.fasterxml.jackson.core.JsonProcessingException;
import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.json.JsonMapper;
import dev.cordon.sandbox.HostFunction;
import dev.cordon.sandbox.SandboxException;
import dev.cordon.sandbox.core.internal.function.Bridge;
import dev.cordon.sandbox.internal.Require;
import dev.langchain4j.agent.tool.Tool;
import dev.langchain4j.agent.tool.ToolExecutionRequest;
import dev.langchain4j.agent.tool.ToolSpecification;
import dev.langchain4j.agent.tool.ToolSpecifications;
import dev.langchain4j.exception.ToolArgumentsException;
import dev.langchain4j.exception.ToolExecutionException;
import dev.langchain4j.invocation.InvocationContext;
import dev.langchain4j.invocation.InvocationParameters;
import dev.langchain4j.service.tool.DefaultToolExecutor;
import dev.langchain4j.service.tool.ToolExecutionResult;
import dev.langchain4j.service.tool.ToolExecutor;
import java.io.UncheckedIOException;
import java.lang.reflect.Method;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.UUID;
import java.util.stream.Stream;

/**
 * Lets code in the sandbox call an object's {@code @Tool} methods.
 *
 * <pre>{@code
 * SandboxSpec.builder().agent("support").functions(LangChain4jFunctions.from(new Orders()));
 * }</pre>
 *
 * <p>A method's {@link InvocationParameters} hold {@code cordon.agent}, {@code cordon.tenant},
 * {@code cordon.user} and {@code cordon.labels}. Its {@code @ToolMemoryId} is the conversation's id
 * as a string, or else the session's.
 */
public final class LangChain4jFunctions {
  private static final JsonMapper JSON = new JsonMapper();

  private LangChain4jFunctions() {}

  /**
   * Returns a function for each {@code @Tool} method, inherited ones too.
   *
   * @throws SandboxException if an object has none
   */
  public static List<HostFunction> from(Object... objects) {
    List<HostFunction> functions = new ArrayList<>();
    for (Object object : objects) {
      // By name, since reflection has no order and providers cache prompts by their bytes.
      Map<String, HostFunction> found = new TreeMap<>();
      for (Method method : toolMethods(Require.given(object, "An object with tools").getClass())) {
        HostFunction function = function(object, method);
        Require.that(
            found.put(function.name(), function) == null,
            "Two tools are named " + function.name() + ". Give each a name of its own.");
      }
      Require.that(
          !found.isEmpty(),
          object.getClass().getName() + " has no @Tool method. Pass an instance that has some.");
      functions.addAll(found.values());
    }
    return List.copyOf(functions);
  }

  /** A proxy's annotations are on what it extends or implements. */
  private static List<Method> toolMethods(Class<?> type) {
    Map<String, Method> methods = new TreeMap<>();
    Stream.concat(Stream.of(type.getInterfaces()), Stream.ofNullable(type.getSuperclass()))
        .flatMap(parent -> toolMethods(parent).stream())
        .forEach(method -> methods.put(key(method), method));
    Stream.of(type.getDeclaredMethods())
        .filter(method -> method.isAnnotationPresent(Tool.class) && !method.isBridge())
        .forEach(method -> methods.put(key(method), method));
    return List.copyOf(methods.values());
  }

  private static String key(Method method) {
    return method.getName() + List.of(method.getParameterTypes());
  }

  private static HostFunction function(Object object, Method method) {
    ToolSpecification tool = ToolSpecifications.toolSpecificationFrom(method);
    ToolExecutor executor =
        DefaultToolExecutor.builder()
            .object(object)
            .originalMethod(method)
            .methodToInvoke(method)
            .wrapToolArgumentsExceptions(true)
            .propagateToolExecutionExceptions(true)
            .build();
    return Bridge.function(
        tool.name(),
        tool.description(),
        schema(tool),
        call -> {
          ToolExecutionRequest request =
              ToolExecutionRequest.builder().name(tool.name()).arguments(call.arguments()).build();
          try {
            return json(executor.executeWithContext(request, context(call)));
          } catch (ToolExecutionException | ToolArgumentsException e) {
            throw Bridge.unwrapped(e);
          }
        });
  }

  private static String schema(ToolSpecification tool) {
    try {
      JsonNode parameters = JSON.readTree(tool.toJson()).path("parameters");
      return parameters.isObject() ? parameters.toString() : "";
    } catch (JsonProcessingException e) {
      throw new UncheckedIOException(e);
    }
  }

  private static InvocationContext context(HostFunction.Call call) {
    String conversation = call.identity().labels().get("conversation");
    return InvocationContext.builder()
        .invocationId(UUID.randomUUID())
        .chatMemoryId(conversation != null ? conversation : call.session().id())
        .invocationParameters(InvocationParameters.from(Bridge.context(call.identity())))
        .timestampNow()
        .build();
  }

  /** LangChain4j writes JSON for all but a string and a void, which it leaves as prose. */
  private static String json(ToolExecutionResult result) {
    Object value = result.result();
    if (value == null) {
      return "null";
    }
    return value instanceof String ? JSON.valueToTree(value).toString() : result.resultText();
  }
}
