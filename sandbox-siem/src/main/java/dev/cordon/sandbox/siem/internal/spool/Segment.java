package dev.cordon.sandbox.siem.internal.spool;

import static java.nio.charset.StandardCharsets.ISO_8859_1;

import dev.cordon.sandbox.internal.store.PrivateFiles;
import java.io.IOException;
import java.io.RandomAccessFile;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;

/**
 * One file of events, and a cursor file beside it that says how many of its bytes are done with.
 */
final class Segment {
  private static final int BATCH_EVENTS = 500;
  private static final int LONGEST_LINE = 16 << 20;

  /** With its envelopes, a batch stays under the 1 MB that many collectors take at most. */
  static final int BATCH_BYTES = 512 * 1024;

  final Path file;
  private final Path cursor;
  long size;
  long sent;

  private Segment(Path file) throws IOException {
    this.file = PrivateFiles.file(file);
    cursor = file.resolveSibling(file.getFileName() + ".sent");
    size = Files.size(file);
  }

  static Segment create(Path file) throws IOException {
    Segment segment = new Segment(file);
    Files.deleteIfExists(segment.cursor);
    return segment;
  }

  /** A cursor that makes no sense is ignored: sending twice is safe, and skipping is not. */
  static Segment recover(Path file) throws IOException {
    Segment segment = new Segment(file);
    String text = Files.exists(segment.cursor) ? Files.readString(segment.cursor, ISO_8859_1) : "";
    if (text.matches("\\d{18}\n") && Long.parseLong(text.strip()) <= segment.size) {
      segment.sent = Long.parseLong(text.strip());
    }
    return segment;
  }

  /** Reads a batch of at least one line from a range that is not empty. */
  List<Entry> read(long from, long to) throws IOException {
    try (RandomAccessFile in = new RandomAccessFile(file.toFile(), "r")) {
      for (int wanted = BATCH_BYTES; ; wanted *= 2) {
        byte[] bytes = new byte[(int) Math.min(wanted, to - from)];
        in.seek(from);
        in.readFully(bytes);
        List<Entry> lines = wholeLines(bytes, wanted == BATCH_BYTES ? BATCH_EVENTS : 1);
        if (!lines.isEmpty()) {
          return lines;
        }
        if (bytes.length == to - from || wanted >= LONGEST_LINE) {
          return List.of(Entry.of(bytes, 0, bytes.length));
        }
      }
    }
  }

  private static List<Entry> wholeLines(byte[] bytes, int most) {
    List<Entry> lines = new ArrayList<>();
    int start = 0;
    for (int i = 0; i < bytes.length && lines.size() < most; i++) {
      if (bytes[i] == '\n') {
        lines.add(Entry.of(bytes, start, i + 1));
        start = i + 1;
      }
    }
    return lines;
  }

  /** One small write of a fixed width, which a kill cannot tear. */
  void saveCursor() throws IOException {
    try (RandomAccessFile out = new RandomAccessFile(PrivateFiles.file(cursor).toFile(), "rw")) {
      out.write(String.format(Locale.ROOT, "%018d\n", sent).getBytes(ISO_8859_1));
    }
  }

  /** The cursor goes first, so that none is ever left to apply to a later file of this name. */
  void delete() throws IOException {
    Files.deleteIfExists(cursor);
    Files.deleteIfExists(file);
  }
}
