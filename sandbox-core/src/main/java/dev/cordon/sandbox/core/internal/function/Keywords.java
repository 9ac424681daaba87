package dev.cordon.sandbox.core.internal.function;

import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.harrel.jsonschema.EvaluationContext;
import dev.harrel.jsonschema.Evaluator;
import dev.harrel.jsonschema.JsonNode;
import java.util.ArrayList;
import java.util.Collection;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeMap;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;

/**
 * Runs first in each subschema. It meters the validator, and takes over the keywords whose cost the
 * arguments could blow up.
 */
final class Keywords implements Evaluator {
  /** The validator passes no state of its caller's to an evaluator. */
  static final ThreadLocal<Effort> EFFORT = new ThreadLocal<>();

  private static final String SPACE = "\\s\\p{Zs}\\u2028\\u2029\\ufeff";

  // Made once, since each value that fails keeps it.
  private final Result mismatch;
  private final @Nullable Pattern pattern;
  private final List<Pattern> keys = new ArrayList<>();
  private final boolean unique;
  private final boolean hasEnum;

  /** Takes its keywords out of the subschema. One with a bad value stays, for the metaschema. */
  Keywords(ObjectNode schema) {
    boolean hasPattern = schema.path("pattern").isTextual();
    String source = hasPattern ? schema.remove("pattern").asText() : "";
    mismatch = Result.failure("The text does not match the pattern " + source);
    hasEnum = schema.has("enum");
    pattern = hasPattern ? compile(source) : null;
    unique = schema.path("uniqueItems").isBoolean() && schema.remove("uniqueItems").asBoolean();
    if (schema.get("patternProperties") instanceof ObjectNode byPattern) {
      ObjectNode translated = schema.putObject("patternProperties");
      for (var entry : byPattern.properties()) {
        Pattern key = compile(entry.getKey());
        keys.add(key);
        translated.set(key.pattern(), entry.getValue());
      }
    }
  }

  /** Reads a pattern as ECMAScript does where Java would accept more, as "a\n" for "^a$". */
  private static Pattern compile(String source) {
    StringBuilder java = new StringBuilder();
    boolean inClass = false;
    for (int at = 0; at < source.length(); at++) {
      char next = source.charAt(at);
      if (next == '\\' && ++at < source.length()) {
        char escaped = source.charAt(at);
        java.append(
            escaped == 's'
                ? "[" + SPACE + "]"
                : escaped == 'S' ? "[^" + SPACE + "]" : "\\" + escaped);
      } else if (inClass) {
        java.append(next == '[' || next == '&' ? "\\" : "").append(next);
        inClass = next != ']';
      } else {
        java.append(next == '$' ? "\\z" : String.valueOf(next));
        inClass = next == '[';
      }
    }
    return Pattern.compile(java.toString());
  }

  @Override
  public int getOrder() {
    return Integer.MIN_VALUE;
  }

  @Override
  public Result evaluate(EvaluationContext context, JsonNode value) {
    Effort effort = EFFORT.get();
    // An error or an annotation keeps the paths that led to it, and may quote the value.
    effort.allocate(200 + 8L * value.getJsonPointer().length() + size(value));
    if (value.isString()
        && pattern != null
        && !pattern.matcher(effort.metered(value.asString())).find()) {
      return mismatch;
    }
    if (hasEnum) {
      // The validator hashes all that the value holds, each time.
      effort.allocate(32 * descendants(value));
    }
    if (value.isObject()) {
      // The validator then matches these again, which is known to take no longer.
      for (Pattern key : keys) {
        value.asObject().keySet().forEach(name -> key.matcher(effort.metered(name)).find());
      }
    }
    if (value.isArray() && unique) {
      // A set of strings stays fast when their hashes collide.
      Set<String> seen = new HashSet<>();
      for (JsonNode item : value.asArray()) {
        String text = canonical(item);
        effort.allocate(64 + 2L * text.length());
        if (!seen.add(text)) {
          return Result.failure("The array holds an item twice");
        }
      }
    }
    return Result.success();
  }

  private static long size(JsonNode value) {
    return switch (value.getNodeType()) {
      case STRING -> 2L * value.asString().length();
      case ARRAY -> 32L * value.asArray().size();
      case OBJECT -> 32L * value.asObject().size();
      default -> 0;
    };
  }

  private static long descendants(JsonNode value) {
    Collection<JsonNode> members =
        value.isArray()
            ? value.asArray()
            : value.isObject() ? value.asObject().values() : List.of();
    long count = members.size();
    for (JsonNode member : members) {
      count += descendants(member);
    }
    return count;
  }

  private static String canonical(JsonNode value) {
    return switch (value.getNodeType()) {
      case STRING -> quoted(value.asString());
      case ARRAY ->
          value.asArray().stream()
              .map(Keywords::canonical)
              .collect(Collectors.joining(",", "[", "]"));
      case OBJECT -> {
        Map<String, String> sorted = new TreeMap<>();
        value.asObject().forEach((key, member) -> sorted.put(quoted(key), canonical(member)));
        yield sorted.toString();
      }
      case INTEGER, NUMBER -> value.asNumber().stripTrailingZeros().toString();
      case BOOLEAN -> String.valueOf(value.asBoolean());
      case NULL -> "null";
    };
  }

  private static String quoted(String text) {
    return "\"" + text.length() + "\"" + text;
  }
}
