package dev.cordon.sandbox.core.internal.function;

import dev.cordon.sandbox.HostFunction;
import dev.cordon.sandbox.Identity;
import dev.cordon.sandbox.internal.FunctionNames;
import java.util.HashMap;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/** What the adapters share that make host functions of a framework's tools. */
public final class Bridge {
  private Bridge() {}

  public static HostFunction function(
      String tool,
      @Nullable String description,
      @Nullable String schema,
      HostFunction.Handler handler) {
    return HostFunction.of(
        FunctionNames.ofTool(tool),
        description == null ? "" : description,
        schema == null || schema.isBlank() ? "{\"properties\": {}}" : schema,
        handler);
  }

  /** Returns the identity as plain values, since frameworks serialise their contexts. */
  public static Map<String, Object> context(Identity identity) {
    Map<String, Object> context = new HashMap<>();
    context.put("cordon.agent", identity.agent());
    identity.tenant().ifPresent(tenant -> context.put("cordon.tenant", tenant));
    identity.user().ifPresent(user -> context.put("cordon.user", user));
    context.put("cordon.labels", identity.labels());
    return context;
  }

  /** Returns what the tool itself threw, where the framework has wrapped that. */
  public static Exception unwrapped(RuntimeException wrapper) {
    if (wrapper.getCause() instanceof Error error) {
      throw error;
    }
    return wrapper.getCause() instanceof Exception cause ? cause : wrapper;
  }
}
