package dev.cordon.sandbox.core.internal.policy;

import dev.cordon.sandbox.SandboxException;
import dev.cordon.sandbox.internal.Require;
import dev.cordon.sandbox.internal.Text;
import java.math.BigDecimal;
import java.time.Duration;
import java.time.format.DateTimeParseException;
import java.util.Locale;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** Reads sizes, rates, counts and durations as people write them, and guesses at none. */
public final class Quantities {
  // No leading zero, which YAML takes for octal, and no comma, which countries read differently.
  private static final String NUMBER = "((?:0|[1-9][0-9]{0,17})(?:\\.[0-9]{1,9})?|\\.[0-9]{1,9})";
  private static final Pattern SIZE =
      Pattern.compile(NUMBER + "\\h*(?:([kmgtp])i?b?|b|bytes?)?", Pattern.CASE_INSENSITIVE);
  private static final Pattern BITS = Pattern.compile(".*(?:[KMGTP]i?b|(?i:bps|bits?))");
  private static final Pattern CORES = Pattern.compile(NUMBER + "\\h*(m)?");
  private static final Pattern DURATION_PART =
      Pattern.compile("((?:[0-9]{1,12})(?:\\.[0-9]{1,9})?|\\.[0-9]{1,9})\\h*([a-z]+)\\h*");

  // Anything longer might be a pasted secret.
  private static final Pattern SHOWN = Pattern.compile("[-+]?[0-9.,:_ ]{1,10}[A-Za-z/ ]{0,8}");

  private Quantities() {}

  /**
   * Reads a duration such as {@code 90s}, {@code 1h30m} or {@code PT5M}.
   *
   * @throws SandboxException if it has no unit, or is not from 1 millisecond to 365 days
   */
  public static Duration duration(String given) {
    String text = given.strip().toLowerCase(Locale.ROOT);
    return Require.positive(
        text.startsWith("p") ? isoDuration(given, text) : sumOfParts(given, text), "A duration");
  }

  private static Duration isoDuration(String given, String text) {
    if (text.contains("-")) {
      throw notADuration(given);
    }
    try {
      return Duration.parse(text);
    } catch (DateTimeParseException e) {
      throw notADuration(given);
    }
  }

  private static Duration sumOfParts(String given, String text) {
    Matcher part = DURATION_PART.matcher(text);
    BigDecimal millis = BigDecimal.ZERO;
    long lastUnit = Long.MAX_VALUE;
    int position = 0;
    do {
      long unit = part.region(position, text.length()).lookingAt() ? millisIn(part.group(2)) : 0;
      if (unit == 0 || unit >= lastUnit) {
        throw notADuration(given);
      }
      millis = millis.add(new BigDecimal(part.group(1)).multiply(BigDecimal.valueOf(unit)));
      lastUnit = unit;
      position = part.end();
    } while (position < text.length());
    return Duration.ofMillis(saturated(millis));
  }

  private static long millisIn(String unit) {
    return switch (unit) {
      case "ms", "millisecond", "milliseconds" -> 1;
      case "s", "sec", "secs", "second", "seconds" -> 1000;
      case "m", "min", "mins", "minute", "minutes" -> 60_000;
      case "h", "hr", "hrs", "hour", "hours" -> 3_600_000;
      case "d", "day", "days" -> 86_400_000;
      default -> 0;
    };
  }

  private static SandboxException notADuration(String given) {
    return refused(given, "a duration. Write a number and a unit, such as 90s, 5m or 1h30m.");
  }

  /** Reads bytes. Every prefix is a power of 1024, with or without its "i". */
  static long size(String text) {
    return bytes(text, text, "a size. Write one such as 512MiB or 1.5GiB.");
  }

  /** Reads bytes a second. */
  static long rate(String text) {
    String cure = "in bytes a second. Write a rate such as 50MiB/s, and divide a bit rate by 8.";
    String size = text.replaceFirst("(?i)\\h?/\\h?s(ec|econd)?$", "");
    if (BITS.matcher(size).matches()) {
      throw refused(text, cure);
    }
    return bytes(text, size, cure);
  }

  private static long bytes(String given, String text, String cure) {
    Matcher size = SIZE.matcher(text);
    if (!size.matches()) {
      throw refused(given, cure);
    }
    String prefix = size.group(2);
    if (prefix == null && !size.group(1).matches("[0-9]+(\\.0)?")) {
      throw refused(given, cure);
    }
    int power = prefix == null ? 0 : 1 + "kmgtp".indexOf(prefix.toLowerCase(Locale.ROOT));
    return saturated(new BigDecimal(size.group(1)).multiply(BigDecimal.valueOf(1024).pow(power)));
  }

  static double cores(String text) {
    Matcher cores = CORES.matcher(text);
    if (!cores.matches()) {
      throw refused(text, "a number of CPUs. Write one such as 2, 0.5 or 500m.");
    }
    return Double.parseDouble(cores.group(1)) / (cores.group(2) == null ? 1 : 1000);
  }

  static int count(String text) {
    // Programs that write JSON often add ".0". In some countries "1.000" is a thousand.
    if (!text.matches("(0|[1-9][0-9]{0,8})(\\.0)?")) {
      throw refused(text, "a whole number. Write plain digits, such as 256.");
    }
    return new BigDecimal(text).intValue();
  }

  // The range checks that follow refuse the largest long, so nothing wraps around to a valid value.
  private static long saturated(BigDecimal amount) {
    return amount.min(BigDecimal.valueOf(Long.MAX_VALUE)).longValue();
  }

  private static SandboxException refused(String given, String expected) {
    String subject = SHOWN.matcher(given).matches() ? Text.quote(given) : "The value";
    return Require.invalid(subject + " is not " + expected);
  }
}
