package dev.cordon.sandbox.tools.internal;

import java.util.function.IntUnaryOperator;
import java.util.stream.IntStream;

/** Knuth, Morris and Pratt's search. The JDK's takes quadratic time on text made to that end. */
final class Occurrences {
  private Occurrences() {}

  /** Returns where a part that is not empty starts, overlaps included, up to so many times. */
  static int[] of(int[] part, IntUnaryOperator whole, int length, int most) {
    int[] border = new int[part.length];
    for (int at = 1; at < part.length; at++) {
      border[at] = extend(part, border, border[at - 1], part[at]);
    }
    IntStream.Builder starts = IntStream.builder();
    int found = 0;
    int matched = 0;
    for (int at = 0; at < length && found < most; at++) {
      matched = extend(part, border, matched, whole.applyAsInt(at));
      if (matched == part.length) {
        starts.add(at + 1 - matched);
        found++;
        matched = border[matched - 1];
      }
    }
    return starts.build().toArray();
  }

  private static int extend(int[] part, int[] border, int matched, int next) {
    int length = matched;
    while (length > 0 && part[length] != next) {
      length = border[length - 1];
    }
    return part[length] == next ? length + 1 : 0;
  }
}
