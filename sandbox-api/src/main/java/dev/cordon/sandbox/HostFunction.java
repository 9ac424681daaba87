package dev.cordon.sandbox;

import dev.cordon.sandbox.internal.FunctionNames;
import dev.cordon.sandbox.internal.Require;
import dev.cordon.sandbox.internal.ValueObject;
import org.jspecify.annotations.Nullable;

/**
 * A function of the application's that code in the sandbox can call, with no network.
 *
 * <pre>{@code
 * String schema = "{\"properties\": {\"id\": {\"type\": \"integer\"}}, \"required\": [\"id\"]}";
 * SandboxSpec.builder()
 *     .agent("support")
 *     .function(HostFunction.of("find_order", "Looks an order up", schema,
 *         call -> orders.asJson(call.identity(), call.arguments())));
 * }</pre>
 *
 * <p>Python then has {@code from cordon import find_order}, JavaScript {@code require("cordon")},
 * and a shell {@code cordon find_order '{"id": 7}'}.
 */
public final class HostFunction extends ValueObject {
  /** Does a function's work, in this JVM and with all its rights. */
  @FunctionalInterface
  public interface Handler {
    /**
     * Answers one call. Several may be under way at once, each on a thread of its own. The thread
     * is interrupted when the caller or the session ends.
     *
     * @return JSON text, where null stands for JSON's null
     * @throws Exception whose class name and message the workload reads
     */
    @Nullable String handle(Call call) throws Exception;
  }

  /** One call, whose arguments have passed the schema. */
  public interface Call {
    /** Returns the name of the function. */
    String name();

    /** Returns the arguments as one JSON object, in the very text that was checked. */
    String arguments();

    /**
     * Binds the arguments to a record, a bean or {@code Map.class}. Those that the type lacks are
     * left out.
     *
     * @throws SandboxException if a value does not fit the type
     */
    <T> T arguments(Class<T> type);

    /** Returns whom the session acts for. The workload has no say in it. */
    Identity identity();

    /** Returns the session whose code is calling. */
    SandboxSession session();
  }

  private final String name;
  private final String description;
  private final String schema;
  private final Handler handler;
  private final boolean outlastsLockDown;

  private HostFunction(
      String name, String description, String schema, Handler handler, boolean outlastsLockDown) {
    this.name = name;
    this.description = description;
    this.schema = schema;
    this.handler = handler;
    this.outlastsLockDown = outlastsLockDown;
  }

  /**
   * Describes a function.
   *
   * @param name letters, digits and _, beginning with a letter
   * @param description what the model and the function's docstring are told
   * @param schema a JSON Schema for the object of arguments. One that is not valid, or that refers
   *     to another document, is refused when a session opens.
   */
  public static HostFunction of(String name, String description, String schema, Handler handler) {
    FunctionNames.require(name);
    Require.that(
        Require.given(description, "A function's description").length() <= 8192,
        "The description of " + name + " cannot be longer than 8,192 characters.");
    Require.that(
        Require.given(schema, "A function's schema").length() <= 65_536,
        "The schema of " + name + " cannot be longer than 65,536 characters.");
    return new HostFunction(
        name, description, schema, Require.given(handler, "A function's handler"), false);
  }

  /** Returns a copy that {@link SandboxSession#lockDown} leaves in place. */
  public HostFunction outlastingLockDown() {
    return new HostFunction(name, description, schema, handler, true);
  }

  /** Returns the name by which the sandbox calls it. */
  public String name() {
    return name;
  }

  /** Returns what it does, in words for a model. */
  public String description() {
    return description;
  }

  /** Returns the JSON Schema of its arguments. */
  public String schema() {
    return schema;
  }

  /** Returns what does its work. */
  public Handler handler() {
    return handler;
  }

  /** Returns whether it can still be called after {@link SandboxSession#lockDown}. */
  public boolean outlastsLockDown() {
    return outlastsLockDown;
  }

  @Override
  public String toString() {
    return outlastsLockDown ? name + " (outlasts lockDown)" : name;
  }
}
