package dev.cordon.sandbox.tools;

import static java.nio.charset.StandardCharsets.ISO_8859_1;

import dev.cordon.sandbox.internal.ValueObject;
import java.util.Locale;
import java.util.Map;
import java.util.Optional;
import java.util.regex.Pattern;

/** A picture in a tool's result. Only its first bytes have been checked. */
public final class ToolImage extends ValueObject {
  private static final Map<String, Pattern> SIGNATURES =
      Map.of(
          "PNG", Pattern.compile("(?s)\\x89PNG\r\n\\x1a\n."),
          "JPEG", Pattern.compile("\\xff\\xd8\\xff"),
          // What follows the name is checked too, since a text could start with that.
          "GIF", Pattern.compile("(?s)GIF8[79]a.{0,24}[\\x00-\\x08]"),
          "WebP", Pattern.compile("(?s)RIFF....WEBP"));

  private final String format;
  private final byte[] bytes;

  private ToolImage(String format, byte[] bytes) {
    this.format = format;
    this.bytes = bytes;
  }

  static Optional<ToolImage> recognise(byte[] content) {
    String start = new String(content, 0, Math.min(content.length, 32), ISO_8859_1);
    return SIGNATURES.entrySet().stream()
        .filter(signature -> signature.getValue().matcher(start).lookingAt())
        .findFirst()
        .map(signature -> new ToolImage(signature.getKey(), content));
  }

  String format() {
    return format;
  }

  /** Returns {@code image/png}, {@code image/jpeg}, {@code image/gif} or {@code image/webp}. */
  public String mimeType() {
    return "image/" + format.toLowerCase(Locale.ROOT);
  }

  /** Returns the picture's file. */
  public byte[] bytes() {
    return bytes.clone();
  }

  @Override
  public String toString() {
    return mimeType() + " (" + bytes.length + " bytes)";
  }
}
