package dev.cordon.sandbox.core.internal.policy;

import dev.cordon.sandbox.internal.Text;
import java.util.Arrays;
import java.util.Comparator;
import java.util.List;
import java.util.Locale;
import java.util.Optional;
import java.util.regex.Pattern;

/**
 * Speaks of the names in a file. What stands where a name belongs may be a pasted secret, so it is
 * shown only if it reads as words.
 */
final class Names {
  private static final int LONGEST = 64;
  private static final String HIDDEN = "on this line";
  private static final Pattern KEY_WORD = Pattern.compile("[A-Za-z][a-z]{1,13}|[A-Z]{1,8}");
  private static final Pattern VARIABLE_WORD =
      Pattern.compile("[A-Z]{1,14}[0-9]{0,2}|[A-Z0-9]{0,4}");

  private Names() {}

  static String key(Node.Entry entry) {
    String key = entry.key();
    // In { }, a value that lost its key becomes a key that has no value.
    boolean shown =
        !(entry.value() instanceof Node.Missing)
            && (isWords(key, "[-_. ]|(?<=[a-z])(?=[A-Z])", KEY_WORD) || isVariable(key));
    return shown ? Text.quote(key) : HIDDEN;
  }

  static String variable(String name) {
    return isVariable(name) ? name : HIDDEN;
  }

  private static boolean isVariable(String name) {
    return !name.isEmpty() && isWords(name, "_", VARIABLE_WORD);
  }

  private static boolean isWords(String text, String separator, Pattern word) {
    return text.length() <= LONGEST
        && Arrays.stream(text.split(separator, -1)).allMatch(word.asMatchPredicate());
  }

  /** Returns the known key that this one is most likely a slip for. */
  static Optional<String> nearest(String given, List<String> known) {
    if (given.length() > LONGEST) {
      return Optional.empty();
    }
    String typed = fold(given);
    return known.stream()
        .filter(
            key ->
                distance(typed, fold(key)) <= Math.min(2, key.length() / 2)
                    || typed.startsWith(fold(key))
                    || (typed.length() >= 3 && fold(key).contains(typed)))
        .min(Comparator.comparingInt(key -> distance(typed, fold(key))));
  }

  private static String fold(String key) {
    return key.toLowerCase(Locale.ROOT).replaceAll("[-_ ]", "");
  }

  private static int distance(String from, String to) {
    int[] row = new int[to.length() + 1];
    Arrays.setAll(row, j -> j);
    for (int i = 1; i <= from.length(); i++) {
      int[] above = row.clone();
      row[0] = i;
      for (int j = 1; j <= to.length(); j++) {
        int replace = above[j - 1] + (from.charAt(i - 1) == to.charAt(j - 1) ? 0 : 1);
        row[j] = Math.min(replace, 1 + Math.min(above[j], row[j - 1]));
      }
    }
    return row[to.length()];
  }
}
