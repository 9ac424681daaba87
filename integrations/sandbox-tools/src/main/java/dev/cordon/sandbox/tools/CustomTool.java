package dev.cordon.sandbox.tools;

import dev.cordon.sandbox.SandboxException;
import dev.cordon.sandbox.SandboxSession;
import dev.cordon.sandbox.internal.Require;
import dev.cordon.sandbox.internal.Text;
import dev.cordon.sandbox.internal.ValueObject;
import java.util.ArrayList;
import java.util.Collections;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.function.Function;
import java.util.regex.Pattern;

/**
 * A tool of the application's own, which shares the session, the token budget, the notices and the
 * listeners with Cordon's.
 *
 * <pre>{@code
 * CustomTool count = CustomTool.builder("count_lines", "Counts a file's lines.")
 *     .argument("path", "The file.")
 *     .build(call -> ToolOutput.of(
 *         call.session().exec(Command.argv("wc", "-l", "--", call.text("path")).build())));
 * SandboxTools tools = SandboxTools.builder(sandboxes, spec).tool(count).build();
 * }</pre>
 */
public final class CustomTool extends ValueObject {
  // What every model provider accepts.
  private static final Pattern NAME = Pattern.compile("[A-Za-z_][A-Za-z0-9_-]{0,63}");
  private static final List<String> TYPES =
      List.of("string", "integer", "number", "boolean", "array", "object");

  private final String name;
  private final String description;
  private final List<Parameter> parameters;
  private final Function<ToolCall, ToolOutput> handler;

  private record Call(
      Conversation conversation,
      SandboxSession session,
      String directory,
      Map<String, Object> arguments)
      implements ToolCall {}

  private CustomTool(Builder builder, Function<ToolCall, ToolOutput> handler) {
    name = builder.name;
    description = builder.description;
    parameters = List.copyOf(builder.parameters);
    this.handler = Require.given(handler, "A handler");
  }

  /** Starts a tool, with the name and the description that the model reads. */
  public static Builder builder(String name, String description) {
    return new Builder(name, description);
  }

  Tool asTool() {
    return new Tool(name, description, false, parameters, this::prepare);
  }

  private Tool.Action prepare(Arguments arguments) {
    Map<String, Object> values = new LinkedHashMap<>();
    parameters.forEach(
        parameter ->
            arguments.typed(parameter).ifPresent(value -> values.put(parameter.name(), value)));
    return bench -> {
      ToolCall call =
          new Call(
              bench.conversation,
              bench.session,
              bench.directory(),
              Collections.unmodifiableMap(values));
      return bench.watching(
          () ->
              Objects.requireNonNull(handler.apply(call), "The tool " + name + " returned null.")
                  .report());
    };
  }

  private static String named(String name) {
    Require.that(
        NAME.matcher(Require.given(name, "A name")).matches(),
        Text.quote(name) + " is not a name. Use up to 64 letters, digits, _ and -.");
    return name;
  }

  @Override
  public String toString() {
    return name;
  }

  /** Builds a {@link CustomTool}. */
  public static final class Builder {
    private final String name;
    private final String description;
    private final List<Parameter> parameters = new ArrayList<>();

    private Builder(String name, String description) {
      this.name = named(name);
      this.description = Require.given(description, "A description");
      Require.that(!description.isBlank(), "The tool " + name + " needs a description.");
    }

    /** Adds a string that the model must give. */
    public Builder argument(String name, String description) {
      return add(Parameter.text(name, Require.given(description, "A description")));
    }

    /**
     * Adds an argument that the model must give, with its JSON Schema as maps and lists. Its {@code
     * type} and {@code enum} are checked before the handler runs, and the rest is only told to the
     * model.
     */
    public Builder argument(String name, Map<String, ?> schema) {
      return add(new Parameter(name, true, Parameter.sorted(schema)));
    }

    /** Adds a string that the model may leave out. */
    public Builder optionalArgument(String name, String description) {
      return add(Parameter.text(name, Require.given(description, "A description")).optional());
    }

    /** Like {@link #argument(String, Map)}, for one that the model may leave out. */
    public Builder optionalArgument(String name, Map<String, ?> schema) {
      return add(new Parameter(name, false, Parameter.sorted(schema)));
    }

    private Builder add(Parameter parameter) {
      String given = named(parameter.name());
      Require.that(
          parameters.stream().noneMatch(other -> other.name().equals(given)),
          "The tool " + name + " has two arguments named " + given + ".");
      Require.that(
          parameter.schema().get("type") instanceof String type && TYPES.contains(type),
          "The schema of " + given + " needs a type, one of " + TYPES + ".");
      parameters.add(parameter);
      return this;
    }

    /**
     * Returns the tool. Its handler runs in this JVM, on the caller's thread, and calls may
     * overlap. The model reads the message of a {@link SandboxException} that it throws. Any other
     * exception is thrown from {@link SandboxTools#call}.
     */
    public CustomTool build(Function<ToolCall, ToolOutput> handler) {
      return new CustomTool(this, handler);
    }
  }
}
