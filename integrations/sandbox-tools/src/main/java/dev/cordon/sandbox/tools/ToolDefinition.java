package dev.cordon.sandbox.tools;

import dev.cordon.sandbox.internal.ValueObject;
import java.util.Map;

/** What a model is told about one tool. */
public final class ToolDefinition extends ValueObject {
  private final String name;
  private final String description;
  private final Map<String, Object> inputSchema;

  ToolDefinition(String name, String description, Map<String, Object> inputSchema) {
    this.name = name;
    this.description = description;
    this.inputSchema = inputSchema;
  }

  /** Returns the name by which the model calls it, such as {@code run_code}. */
  public String name() {
    return name;
  }

  /** Returns what it does, and what the sandbox may reach. */
  public String description() {
    return description;
  }

  /**
   * Returns the JSON Schema of its arguments, as maps, lists and strings. It is an object with
   * {@code properties} and {@code required}. In Cordon's own tools, each property has a {@code
   * type} of {@code string}, {@code integer} or {@code boolean}, a {@code description}, and perhaps
   * an {@code enum}.
   */
  public Map<String, Object> inputSchema() {
    return inputSchema;
  }

  @Override
  public String toString() {
    return name;
  }
}
