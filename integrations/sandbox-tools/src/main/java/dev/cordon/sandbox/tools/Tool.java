package dev.cordon.sandbox.tools;

import java.util.Collections;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.function.Function;
import java.util.stream.Stream;

/**
 * A tool: what a model is told of it, and what it does. The names and arguments of those that ship
 * are promised for good.
 *
 * @param statesPolicy whether its description ends with what the sandbox may reach
 * @param prepare checks the arguments, so that a bad call opens no sandbox, and returns the work
 */
record Tool(
    String name,
    String purpose,
    boolean statesPolicy,
    List<Parameter> parameters,
    Function<Arguments, Action> prepare) {
  /** The work of one call. */
  interface Action {
    Report run(Workbench bench);
  }

  static Tool of(
      String name, String purpose, Function<Arguments, Action> prepare, Parameter... parameters) {
    return new Tool(name, purpose, false, List.of(parameters), prepare);
  }

  Tool statingPolicy() {
    return new Tool(name, purpose, true, parameters, prepare);
  }

  Tool with(Parameter parameter) {
    List<Parameter> more = Stream.concat(parameters.stream(), Stream.of(parameter)).toList();
    return new Tool(name, purpose, statesPolicy, more, prepare);
  }

  ToolDefinition definition(String policy) {
    // Always in one order, since providers cache prompts by their bytes.
    Map<String, Object> properties = new LinkedHashMap<>();
    parameters.forEach(parameter -> properties.put(parameter.name(), parameter.schema()));
    Map<String, Object> schema = new LinkedHashMap<>();
    schema.put("type", "object");
    schema.put("properties", Collections.unmodifiableMap(properties));
    schema.put(
        "required", parameters.stream().filter(Parameter::required).map(Parameter::name).toList());
    return new ToolDefinition(
        name, statesPolicy ? purpose + " " + policy : purpose, Collections.unmodifiableMap(schema));
  }
}
