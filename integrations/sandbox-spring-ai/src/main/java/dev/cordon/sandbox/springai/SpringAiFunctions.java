package dev.cordon.sandbox.springai;

import com.fasterxml.jackson.core.JsonProcessingException;
import com.fasterxml.jackson.databind.DeserializationFeature;
import com.fasterxml.jackson.databind.json.JsonMapper;
import dev.cordon.sandbox.HostFunction;
import dev.cordon.sandbox.core.internal.function.Bridge;
import dev.cordon.sandbox.internal.Require;
import java.util.List;
import java.util.Map;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;
import org.springframework.ai.chat.model.ToolContext;
import org.springframework.ai.tool.ToolCallback;
import org.springframework.ai.tool.definition.ToolDefinition;
import org.springframework.ai.tool.execution.ToolExecutionException;

/**
 * Lets code in the sandbox call Spring AI's tools.
 *
 * <pre>{@code
 * SandboxSpec.builder().agent("support").functions(SpringAiFunctions.from(ToolCallbacks.from(orders)));
 * }</pre>
 *
 * <p>A tool's {@link ToolContext} holds {@code cordon.agent}, {@code cordon.tenant}, {@code
 * cordon.user} and {@code cordon.labels}.
 */
public final class SpringAiFunctions {
  private static final JsonMapper JSON =
      JsonMapper.builder().enable(DeserializationFeature.FAIL_ON_TRAILING_TOKENS).build();

  private SpringAiFunctions() {}

  /** Returns a function for each callback. */
  public static List<HostFunction> from(ToolCallback... callbacks) {
    return from(List.of(callbacks));
  }

  /** Returns a function for each callback. */
  public static List<HostFunction> from(List<? extends ToolCallback> callbacks) {
    return from(callbacks, call -> Bridge.context(call.identity()));
  }

  /** The same, for tools that expect entries of your own in their context. */
  public static List<HostFunction> from(
      List<? extends ToolCallback> callbacks,
      Function<HostFunction.Call, Map<String, Object>> context) {
    Require.given(context, "A context");
    return callbacks.stream().map(callback -> function(callback, context)).toList();
  }

  private static HostFunction function(
      ToolCallback callback, Function<HostFunction.Call, Map<String, Object>> context) {
    ToolDefinition tool = callback.getToolDefinition();
    boolean takesContext = takesContext(callback);
    return Bridge.function(
        tool.name(),
        tool.description(),
        tool.inputSchema(),
        call -> {
          try {
            return json(
                takesContext
                    ? callback.call(call.arguments(), new ToolContext(context.apply(call)))
                    : callback.call(call.arguments()));
          } catch (ToolExecutionException e) {
            throw Bridge.unwrapped(e);
          }
        });
  }

  /** The interface's own method complains of a context that it would ignore. */
  private static boolean takesContext(ToolCallback callback) {
    try {
      return callback
              .getClass()
              .getMethod("call", String.class, ToolContext.class)
              .getDeclaringClass()
          != ToolCallback.class;
    } catch (NoSuchMethodException e) {
      throw new IllegalStateException(e);
    }
  }

  /** Spring AI's own callbacks return JSON, and an application's may return prose. */
  private static @Nullable String json(@Nullable String text) {
    try {
      return text == null || !JSON.readTree(text).isMissingNode()
          ? text
          : JSON.valueToTree(text).toString();
    } catch (JsonProcessingException e) {
      return JSON.valueToTree(text).toString();
    }
  }
}
