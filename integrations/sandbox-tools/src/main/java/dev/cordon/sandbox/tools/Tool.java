package dev.cordon.sandbox.tools;

import dev.cordon.sandbox.internal.Require;
import dev.cordon.sandbox.internal.Text;
import java.util.Collections;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.TreeMap;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** The tools, as a model is told of them. Their names and arguments are promised for good. */
@SuppressWarnings("ImmutableEnumChecker")
enum Tool {
  RUN_CODE(
      "Runs code in a private Linux sandbox, as a notebook cell. Variables and files are kept"
          + " between calls, and the working directory is /workspace. Returns what was printed, the"
          + " last expression's value and any error. Charts are captured. Nobody can answer"
          + " input().",
      new Parameter("code", "string", true, "The code to run."),
      new Parameter(
          "language",
          "string",
          false,
          "The default is python.",
          List.of("python", "javascript", "bash")),
      Parameter.TIMEOUT),
  RUN_COMMAND(
      "Runs a Bash command line in the sandbox, starting afresh in /workspace, with no input."
          + " Returns its output and exit code. What a process started with & prints later comes"
          + " with later results.",
      new Parameter("command", "string", true, "The command line."),
      Parameter.TIMEOUT),
  READ_FILE(
      "Reads a text file or a PNG image in the sandbox.",
      Parameter.PATH,
      new Parameter("start_line", "integer", false, "The first line to read, counted from 1."),
      new Parameter("line_count", "integer", false, "How many lines to read. The default is all.")),
  WRITE_FILE(
      "Creates or replaces a text file in the sandbox, and creates its folders.",
      Parameter.PATH,
      new Parameter("content", "string", true, "The file's whole content.")),
  LIST_FILES(
      "Lists a folder in the sandbox. Files that were uploaded for you are in /workspace.",
      new Parameter("path", "string", false, "The folder. The default is /workspace."));

  record Parameter(
      String name, String type, boolean required, String description, List<String> choices) {
    static final Parameter PATH =
        new Parameter("path", "string", true, "Absolute, or relative to /workspace.");
    static final Parameter TIMEOUT =
        new Parameter(
            "timeout_seconds",
            "integer",
            false,
            "Stops it sooner than the sandbox's own limit would.");

    Parameter(String name, String type, boolean required, String description) {
      this(name, type, required, description, List.of());
    }

    Map<String, Object> schema() {
      Map<String, Object> schema = new TreeMap<>(Map.of("type", type, "description", description));
      if (!choices.isEmpty()) {
        schema.put("enum", choices);
      }
      return Collections.unmodifiableMap(schema);
    }
  }

  private final String purpose;
  final List<Parameter> parameters;

  Tool(String purpose, Parameter... parameters) {
    this.purpose = purpose;
    this.parameters = List.of(parameters);
  }

  static Tool named(String name) {
    return Stream.of(values())
        .filter(tool -> tool.toString().equals(name))
        .findFirst()
        .orElseThrow(
            () ->
                Require.invalid(
                    "There is no tool "
                        + Text.quote(name)
                        + ". The tools are "
                        + List.of(values())
                        + "."));
  }

  static List<ToolDefinition> definitions(@Nullable PolicySummary summary) {
    String policy = summary == null ? PolicySummary.UNKNOWN : summary.describe();
    return Stream.of(values())
        .map(
            tool ->
                tool.definition(
                    tool == RUN_CODE && summary != null
                        ? policy + summary.describeFunctions()
                        : policy))
        .toList();
  }

  private ToolDefinition definition(String policy) {
    // Always in one order, since providers cache prompts by their bytes.
    Map<String, Object> properties = new LinkedHashMap<>();
    parameters.forEach(parameter -> properties.put(parameter.name, parameter.schema()));
    Map<String, Object> schema = new LinkedHashMap<>();
    schema.put("type", "object");
    schema.put("properties", Collections.unmodifiableMap(properties));
    schema.put(
        "required", parameters.stream().filter(Parameter::required).map(Parameter::name).toList());
    return new ToolDefinition(
        toString(),
        this == RUN_CODE || this == RUN_COMMAND ? purpose + " " + policy : purpose,
        Collections.unmodifiableMap(schema));
  }

  @Override
  public String toString() {
    return name().toLowerCase(Locale.ROOT);
  }
}
