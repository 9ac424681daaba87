package dev.cordon.sandbox.internal;

import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** Takes code out of the Markdown fence that a model put around it. */
public final class Fences {
  private static final Pattern OPENING =
      Pattern.compile("\\s*+(`{3,}+|~{3,}+)[ \\t]*+[\\w+#.{}-]*+[ \\t]*+\\r?\\n");
  private static final Pattern INLINE =
      Pattern.compile("\\s*+```(?:(?:python3?|py|javascript|js|bash|sh) )?([^\\n]*)```\\s*+");

  private Fences() {}

  /** Returns code that does not start with a fence as it is. */
  public static String strip(String code) {
    Matcher opening = OPENING.matcher(code);
    if (!opening.lookingAt()) {
      Matcher inline = INLINE.matcher(code);
      return inline.matches() ? inline.group(1) : code;
    }
    // The last one closes it, since the code may have fences of its own in its strings.
    int closing = code.lastIndexOf(opening.group(1));
    boolean closes =
        closing >= opening.end()
            && code.substring(closing + opening.group(1).length())
                .lines()
                .limit(1)
                .allMatch(String::isBlank);
    // A closing fence may be longer than the opening one.
    while (closes && code.charAt(closing - 1) == code.charAt(closing)) {
      closing--;
    }
    return code.substring(opening.end(), closes ? closing : code.length());
  }
}
