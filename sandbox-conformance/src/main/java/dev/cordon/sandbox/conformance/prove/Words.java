package dev.cordon.sandbox.conformance.prove;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.cordon.sandbox.internal.Text;
import java.io.IOException;
import java.io.InputStream;
import java.io.UncheckedIOException;
import java.security.SecureRandom;
import java.util.HexFormat;
import java.util.Locale;
import java.util.Objects;

/** Spells values for reports, and makes up the words that probes plant and look for. */
final class Words {
  private static final int LONGEST = 1000;
  private static final SecureRandom RANDOM = new SecureRandom();

  private Words() {}

  /** Bounds text that a sandbox or a provider chose, and leaves no control character in it. */
  static String safe(String text) {
    return Text.printable(text.length() > LONGEST ? text.substring(0, LONGEST) + "..." : text);
  }

  static String id(Enum<?> constant) {
    return constant.name().toLowerCase(Locale.ROOT).replace('_', '-');
  }

  static String plain(Enum<?> constant) {
    return id(constant).replace('-', ' ');
  }

  static String tenths(double number) {
    return String.format(Locale.ROOT, "%.1f", number);
  }

  static String count(long number, String thing) {
    return number + " " + thing + (number == 1 ? "" : "s");
  }

  /** Returns sixteen hex digits that no sandbox can guess. */
  static String nonce() {
    return HexFormat.of().toHexDigits(RANDOM.nextLong());
  }

  static String resource(String name) {
    try (InputStream in = Words.class.getResourceAsStream("/dev/cordon/" + name)) {
      return new String(Objects.requireNonNull(in, name).readAllBytes(), UTF_8);
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }
}
