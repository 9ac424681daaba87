package dev.cordon.sandbox.client.internal;

import java.util.regex.MatchResult;
import java.util.regex.Pattern;

/** Puts an endpoint's words into a message, so that they stay short and stay text. */
public final class Quotes {
  private static final int LONGEST = 300;

  // What could end the quote or a log line, steer a terminal or reorder what a reader sees.
  private static final Pattern UNSAFE = Pattern.compile("[\"\\p{Cc}\\p{Cf}\\p{Cs}\\p{Zl}\\p{Zp}]");

  private Quotes() {}

  public static String of(String text) {
    String shown = text.length() > LONGEST ? text.substring(0, LONGEST) + "..." : text;
    return '"' + UNSAFE.matcher(shown).replaceAll(found -> "\\\\" + escape(found)) + '"';
  }

  private static String escape(MatchResult found) {
    return switch (found.group()) {
      case "\"" -> "\"";
      case "\n" -> "n";
      default -> "u%04x".formatted(found.group().codePointAt(0));
    };
  }
}
