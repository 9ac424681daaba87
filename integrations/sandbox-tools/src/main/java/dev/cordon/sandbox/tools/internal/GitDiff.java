package dev.cordon.sandbox.tools.internal;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.github.difflib.UnifiedDiffUtils;
import com.github.difflib.patch.Patch;
import dev.cordon.sandbox.internal.RawText;
import dev.cordon.sandbox.tools.internal.Baseline.Version;
import java.io.BufferedOutputStream;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.io.OutputStream;
import java.nio.ByteBuffer;
import java.security.DigestOutputStream;
import java.security.MessageDigest;
import java.util.Arrays;
import java.util.HexFormat;
import java.util.List;
import java.util.Objects;
import java.util.Optional;
import java.util.zip.DeflaterOutputStream;
import org.jspecify.annotations.Nullable;

/**
 * Writes changes as {@code git diff --binary} does. A file that is not UTF-8 or is very large
 * counts as binary, so the diff is always UTF-8, and only small files are held in memory.
 */
final class GitDiff {
  private static final int LARGEST_TEXT = 4 << 20;
  private static final int MOST_LINES = 200_000;
  private static final int CONTEXT = 3;

  private final OutputStream out;

  GitDiff(OutputStream out) {
    this.out = new BufferedOutputStream(out);
  }

  void flush() throws IOException {
    out.flush();
  }

  void write(String name, @Nullable Version old, @Nullable Version now) throws IOException {
    if (Objects.equals(old, now)) {
      return;
    }
    if (old != null && now != null && old.mode().equals("120000") != now.mode().equals("120000")) {
      write(name, old, null);
      write(name, null, now);
      return;
    }
    String from = quoted("a/" + name);
    String to = quoted("b/" + name);
    print("diff --git " + from + " " + to + "\n");
    String sameMode = "";
    if (old == null || now == null) {
      Version only = Objects.requireNonNull(old == null ? now : old);
      print((old == null ? "new" : "deleted") + " file mode " + only.mode() + "\n");
    } else if (old.mode().equals(now.mode())) {
      sameMode = " " + now.mode();
    } else {
      print("old mode " + old.mode() + "\nnew mode " + now.mode() + "\n");
      if (old.blob().equals(now.blob())) {
        return;
      }
    }
    print("index " + id(old) + ".." + id(now) + sameMode + "\n");
    Optional<List<String>> before = lines(old);
    Optional<List<String>> after = lines(now);
    if (before.isEmpty() || after.isEmpty()) {
      print("GIT binary patch\n");
      literal(now);
      literal(old);
    } else if (!before.equals(after)) {
      print("--- " + (old == null ? "/dev/null" : ended(from)) + "\n");
      print("+++ " + (now == null ? "/dev/null" : ended(to)) + "\n");
      hunks(before.get(), after.get());
    }
  }

  private void hunks(List<String> before, List<String> after) throws IOException {
    Patch<String> patch = Patch.generate(before, after, LineDiff.changes(before, after));
    List<String> lines = UnifiedDiffUtils.generateUnifiedDiff("a", "b", before, patch, CONTEXT);
    for (String line : lines.subList(2, lines.size())) {
      if (line.startsWith("@@")) {
        // The library counts an empty side from 1.
        print(line.replaceAll("(?<=[-+])1,0 ", "0,0 ") + "\n");
      } else {
        print(line.endsWith("\n") ? line : line + "\n\\ No newline at end of file\n");
      }
    }
  }

  private static Optional<List<String>> lines(@Nullable Version version) throws IOException {
    if (version == null) {
      return Optional.of(List.of());
    } else if (version.blob().size() > LARGEST_TEXT) {
      return Optional.empty();
    }
    ByteArrayOutputStream content = new ByteArrayOutputStream();
    version.blob().copyTo(content);
    String text = RawText.decode(content.toByteArray());
    boolean isText =
        text.codePoints().noneMatch(point -> point == 0 || RawText.isStrayByte(point))
            && text.chars().filter(c -> c == '\n').count() < MOST_LINES;
    return isText ? Optional.of(TextFile.lines(text)) : Optional.empty();
  }

  private static String id(@Nullable Version version) throws IOException {
    if (version == null) {
      return "0".repeat(40);
    }
    MessageDigest digest = Spool.digest("SHA-1");
    digest.update(("blob " + version.blob().size() + "\0").getBytes(UTF_8));
    version.blob().copyTo(new DigestOutputStream(OutputStream.nullOutputStream(), digest));
    return HexFormat.of().formatHex(digest.digest());
  }

  private void literal(@Nullable Version version) throws IOException {
    print("literal " + (version == null ? 0 : version.blob().size()) + "\n");
    try (OutputStream deflated = new DeflaterOutputStream(new Base85Lines(out))) {
      if (version != null) {
        version.blob().copyTo(deflated);
      }
    }
    print("\n");
  }

  private static String quoted(String name) {
    StringBuilder escaped = new StringBuilder();
    for (byte each : RawText.encode(name)) {
      if (each == '"' || each == '\\') {
        escaped.append('\\').append((char) each);
      } else if (each < ' ' || each == 0x7f) {
        escaped.append("\\%03o".formatted(each & 0xff));
      } else {
        escaped.append((char) each);
      }
    }
    return name.contentEquals(escaped) ? name : "\"" + escaped + "\"";
  }

  /** A tab shows where a name with spaces ends. */
  private static String ended(String name) {
    return name.contains(" ") && !name.startsWith("\"") ? name + "\t" : name;
  }

  private void print(String text) throws IOException {
    out.write(text.getBytes(UTF_8));
  }

  /** Writes lines of up to 52 bytes, each after a letter for its length. It closes nothing. */
  private static final class Base85Lines extends OutputStream {
    private static final String DIGITS =
        "0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz!#$%&()*+-;<=>?@^_`{|}~";

    private final OutputStream out;
    private final ByteBuffer line = ByteBuffer.allocate(52);

    Base85Lines(OutputStream out) {
      this.out = out;
    }

    @Override
    public void write(int value) throws IOException {
      if (!line.put((byte) value).hasRemaining()) {
        close();
      }
    }

    @Override
    public void write(byte[] bytes, int offset, int length) throws IOException {
      for (int i = 0; i < length; i++) {
        write(bytes[offset + i]);
      }
    }

    @Override
    public void close() throws IOException {
      int length = line.position();
      if (length == 0) {
        return;
      }
      Arrays.fill(line.array(), length, line.capacity(), (byte) 0);
      byte[] text = new byte[2 + (length + 3) / 4 * 5];
      text[0] = (byte) DIGITS.charAt(9 + length);
      for (int group = 0; group * 4 < length; group++) {
        long value = Integer.toUnsignedLong(line.getInt(group * 4));
        for (int digit = 5; digit > 0; digit--, value /= 85) {
          text[group * 5 + digit] = (byte) DIGITS.charAt((int) (value % 85));
        }
      }
      text[text.length - 1] = '\n';
      out.write(text);
      line.clear();
    }
  }
}
