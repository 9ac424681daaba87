package dev.cordon.sandbox.core.internal.policy;

import static java.nio.charset.StandardCharsets.UTF_16BE;
import static java.nio.charset.StandardCharsets.UTF_16LE;
import static java.nio.charset.StandardCharsets.UTF_8;

import dev.cordon.sandbox.internal.Require;
import dev.cordon.sandbox.internal.Text;
import dev.cordon.sandbox.internal.store.ListedFiles;
import java.io.IOException;
import java.io.InputStream;
import java.nio.ByteBuffer;
import java.nio.CharBuffer;
import java.nio.charset.Charset;
import java.nio.file.Files;
import java.nio.file.NoSuchFileException;
import java.nio.file.Path;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** Reads a file as text with plain line feeds, however an editor saved it. */
final class SourceText {
  private static final int LARGEST = 1 << 20;

  // YAML breaks lines where editors do not, which would let a comment hide a rule from a reviewer.
  private static final Pattern HIDDEN =
      Pattern.compile("[\\p{Cc}\\u2028\\u2029\\ufffe\\uffff&&[^\\t\\n]]");

  private SourceText() {}

  static String read(Path file) {
    return decode(file, bytes(ListedFiles.add(file)));
  }

  /** Saves a text as another was saved: in its encoding, with its mark and its line ends. */
  static byte[] encodeLike(byte[] other, String text) {
    String was = new String(other, charset(other));
    String lines = was.contains("\r\n") ? text.replace("\n", "\r\n") : text;
    return (was.startsWith("\ufeff") ? "\ufeff" + lines : lines).getBytes(charset(other));
  }

  static String decode(Path file, byte[] bytes) {
    CharBuffer decoded = CharBuffer.allocate(bytes.length);
    boolean malformed =
        charset(bytes).newDecoder().decode(ByteBuffer.wrap(bytes), decoded, true).isError();
    String text = decoded.flip().toString().replaceFirst("^\\ufeff+", "");
    text = text.contains("\n") ? text.replace("\r\n", "\n") : text.replace('\r', '\n');

    Place end = placeOf(file, text, text.length());
    end.require(
        bytes.length <= LARGEST,
        "The file is over 1 MiB. Check that it is the right file, or shorten it with wildcards.");
    end.require(!malformed, "This is not UTF-8 or UTF-16 text. Save the file as UTF-8.");
    Matcher hidden = HIDDEN.matcher(text);
    if (hidden.find()) {
      throw placeOf(file, text, hidden.start())
          .refusal(
              "The invisible character U+%04X is not allowed. Remove it, and save the file as UTF-8."
                  .formatted((int) text.charAt(hidden.start())));
    }
    if (text.stripLeading().startsWith("```")) {
      throw placeOf(file, text, text.indexOf('`'))
          .refusal("This is a Markdown code fence. Remove the ``` lines around the policy.");
    }
    return text;
  }

  static byte[] bytes(Path file) {
    String name = Text.printable(file.toString());
    try (InputStream in = Files.newInputStream(file)) {
      return in.readNBytes(LARGEST + 1);
    } catch (NoSuchFileException e) {
      throw Require.invalid(name + " does not exist. Check its path.");
    } catch (IOException e) {
      throw Require.invalid(name + " cannot be read. Check that it is a file that you may read.");
    }
  }

  // A policy starts with an ASCII character, so without a mark the zero byte gives UTF-16 away.
  private static Charset charset(byte[] bytes) {
    if (bytes.length < 2) {
      return UTF_8;
    }
    if (bytes[0] == 0 || (bytes[0] == (byte) 0xfe && bytes[1] == (byte) 0xff)) {
      return UTF_16BE;
    }
    if (bytes[1] == 0 || (bytes[0] == (byte) 0xff && bytes[1] == (byte) 0xfe)) {
      return UTF_16LE;
    }
    return UTF_8;
  }

  static Place placeOf(Path file, String text, int index) {
    return new Place(file, 1 + (int) text.chars().limit(index).filter(c -> c == '\n').count());
  }
}
