package dev.cordon.sandbox.core.internal.policy;

import dev.cordon.sandbox.SandboxException;
import java.util.HashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.function.Consumer;
import java.util.function.Function;

/** A node that is asked to have a certain shape. {@code name} is what refusals call it. */
record Value(String name, Node node) {
  Place place() {
    return node.place();
  }

  /** Returns the text exactly as it was written, which may be empty. */
  String verbatim() {
    if (node instanceof Node.Scalar scalar) {
      return scalar.text();
    }
    throw wrongShape("must be a single value. Put it in quotes if it holds a colon or brackets.");
  }

  String text() {
    String text = verbatim().replace('\u00a0', ' ').strip();
    if (text.isEmpty()) {
      throw empty();
    }
    return text;
  }

  <T> T as(Function<String, T> conversion) {
    String text = text();
    return place().get(() -> conversion.apply(text));
  }

  void into(Consumer<String> setter) {
    String text = text();
    place().run(() -> setter.accept(text));
  }

  boolean isTrue() {
    return switch (text().toLowerCase(Locale.ROOT)) {
      case "true", "yes", "on" -> true;
      case "false", "no", "off" -> false;
      default -> throw wrongShape("must be true or false.");
    };
  }

  /** Returns the items of a list. Anything else stands for a list of one. */
  List<Value> items() {
    if (node instanceof Node.Missing) {
      throw place().refusal(name + " has no value. Give it one, or write [] for none.");
    }
    return node instanceof Node.Sequence sequence
        ? sequence.items().stream().map(item -> new Value("An item of " + name, item)).toList()
        : List.of(this);
  }

  /** Returns the entries of a mapping, whose keys all differ. */
  List<Node.Entry> entries() {
    if (!(node instanceof Node.Mapping mapping)) {
      throw wrongShape("must hold keys and values. Write each as \"key: value\", with the space.");
    }
    Map<String, Place> seen = new HashMap<>();
    for (Node.Entry entry : mapping.entries()) {
      Place first = seen.putIfAbsent(entry.key(), entry.place());
      if (first != null) {
        throw entry
            .place()
            .refusal(
                "The key %s is repeated from line %d. Merge the two, or remove one."
                    .formatted(Names.key(entry), first.line()));
      }
    }
    return mapping.entries();
  }

  private SandboxException wrongShape(String complaint) {
    return node instanceof Node.Missing ? empty() : place().refusal(name + " " + complaint);
  }

  private SandboxException empty() {
    return place().refusal(name + " has no value. Give it one, or remove it.");
  }
}
