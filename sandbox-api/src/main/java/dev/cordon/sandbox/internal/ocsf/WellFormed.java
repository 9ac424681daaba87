package dev.cordon.sandbox.internal.ocsf;

import java.util.HexFormat;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/**
 * Turns any Java string into valid Unicode, and back. Most JSON tools replace or refuse a lone
 * surrogate, so a workload that could log one could break its own chain inside the SIEM.
 */
public final class WellFormed {
  private static final char MARK = 0xfffd;
  private static final Pattern ESCAPE = Pattern.compile(MARK + "([0-9a-f]{4})");

  private WellFormed() {}

  /** Writes each lone surrogate, and U+FFFD itself, as U+FFFD and four hex digits. */
  static String encode(String text) {
    StringBuilder out = null;
    int copied = 0;
    for (int i = 0; i < text.length(); i++) {
      char c = text.charAt(i);
      if (c >= 0xd800 && (c == MARK || CanonicalJson.isLoneSurrogate(text, i))) {
        out = out == null ? new StringBuilder() : out;
        out.append(text, copied, i).append(MARK).append(HexFormat.of().toHexDigits(c));
        copied = i + 1;
      }
    }
    return out == null ? text : out.append(text, copied, text.length()).toString();
  }

  public static String decode(String text) {
    return text.indexOf(MARK) < 0
        ? text
        : ESCAPE
            .matcher(text)
            .replaceAll(
                escape ->
                    Matcher.quoteReplacement(
                        String.valueOf((char) HexFormat.fromHexDigits(escape.group(1)))));
  }
}
