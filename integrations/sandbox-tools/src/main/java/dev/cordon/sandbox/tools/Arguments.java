package dev.cordon.sandbox.tools;

import dev.cordon.sandbox.Snippet;
import dev.cordon.sandbox.internal.Require;
import dev.cordon.sandbox.internal.Text;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Optional;

/** A call's arguments, read as models write them. A null counts as left out. */
final class Arguments {
  private final Map<String, ?> given;

  Arguments(Tool tool, Map<String, ?> given) {
    this.given = given;
    List<String> known = tool.parameters.stream().map(Tool.Parameter::name).toList();
    for (String name : given.keySet()) {
      Require.that(
          known.contains(name) || given.get(name) == null,
          tool
              + " has no argument "
              + Text.quote(name)
              + ", so nothing was done. It takes "
              + known
              + ".");
    }
  }

  String required(String name) {
    return text(name).orElseThrow(() -> Require.invalid("The argument " + name + " is missing."));
  }

  Optional<String> optional(String name) {
    return text(name).filter(value -> !value.isBlank());
  }

  private Optional<String> text(String name) {
    Object value = given.get(name);
    Require.that(
        value == null || value instanceof String, "The argument " + name + " must be a string.");
    return Optional.ofNullable((String) value);
  }

  /** Reads a count above zero, from a number or its text. A fraction is rounded up. */
  Optional<Integer> count(String name) {
    Object value = given.get(name);
    if (value == null || value.toString().isBlank()) {
      return Optional.empty();
    }
    try {
      double number = Double.parseDouble(value.toString());
      if (number > 0) {
        return Optional.of((int) Math.ceil(number));
      }
    } catch (NumberFormatException e) {
      // Reported below.
    }
    throw Require.invalid("The argument " + name + " must be a number above 0.");
  }

  Snippet.Language language() {
    String name = optional("language").orElse("python");
    return switch (name.strip().toLowerCase(Locale.ROOT)) {
      case "python", "python3", "py" -> Snippet.Language.PYTHON;
      case "javascript", "js", "node", "nodejs" -> Snippet.Language.JAVASCRIPT;
      case "bash", "sh", "shell" -> Snippet.Language.BASH;
      default ->
          throw Require.invalid(
              "There is no interpreter for "
                  + Text.quote(name)
                  + ". Use python, javascript or bash.");
    };
  }
}
