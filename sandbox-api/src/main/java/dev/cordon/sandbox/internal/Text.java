package dev.cordon.sandbox.internal;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.security.MessageDigest;
import java.security.NoSuchAlgorithmException;
import java.time.Duration;
import java.util.HexFormat;
import java.util.List;
import java.util.stream.Collectors;

/** Writes values into messages, so that text from a sandbox stays text. */
public final class Text {
  private static final int LONGEST_QUOTE = 300;
  private static final int LONGEST_PATH = 200;

  private Text() {}

  /** Quotes text that may be long or hostile. */
  public static String quote(String text) {
    String shown = text.length() > LONGEST_QUOTE ? text.substring(0, LONGEST_QUOTE) + "..." : text;
    return '"' + printable(shown.replace("\"", "\\\"")) + '"';
  }

  /** Escapes whatever could end a log line, steer a terminal or reorder what a reader sees. */
  public static String printable(String text) {
    StringBuilder out = new StringBuilder(text.length());
    text.codePoints()
        .forEach(
            point -> {
              switch (Character.getType(point)) {
                case Character.CONTROL,
                    Character.FORMAT,
                    Character.SURROGATE,
                    Character.LINE_SEPARATOR,
                    Character.PARAGRAPH_SEPARATOR ->
                    out.append(point == '\n' ? "\\n" : "\\u%04x".formatted(point));
                default -> out.appendCodePoint(point);
              }
            });
    return out.toString();
  }

  /**
   * Writes a URL's path for a person who decides by it: cut short, and with percent escapes for
   * spaces and for whatever a terminal, HTML or a Markdown link would obey.
   */
  public static String inert(String path) {
    StringBuilder out = new StringBuilder();
    for (byte value : path.getBytes(UTF_8)) {
      char c = (char) (value & 0xff);
      if (out.length() >= LONGEST_PATH) {
        return out + " (cut short)";
      }
      boolean plain = c < 0x80 && (Character.isLetterOrDigit(c) || "/-._%@+=,$".indexOf(c) >= 0);
      out.append(plain ? String.valueOf(c) : "%%%02X".formatted((int) c));
    }
    return out.toString();
  }

  /** Writes arguments as a shell would need them, so that their bounds can be seen. */
  public static String commandLine(List<String> arguments) {
    return arguments.stream()
        .map(word -> word.matches("[\\w@%+=:,./-]+") ? word : "'" + inSingleQuotes(word) + "'")
        .collect(Collectors.joining(" "));
  }

  public static String inSingleQuotes(String word) {
    return word.replace("'", "'\\''");
  }

  /** Returns the SHA-256 of the text in UTF-8, in lower-case hex. */
  public static String sha256(String text) {
    try {
      return HexFormat.of()
          .formatHex(MessageDigest.getInstance("SHA-256").digest(text.getBytes(UTF_8)));
    } catch (NoSuchAlgorithmException e) {
      throw new AssertionError("Every JVM has SHA-256.", e);
    }
  }

  /** Returns whether a byte of UTF-8 is inside a character, so that no cut may come before it. */
  public static boolean continues(byte value) {
    return (value & 0xc0) == 0x80;
  }

  /** Writes a size in the largest unit that keeps it exact. */
  public static String size(long bytes) {
    String[] units = {"B", "KiB", "MiB", "GiB", "TiB", "PiB"};
    int unit = 0;
    long amount = bytes;
    while (amount != 0 && amount % 1024 == 0 && unit < units.length - 1) {
      amount /= 1024;
      unit++;
    }
    return amount + units[unit];
  }

  /** Writes a duration in the largest unit that keeps it exact. */
  public static String duration(Duration duration) {
    long millis = duration.toMillis();
    if (millis % 1000 != 0) {
      return millis + "ms";
    }
    if (millis % 60_000 != 0 || millis == 0) {
      return millis / 1000 + "s";
    }
    return millis % 3_600_000 != 0 ? millis / 60_000 + "m" : millis / 3_600_000 + "h";
  }

  public static String count(long number, String thing) {
    return number + " " + thing + (number == 1 ? "" : "s");
  }
}
