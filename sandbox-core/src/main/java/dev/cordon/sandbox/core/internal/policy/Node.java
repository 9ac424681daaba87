package dev.cordon.sandbox.core.internal.policy;

import java.util.List;

/**
 * A part of a YAML or JSON document. Every scalar stays the text that was written, so YAML's
 * guesses about {@code no}, {@code 010} and {@code 1:30} never apply.
 */
sealed interface Node {
  Place place();

  /** {@code afterBareComma} marks an unquoted list item with only a comma since the last one. */
  record Scalar(Place place, String text, boolean afterBareComma) implements Node {}

  record Sequence(Place place, List<Node> items) implements Node {}

  record Mapping(Place place, List<Entry> entries) implements Node {}

  /** A null, or a value that was left out. */
  record Missing(Place place) implements Node {}

  record Entry(Place place, String key, Node value) {}

  /** Bounds the recursion of those who build the tree. The format needs four levels. */
  static void requireShallow(Place place, int depth) {
    place.require(depth <= 8, "This is nested more deeply than any policy. Check the brackets.");
  }
}
