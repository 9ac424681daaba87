package dev.cordon.sandbox.tools;

import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;

/** One argument of a tool, with its JSON Schema. */
record Parameter(String name, boolean required, Map<String, Object> schema) {
  static Parameter of(String name, String type, String description) {
    return new Parameter(name, true, sorted(Map.of("type", type, "description", description)));
  }

  static Parameter text(String name, String description) {
    return of(name, "string", description);
  }

  static Parameter number(String name, String description) {
    return of(name, "integer", description).optional();
  }

  static Parameter flag(String name, String description) {
    return of(name, "boolean", description).optional();
  }

  Parameter optional() {
    return new Parameter(name, false, schema);
  }

  Parameter oneOf(String... choices) {
    Map<String, Object> wider = new TreeMap<>(schema);
    wider.put("enum", List.of(choices));
    return new Parameter(name, required, sorted(wider));
  }

  /** Copies a schema, always in one order, since providers cache prompts by their bytes. */
  static Map<String, Object> sorted(Map<?, ?> schema) {
    Map<String, Object> copy = new TreeMap<>();
    schema.forEach((key, value) -> copy.put(key.toString(), frozen(value)));
    return Collections.unmodifiableMap(copy);
  }

  private static Object frozen(Object value) {
    if (value instanceof List<?> items) {
      return items.stream().map(Parameter::frozen).toList();
    }
    return value instanceof Map<?, ?> members ? sorted(members) : value;
  }
}
