package dev.cordon.sandbox.core.internal.function;

import com.fasterxml.jackson.core.JsonProcessingException;
import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.cordon.sandbox.HostFunction;
import dev.cordon.sandbox.internal.Require;
import dev.cordon.sandbox.internal.Text;
import dev.harrel.jsonschema.EvaluatorFactory;
import dev.harrel.jsonschema.InvalidSchemaException;
import dev.harrel.jsonschema.JsonSchemaException;
import dev.harrel.jsonschema.MessageProvider;
import dev.harrel.jsonschema.Validator;
import dev.harrel.jsonschema.ValidatorFactory;
import dev.harrel.jsonschema.providers.JacksonNode;
import java.net.URI;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.stream.Collectors;

/** The compiled schema of a function's arguments. It has no means to fetch anything. */
public final class Schema {
  // A resolver makes a spec for each conversation, and compiling takes milliseconds.
  private static final Map<String, Schema> COMPILED = new ConcurrentHashMap<>();
  private static final int MOST_KEPT = 512;
  private static final String OWN_KEYWORD = "x-cordon-keywords";
  private static final MessageProvider MESSAGES = MessageProvider.fromLocale(Locale.ROOT);
  private static final Set<String> DATA =
      Set.of("const", "enum", "default", "examples", "dependentRequired", "$vocabulary");
  private static final Set<String> BY_NAME =
      Set.of(
          "properties",
          "patternProperties",
          "dependentSchemas",
          "dependencies",
          "$defs",
          "definitions");

  final JsonNode tree;
  private final Validator validator;
  private final URI id;

  private Schema(String text) throws JsonProcessingException {
    // As a file that was saved with a byte order mark has it.
    tree = JsonText.MAPPER.readTree(text.replaceFirst("^\ufeff", ""));
    JsonNode type = tree.path("type");
    if (!tree.isObject() || (type.isTextual() && !type.asText().equals("object"))) {
      throw new IllegalArgumentException(
          "It must describe an object, with a property for each parameter");
    }
    List<Keywords> own = new ArrayList<>();
    JsonNode metered = tree.deepCopy();
    prepare(metered, own);
    validator =
        new ValidatorFactory()
            .withJsonNodeFactory(new JacksonNode.Factory(JsonText.MAPPER))
            .withMessageProvider(Schema::message)
            .withEvaluatorFactory(
                new EvaluatorFactory.Builder()
                    .withKeyword(OWN_KEYWORD, index -> own.get(index.asInteger().intValue()))
                    .build())
            .createValidator();
    id = validator.registerSchema(URI.create("https://cordon.invalid/arguments"), metered);
  }

  /** Throws {@code INVALID_ARGUMENT} for a schema that cannot be enforced. */
  public static Schema of(HostFunction function) {
    Schema schema = COMPILED.get(function.schema());
    if (schema == null) {
      schema = compile(function);
      if (COMPILED.size() >= MOST_KEPT) {
        COMPILED.clear();
      }
      COMPILED.put(function.schema(), schema);
    }
    return schema;
  }

  private static Schema compile(HostFunction function) {
    String problem;
    try {
      return new Schema(function.schema());
    } catch (JsonProcessingException e) {
      problem = "It is not JSON: " + e.getOriginalMessage();
    } catch (InvalidSchemaException e) {
      problem = describe(e.getErrors());
    } catch (JsonSchemaException | IllegalArgumentException e) {
      problem = String.valueOf(e.getMessage());
    }
    throw Require.invalid(
        "The schema of the function %s cannot be used. %s."
            .formatted(function.name(), Text.printable(problem)));
  }

  private void prepare(JsonNode node, List<Keywords> own) {
    if (node instanceof ObjectNode schema) {
      requireLocal(schema.path("$ref"));
      requireLocal(schema.path("$dynamicRef"));
      own.add(new Keywords(schema));
      schema.put(OWN_KEYWORD, own.size() - 1);
      for (var entry : schema.properties()) {
        if (BY_NAME.contains(entry.getKey())) {
          entry.getValue().forEach(member -> prepare(member, own));
        } else if (!DATA.contains(entry.getKey())) {
          prepare(entry.getValue(), own);
        }
      }
    } else {
      node.forEach(item -> prepare(item, own));
    }
  }

  private void requireLocal(JsonNode reference) {
    String target = reference.isTextual() ? reference.asText() : "#";
    if (!target.startsWith("#")) {
      throw new IllegalArgumentException(
          "It refers to "
              + Text.quote(target)
              + ", and nothing is fetched. Put that under $defs, and refer to \"#/$defs/name\"");
    }
    if (target.startsWith("#/") && !target.contains("%") && resolve(target).isMissingNode()) {
      throw new IllegalArgumentException("It refers to " + Text.quote(target) + ", which it lacks");
    }
  }

  JsonNode resolve(String reference) {
    return reference.matches("#(/.*)?") ? tree.at(reference.substring(1)) : tree.path(0);
  }

  /** Throws a {@link Refusal} unless the arguments fit. */
  void check(String arguments, Effort effort) {
    Keywords.EFFORT.set(effort);
    try {
      Validator.Result result = validator.validate(id, arguments);
      if (!result.isValid()) {
        throw Refusal.invalid(
            "The arguments do not fit the schema. " + describe(result.getErrors()) + ".");
      }
    } catch (StackOverflowError e) {
      throw Effort.tooMuch();
    } finally {
      Keywords.EFFORT.remove();
    }
  }

  /** The validator words every error, and each may quote a whole enum of the schema's. */
  private static String message(String key, Object... arguments) {
    String message = MESSAGES.getMessage(key, arguments);
    Effort effort = Keywords.EFFORT.get();
    if (effort != null) {
      effort.allocate(2L * message.length());
    }
    return message;
  }

  private static String describe(List<dev.harrel.jsonschema.Error> errors) {
    return errors.stream()
        .map(Schema::describe)
        .distinct()
        .limit(4)
        .collect(Collectors.joining(". "));
  }

  private static String describe(dev.harrel.jsonschema.Error error) {
    String place = error.getInstanceLocation();
    String what = error.getKeyword() == null ? "It is not allowed here" : error.getError();
    return (place.isEmpty() ? "" : "At " + brief(place) + ": ") + brief(what);
  }

  private static String brief(String text) {
    return text.length() <= 300
        ? text
        : text.substring(0, 150) + "..." + text.substring(text.length() - 150);
  }
}
