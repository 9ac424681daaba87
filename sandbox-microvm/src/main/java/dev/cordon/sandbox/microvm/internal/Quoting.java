package dev.cordon.sandbox.microvm.internal;

import java.util.regex.Pattern;

/** Quotes what a guest may have written, so that it stays text. */
final class Quoting {
  // What could end a log line, steer a terminal or reorder what a reader sees.
  private static final Pattern UNPRINTABLE =
      Pattern.compile("[\\p{Cc}\\p{Cf}\\p{Cs}\\p{Zl}\\p{Zp}]");

  private Quoting() {}

  static String quote(String text) {
    String escaped =
        UNPRINTABLE
            .matcher(text)
            .replaceAll(
                found ->
                    found.group().equals("\n")
                        ? "\\\\n"
                        : "\\\\u%04x".formatted(found.group().codePointAt(0)));
    return '"' + escaped + '"';
  }
}
