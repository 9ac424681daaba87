package dev.cordon.sandbox.core.internal.policy;

import dev.cordon.sandbox.Capabilities;
import dev.cordon.sandbox.Limits;
import dev.cordon.sandbox.internal.EgressRule;
import dev.cordon.sandbox.internal.Require;
import dev.cordon.sandbox.internal.Text;
import java.nio.file.InvalidPathException;
import java.nio.file.Path;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.function.BiConsumer;
import java.util.function.Consumer;
import java.util.stream.Stream;

/** Reads the keys that a policy and a ceiling both have. */
final class SharedKeys {
  private SharedKeys() {}

  /** Returns a list of rules, unless YAML's commas have cut one of them in two. */
  static List<Value> rules(Value list) {
    List<Value> rules = list.items();
    boolean afterPath = false;
    for (Value rule : rules) {
      String text = rule.text();
      // Either half would parse: "GET" as a host, and the rest as a rule that says something else.
      if (EgressRule.isMethod(text)) {
        throw rule.place()
            .refusal(
                Text.quote(text)
                    + " is a method with no host. Inside [ ] a comma ends an item, so put the whole"
                    + " rule in quotes: \"GET,HEAD example.com/docs\". For a host of that name, put"
                    + " https:// before it.");
      }
      rule.place()
          .require(
              !(afterPath && rule.node() instanceof Node.Scalar item && item.afterBareComma()),
              "A comma after a path may be part of it. Put each rule in quotes.");
      afterPath = text.replace("://", "").contains("/");
    }
    return rules;
  }

  static List<Value> scope(Section section) {
    String purpose = "where the secret may be sent, such as \"GET api.example.com/v1\".";
    Value scope = section.require("scope", purpose);
    List<Value> rules = rules(scope);
    scope.place().require(!rules.isEmpty(), "The scope is empty. Say " + purpose);
    return rules;
  }

  static Value fromEnv(Section section) {
    Value variable = section.require("fromEnv", "the variable that holds the secret.");
    requireVariableName(variable.place(), variable.text(), "fromEnv");
    return variable;
  }

  /** Checks a header's name ahead of the builders, which would quote a secret that follows it. */
  static Value header(Value header) {
    header
        .place()
        .require(
            header.text().matches("[A-Za-z0-9_-]{1,100}"),
            "header must be a header's name alone, such as X-Api-Key. Remove anything after it.");
    return header;
  }

  /** Checks a name ahead of the builders, whose refusals quote it. */
  static void requireVariableName(Place place, String name, String what) {
    place.require(
        name.matches("[A-Za-z_][A-Za-z0-9_]*"),
        what
            + " must be the name of a variable, with no $ and no value. Use letters, digits and _,"
            + " as in API_TOKEN.");
  }

  static void hosts(Section root, BiConsumer<String, String> pin) {
    for (Node.Entry entry : root.entries("hosts")) {
      String address = new Value("A name under hosts", entry.value()).text();
      entry.place().run(() -> pin.accept(entry.key(), address));
    }
  }

  static void trust(Section root, Consumer<Path> trust) {
    for (Value item : root.items("trust")) {
      Path file = beside(item);
      item.place().run(() -> trust.accept(file));
    }
  }

  private static Path beside(Value item) {
    String path = item.text();
    String cure = "trust takes the path of a certificate file, not its content. Check the path.";
    item.place().require(!path.contains("\n") && !path.contains("-----"), cure);
    try {
      return item.place().file().resolveSibling(path);
    } catch (InvalidPathException e) {
      throw item.place().refusal(cure);
    }
  }

  /** Passes on an image's name. A path in it is relative to the file, like any other. */
  static void image(Value name, Consumer<String> setter) {
    name.into(
        text -> {
          String[] parts = text.split(":", 3);
          if (parts.length > 1 && parts[0].matches("oci|docker-archive")) {
            parts[1] = path(name.place(), parts[1]).toString();
          }
          setter.accept(String.join(":", parts));
        });
  }

  static Path source(Section mount) {
    Value source = mount.require("source", "the folder on this machine.");
    String text = source.text();
    return source.place().get(() -> path(source.place(), text));
  }

  static Path path(Place place, String text) {
    Require.that(
        !text.isEmpty() && !text.startsWith("~") && !text.startsWith("$"),
        "Write the path in full, or relative to this file: ~ and variables are not expanded.");
    try {
      return place.file().resolveSibling(text).toAbsolutePath().normalize();
    } catch (InvalidPathException e) {
      throw Require.invalid("This JVM cannot name that path. Start it in a UTF-8 locale.");
    }
  }

  static Capabilities.Isolation isolation(Value value) {
    return constant(value, "isolation", Capabilities.Isolation.values());
  }

  /** Reads an enum's constant, which a file spells as in {@code user-space-kernel}. */
  static <E extends Enum<E>> E constant(Value value, String what, E[] constants) {
    List<String> names = Stream.of(constants).map(each -> spell(each.name())).toList();
    int index = names.indexOf(spell(value.text()));
    int last = names.size() - 1;
    value
        .place()
        .require(
            index >= 0,
            "%s must be %s or %s."
                .formatted(what, String.join(", ", names.subList(0, last)), names.get(last)));
    return constants[index];
  }

  private static String spell(String name) {
    return name.toLowerCase(Locale.ROOT).replace('_', '-');
  }

  static Limits limits(Value mapping) {
    Limits.Builder limits = Limits.builder();
    Map<String, Consumer<String>> setters = new LinkedHashMap<>();
    setters.put("memory", text -> limits.memory(Quantities.size(text)));
    setters.put("cpus", text -> limits.cpus(Quantities.cores(text)));
    setters.put("disk", text -> limits.disk(Quantities.size(text)));
    setters.put("processes", text -> limits.processes(Quantities.count(text)));
    setters.put("bandwidth", text -> limits.bandwidth(Quantities.rate(text)));
    setters.put("connections", text -> limits.connections(Quantities.count(text)));
    setters.put("dnsQuestions", text -> limits.dnsQuestions(Quantities.count(text)));
    setters.put("output", text -> limits.output(Quantities.size(text)));
    setters.put("audit", text -> limits.audit(Quantities.size(text)));
    setters.put("commandTimeout", text -> limits.commandTimeout(Quantities.duration(text)));
    setters.put("lifetime", text -> limits.lifetime(Quantities.duration(text)));
    setters.put(
        "idle",
        text -> {
          if (!text.equalsIgnoreCase("off")) {
            limits.idle(Quantities.duration(text));
          }
        });
    setters.put("functionRate", text -> limits.functionRate(Quantities.count(text)));
    setters.put("functionConcurrency", text -> limits.functionConcurrency(Quantities.count(text)));
    setters.put("functionPayload", text -> limits.functionPayload(Quantities.size(text)));
    Section section = new Section(mapping, List.copyOf(setters.keySet()));
    setters.forEach((key, setter) -> section.find(key).ifPresent(value -> value.into(setter)));
    return limits.build();
  }
}
