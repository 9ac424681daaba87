package dev.cordon.sandbox.tools;

import dev.cordon.sandbox.SandboxException;
import dev.cordon.sandbox.Snippet;
import dev.cordon.sandbox.internal.Require;
import dev.cordon.sandbox.internal.Text;
import java.math.BigDecimal;
import java.time.Duration;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Optional;
import java.util.stream.Stream;

/** A call's arguments, read as models write them. A null counts as left out. */
final class Arguments {
  private final Map<String, ?> given;

  Arguments(Tool tool, Map<String, ?> given) {
    this.given = given;
    List<String> known = tool.parameters().stream().map(Parameter::name).toList();
    for (String name : given.keySet()) {
      Require.that(
          known.contains(name) || given.get(name) == null,
          tool.name()
              + " has no argument "
              + Text.quote(name)
              + ", so nothing was done. It takes "
              + known
              + ".");
    }
  }

  String required(String name) {
    return text(name).orElseThrow(() -> missing(name));
  }

  static SandboxException missing(String name) {
    return Require.invalid("The argument " + name + " is missing.");
  }

  Optional<String> optional(String name) {
    return text(name).filter(value -> !value.isBlank());
  }

  Optional<String> text(String name) {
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

  /** Reads a whole number from zero up. */
  Optional<Integer> amount(String name) {
    Optional<Double> number = number(name);
    Require.that(number.orElse(0.0) >= 0, "The argument " + name + " cannot be below 0.");
    return number.map(value -> (int) Math.ceil(value));
  }

  /** Reads this many distances on a screen, from an array or its text. Fractions are dropped. */
  Optional<List<Integer>> pixels(String name, int count, String example) {
    String item = " *\\d{1,6}(\\.\\d{1,30})? *";
    return word(name)
        .map(
            text -> {
              String items = text.replaceAll("^[\\[(]|[\\])]$", "");
              Require.that(
                  items.matches(item + "(," + item + "){" + (count - 1) + "}"),
                  "The argument %s must be %s whole numbers from 0 up, such as %s."
                      .formatted(name, count, example));
              return Stream.of(items.split(","))
                  .map(number -> (int) Double.parseDouble(number))
                  .toList();
            });
  }

  Duration seconds(String name, int most) {
    double seconds = number(name).orElseThrow(() -> missing(name));
    Require.that(
        seconds >= 0 && seconds <= most,
        "The argument " + name + " must be from 0 to " + most + " seconds.");
    return Duration.ofMillis(Math.round(seconds * 1000));
  }

  Optional<Boolean> flag(String name) {
    Optional<String> word = word(name).map(text -> text.toLowerCase(Locale.ROOT));
    Require.that(
        word.orElse("true").matches("true|false"),
        "The argument " + name + " must be true or false.");
    return word.map(Boolean::valueOf);
  }

  private Optional<String> word(String name) {
    return Optional.ofNullable(given.get(name))
        .map(value -> value.toString().strip())
        .filter(text -> !text.isEmpty());
  }

  private Optional<Double> number(String name) {
    Optional<String> word = word(name);
    Require.that(
        word.orElse("0").matches("-?\\d{1,30}(\\.\\d{1,30})?([eE][-+]?\\d{1,2})?"),
        "The argument " + name + " must be a number.");
    return word.map(Double::valueOf);
  }

  private Optional<Long> integer(String name) {
    try {
      return number(name)
          .flatMap(valid -> word(name))
          .map(BigDecimal::new)
          .map(BigDecimal::longValueExact);
    } catch (ArithmeticException e) {
      throw Require.invalid("The argument " + name + " must be a whole number of 64 bits.");
    }
  }

  /** Reads an argument as its schema's type. */
  Optional<?> typed(Parameter parameter) {
    String name = parameter.name();
    String type = String.valueOf(parameter.schema().get("type"));
    Optional<?> value =
        switch (type) {
          case "string" -> text(name);
          case "integer" -> integer(name);
          case "number" -> number(name);
          case "boolean" -> flag(name);
          default -> Optional.ofNullable(given.get(name));
        };
    if (value.isEmpty()) {
      if (parameter.required()) {
        throw missing(name);
      }
      return value;
    }
    Require.that(
        (!type.equals("array") || value.get() instanceof List<?>)
            && (!type.equals("object") || value.get() instanceof Map<?, ?>),
        "The argument " + name + " must be a JSON " + type + ".");
    if (parameter.schema().get("enum") instanceof List<?> choices) {
      Require.that(
          choices.stream().anyMatch(choice -> isSame(choice, value.get())),
          "The argument " + name + " must be one of " + choices + ".");
    }
    return value;
  }

  private static boolean isSame(Object choice, Object value) {
    return (choice instanceof Number one && value instanceof Number other)
        ? one.doubleValue() == other.doubleValue()
        : choice.equals(value);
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
