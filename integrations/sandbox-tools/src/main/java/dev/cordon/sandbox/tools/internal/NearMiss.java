package dev.cordon.sandbox.tools.internal;

import java.util.Collections;
import java.util.Comparator;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.OptionalInt;
import java.util.Set;
import java.util.function.IntUnaryOperator;
import java.util.regex.Pattern;

/** Shows a model the lines that it probably meant, so that it can mend its call. */
final class NearMiss {
  private static final int MOST_SHOWN = 30;
  private static final int WIDEST = 300;
  private static final Pattern SPACE = Pattern.compile("\\s+");

  private NearMiss() {}

  /** Takes the views of the file's lines, and of those that are not in it. */
  static String describe(List<String> file, List<String> wanted) {
    if (wanted.stream().allMatch(line -> line.matches("(?s) *\\d+\t.*"))) {
      return "Leave out the line numbers, which are not in the file.";
    }
    List<String> have = file.stream().map(NearMiss::squeezed).toList();
    List<String> want = wanted.stream().map(NearMiss::squeezed).toList();
    OptionalInt best = byEqualLines(have, want);
    if (best.isEmpty()) {
      best = bySimilarLine(have, want);
    }
    if (best.isEmpty()) {
      return "Nothing like it is there. Read the file again.";
    }
    int start = best.getAsInt();
    int same = 0;
    while (same < want.size()
        && start + same < have.size()
        && file.get(start + same).stripTrailing().equals(wanted.get(same).stripTrailing())) {
      same++;
    }
    int end = Math.min(file.size(), start + want.size());
    int differing = same == want.size() ? start : Math.min(start + same, end - 1);
    int from = Math.max(start, differing - MOST_SHOWN / 2);
    return (have.subList(start, end).equals(want)
            ? "These lines differ from it only in white space"
            : "The nearest is this, which first differs at line " + (differing + 1))
        + ":\n"
        + show(file, from, Math.min(end, from + MOST_SHOWN));
  }

  private static String show(List<String> lines, int from, int to) {
    return TextFile.numbered(
        lines.subList(from, to).stream().map(NearMiss::narrow).toList(), from + 1);
  }

  static String narrow(String line) {
    return line.length() > WIDEST
        ? line.substring(0, line.offsetByCodePoints(WIDEST, -1)) + "[...]\n"
        : line;
  }

  private static String squeezed(String line) {
    return SPACE.matcher(line).replaceAll("");
  }

  /** Each line that is the same votes, by its length, for where the whole would start. */
  private static OptionalInt byEqualLines(List<String> have, List<String> want) {
    Map<String, Integer> places = new HashMap<>();
    for (int i = 0; i < want.size(); i++) {
      places.putIfAbsent(want.get(i), i);
    }
    int[] votes = new int[have.size()];
    for (int i = 0; i < have.size(); i++) {
      Integer place = places.get(have.get(i));
      if (place != null) {
        votes[Math.max(0, i - place)] += have.get(i).length();
      }
    }
    return best(have.size(), i -> votes[i], 4);
  }

  /** Compares the longest line with each of the file's, by the pairs of letters that they share. */
  private static OptionalInt bySimilarLine(List<String> have, List<String> want) {
    String longest = Collections.max(want, Comparator.comparingInt(String::length));
    Set<Integer> pairs = pairs(longest);
    IntUnaryOperator likeness =
        i -> {
          Set<Integer> own = pairs(have.get(i));
          int size = own.size();
          own.retainAll(pairs);
          // Mostly by how much of it is there, since it may be only a part of a line.
          return 500 * own.size() / (4 * pairs.size() + Math.min(size, 3 * pairs.size()) + 1);
        };
    return best(have.size(), likeness, 40).stream()
        .map(line -> Math.max(0, line - want.indexOf(longest)))
        .findFirst();
  }

  private static Set<Integer> pairs(String line) {
    Set<Integer> pairs = new HashSet<>();
    for (int at = 1; at < Math.min(line.length(), WIDEST); at++) {
      pairs.add(line.charAt(at - 1) << 16 | line.charAt(at));
    }
    return pairs;
  }

  private static OptionalInt best(int count, IntUnaryOperator score, int least) {
    OptionalInt best = OptionalInt.empty();
    int highest = least - 1;
    for (int i = 0; i < count; i++) {
      int own = score.applyAsInt(i);
      if (own > highest) {
        highest = own;
        best = OptionalInt.of(i);
      }
    }
    return best;
  }
}
