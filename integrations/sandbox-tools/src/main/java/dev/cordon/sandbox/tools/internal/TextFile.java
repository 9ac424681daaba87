package dev.cordon.sandbox.tools.internal;

import com.github.difflib.algorithm.Change;
import dev.cordon.sandbox.SandboxException;
import dev.cordon.sandbox.SandboxFiles;
import dev.cordon.sandbox.internal.RawText;
import dev.cordon.sandbox.internal.Require;
import dev.cordon.sandbox.internal.Text;
import java.io.IOException;
import java.io.InputStream;
import java.util.ArrayList;
import java.util.Iterator;
import java.util.List;
import java.util.stream.IntStream;

/**
 * A text file, kept so that writing it back changes no byte that an edit did not.
 *
 * <p>A model works on its <em>view</em>, which has no BOM, LF for CRLF, and U+FFFD for each byte
 * that is not UTF-8. A character of the view is one of the raw text, but for the CR before an LF.
 */
public record TextFile(boolean hasBom, String raw) {
  static final int LARGEST = 16 << 20;
  static final int MOST_LINES = 500_000;

  private static final String BOM = "\ufeff";
  private static final char UNKNOWN = '\ufffd';

  /** Reads a file of up to 16 MiB. */
  public static byte[] read(SandboxFiles files, String path) {
    byte[] content;
    try (InputStream in = files.openRead(path)) {
      content = in.readNBytes(LARGEST + 1);
    } catch (IOException e) {
      throw e.getCause() instanceof SandboxException cause
          ? cause
          : new SandboxException(
              SandboxException.Code.IO_FAILED, "Cannot read " + Text.quote(path) + ".", e);
    }
    Require.that(
        content.length <= LARGEST,
        Text.quote(path) + " is over 16 MiB. Look at it with code or a command.");
    return content;
  }

  public static void requireText(String path, byte[] content) {
    Require.that(
        IntStream.range(0, content.length).noneMatch(at -> content[at] == 0),
        Text.quote(path) + " is not text, or is UTF-16. Look at it with code or a command.");
  }

  public static TextFile of(String path, byte[] content) {
    requireText(path, content);
    String text = RawText.decode(content);
    return new TextFile(text.startsWith(BOM), withoutBom(text));
  }

  public static String withoutBom(String text) {
    return text.startsWith(BOM) ? text.substring(1) : text;
  }

  public byte[] bytes() {
    return RawText.encode(hasBom ? BOM + raw : raw);
  }

  String view() {
    return view(raw);
  }

  public static String view(String raw) {
    String plain = raw.replace("\r\n", "\n");
    if (plain.codePoints().noneMatch(RawText::isStrayByte)) {
      return plain;
    }
    StringBuilder view = new StringBuilder(plain);
    for (int at = 0; at < view.length(); at = view.offsetByCodePoints(at, 1)) {
      if (RawText.isStrayByte(view.codePointAt(at))) {
        view.setCharAt(at, UNKNOWN);
      }
    }
    return view.toString();
  }

  /** Splits after each LF, and at nothing else. */
  public static List<String> lines(String text) {
    List<String> lines = new ArrayList<>();
    for (int at = 0; at < text.length(); ) {
      Require.that(
          lines.size() < MOST_LINES, "That is over 500,000 lines. Use code or a command for it.");
      int end = text.indexOf('\n', at) + 1;
      int next = end == 0 ? text.length() : end;
      lines.add(text.substring(at, next));
      at = next;
    }
    return lines;
  }

  public static String numbered(List<String> lines, int first) {
    StringBuilder text = new StringBuilder();
    for (int i = 0; i < lines.size(); i++) {
      text.append(first + i).append('\t').append(lines.get(i));
    }
    return text.toString();
  }

  /** Returns a line's ending, which is empty if it has none. */
  static String ending(String line) {
    if (line.endsWith("\r\n")) {
      return "\r\n";
    }
    return line.endsWith("\n") ? "\n" : "";
  }

  /**
   * Returns what takes the place of some lines. Those that stay keep their bytes, and each new one
   * gets the ending and the stray bytes of the line that it replaces.
   *
   * @param raw the lines as the file has them
   * @param changes from the view that the model had of them to the one that it wants
   * @param after the views of the lines that it wants
   * @param usual the ending of the lines around them
   */
  static List<String> rewrite(
      List<String> raw, List<Change> changes, List<String> after, String usual) {
    List<String> result = new ArrayList<>();
    int kept = 0;
    for (Change change : changes) {
      result.addAll(raw.subList(kept, change.startOriginal));
      List<String> old = raw.subList(change.startOriginal, change.endOriginal);
      Iterator<Integer> strays =
          old.stream()
              .flatMapToInt(String::codePoints)
              .filter(point -> point == UNKNOWN || RawText.isStrayByte(point))
              .iterator();
      for (int i = 0; i < change.endRevised - change.startRevised; i++) {
        int like = Math.min(change.startOriginal + i, change.endOriginal - 1);
        String ending = raw.isEmpty() ? "" : ending(raw.get(Math.max(0, like)));
        StringBuilder line = new StringBuilder(after.get(change.startRevised + i));
        for (int at = 0; at < line.length() && strays.hasNext(); at++) {
          if (line.charAt(at) == UNKNOWN) {
            line.setCharAt(at, (char) strays.next().intValue());
          }
        }
        result.add(line.toString().replace("\n", ending.isEmpty() ? usual : ending));
      }
      kept = change.endOriginal;
    }
    result.addAll(raw.subList(kept, raw.size()));
    return result;
  }
}
