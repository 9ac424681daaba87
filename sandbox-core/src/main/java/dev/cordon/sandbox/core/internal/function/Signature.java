package dev.cordon.sandbox.core.internal.function;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.ArrayNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.cordon.sandbox.HostFunction;
import dev.cordon.sandbox.internal.FunctionNames;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.StringJoiner;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import java.util.stream.StreamSupport;

/** A function as Python has it, for the model, for docstrings and for the sandbox's libraries. */
public final class Signature {
  private static final int DEEPEST = 4;
  private static final Map<String, String> TYPES =
      Map.of(
          "string", "str",
          "integer", "int",
          "number", "float",
          "boolean", "bool",
          "null", "None",
          "array", "list",
          "object", "dict");
  private static final List<String> NOTED =
      List.of(
          ("format pattern minimum exclusiveMinimum maximum exclusiveMaximum minLength maxLength"
                  + " minItems maxItems default")
              .split(" "));

  private record Parameter(String name, JsonNode schema, boolean required) {}

  private final HostFunction function;
  private final Schema schema;
  private final JsonNode root;
  private final List<Parameter> parameters;
  // A few references can stand for a type of any size.
  private int typesLeft = 500;

  private Signature(HostFunction function) {
    this.function = function;
    schema = Schema.of(function);
    root = followed(schema.tree);
    parameters = properties(root);
  }

  /** Returns the signature on one line, and under it what the function and its parameters mean. */
  public static String describe(HostFunction function) {
    return new Signature(function).describe();
  }

  /** Returns what the libraries in the sandbox make their functions from, as JSON. */
  public static String catalog(List<HostFunction> functions) {
    ArrayNode catalog = JsonText.MAPPER.createArrayNode();
    functions.forEach(function -> new Signature(function).addTo(catalog.addObject()));
    return catalog.toString();
  }

  private void addTo(ObjectNode entry) {
    entry.put("name", function.name()).put("doc", describe()).put("open", isOpen());
    ArrayNode all = entry.putArray("parameters");
    for (Parameter parameter : parameters) {
      if (FunctionNames.isIdentifier(parameter.name)) {
        all.addObject()
            .put("name", parameter.name)
            .put("required", parameter.required)
            .put("nullable", mayBe("null", parameter.schema, 0))
            .put("object", mayBe("object", parameter.schema, 0));
      }
    }
  }

  /** Required ones come first, as Python needs them. */
  private static List<Parameter> properties(JsonNode object) {
    List<String> required = items(object.path("required")).map(JsonNode::asText).toList();
    Map<String, JsonNode> all = new LinkedHashMap<>();
    object.path("properties").properties().forEach(each -> all.put(each.getKey(), each.getValue()));
    required.forEach(name -> all.putIfAbsent(name, JsonText.MAPPER.createObjectNode()));
    return all.entrySet().stream()
        .map(
            each -> new Parameter(each.getKey(), each.getValue(), required.contains(each.getKey())))
        .sorted(Comparator.comparing(parameter -> !parameter.required))
        .toList();
  }

  /** Returns whether it has arguments that Python's parameters do not cover. */
  private boolean isOpen() {
    JsonNode more = root.path("additionalProperties");
    return (more.isMissingNode() ? !root.has("properties") : more.isObject() || more.asBoolean())
        || Stream.of("patternProperties", "allOf", "anyOf", "oneOf", "if").anyMatch(root::has)
        || parameters.stream().anyMatch(each -> !FunctionNames.isIdentifier(each.name));
  }

  private String describe() {
    StringJoiner line = new StringJoiner(", ", function.name() + "(", ")");
    List<String> notes = new ArrayList<>(function.description().strip().lines().toList());
    for (Parameter parameter : parameters) {
      boolean named = FunctionNames.isIdentifier(parameter.name);
      String type = type(parameter.schema, 0);
      if (named) {
        line.add(parameter.name + ": " + type + (parameter.required ? "" : " = ..."));
      } else {
        notes.add(
            "**{\"%s\": %s} is %s"
                .formatted(parameter.name, type, parameter.required ? "required" : "optional"));
      }
      note(parameter.name, parameter.schema, 0, notes);
    }
    if (isOpen()) {
      line.add("**more");
    }
    return line + notes.stream().map(note -> "\n    " + note).collect(Collectors.joining());
  }

  private void note(String path, JsonNode given, int depth, List<String> notes) {
    JsonNode node = followed(given);
    String rules =
        NOTED.stream()
            .filter(node::has)
            .map(keyword -> keyword + " " + node.get(keyword))
            .collect(Collectors.joining(", "));
    String meaning = given.path("description").asText(node.path("description").asText());
    String text = (meaning + (rules.isEmpty() ? "" : " (" + rules + ")")).strip();
    if (!text.isEmpty()) {
      notes.add(path + ": " + text.replaceAll("\\s+", " "));
    }
    JsonNode object = node.has("items") ? followed(node.get("items")) : node;
    for (Parameter member : depth < 2 ? properties(object) : List.<Parameter>of()) {
      if (typesLeft-- > 0) {
        note(path + "." + member.name, member.schema, depth + 1, notes);
      }
    }
  }

  private String type(JsonNode given, int depth) {
    JsonNode node = followed(given);
    if (depth > DEEPEST || (depth > 0 && typesLeft-- <= 0)) {
      return "Any";
    }
    Stream<String> choices;
    if (node.has("const")) {
      choices = Stream.of(node.get("const").toString());
    } else if (node.has("enum")) {
      choices = items(node.get("enum")).map(JsonNode::toString);
    } else if (node.has("type")) {
      choices = types(node).map(name -> type(name, node, depth + 1));
    } else {
      choices = alternatives(node).map(each -> type(each, depth + 1));
    }
    String type = choices.distinct().collect(Collectors.joining(" | "));
    return type.isEmpty() ? "Any" : type;
  }

  private String type(String name, JsonNode node, int depth) {
    if (name.equals("array") && node.path("items").isObject()) {
      return "list[" + type(node.get("items"), depth) + "]";
    }
    if (name.equals("object") && !node.path("properties").isEmpty()) {
      return properties(node).stream()
          .map(
              each ->
                  "\"%s\"%s: %s"
                      .formatted(each.name, each.required ? "" : "?", type(each.schema, depth)))
          .collect(Collectors.joining(", ", "{", "}"));
    }
    return TYPES.getOrDefault(name, "Any");
  }

  private boolean mayBe(String type, JsonNode given, int depth) {
    JsonNode node = followed(given);
    if (node.has("type")) {
      return types(node).anyMatch(type::equals);
    }
    return depth > 1
        || alternatives(node).findAny().isEmpty()
        || alternatives(node).anyMatch(each -> mayBe(type, each, depth + 1));
  }

  private JsonNode followed(JsonNode node) {
    return node.path("$ref").isTextual() ? schema.resolve(node.get("$ref").asText()) : node;
  }

  private static Stream<String> types(JsonNode node) {
    JsonNode type = node.get("type");
    return (type.isArray() ? items(type) : Stream.of(type)).map(JsonNode::asText);
  }

  private static Stream<JsonNode> alternatives(JsonNode node) {
    return Stream.concat(items(node.path("anyOf")), items(node.path("oneOf")));
  }

  private static Stream<JsonNode> items(JsonNode array) {
    return StreamSupport.stream(array.spliterator(), false);
  }
}
