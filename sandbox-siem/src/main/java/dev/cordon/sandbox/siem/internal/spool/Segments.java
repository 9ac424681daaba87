package dev.cordon.sandbox.siem.internal.spool;

import java.io.FileOutputStream;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayDeque;
import java.util.Comparator;
import java.util.Deque;
import java.util.List;
import java.util.Locale;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * A queue of bytes in numbered files. Nothing is appended to a file of an earlier run, or to one
 * whose write has failed, so a torn line is always the last of its file. Not thread-safe.
 */
final class Segments {
  private static final String SUFFIX = ".jsonl";

  private final Path folder;
  private final long segmentSize;
  private final Deque<Segment> queue = new ArrayDeque<>();
  private @Nullable FileOutputStream out;
  private long lastNumber;
  private long diskBytes;

  Segments(Path folder, long segmentSize) throws IOException {
    this.folder = folder;
    this.segmentSize = segmentSize;
    List<Path> found;
    try (Stream<Path> files = Files.list(folder)) {
      found =
          files
              .filter(file -> file.getFileName().toString().matches("\\d{1,18}\\" + SUFFIX))
              .sorted(Comparator.comparingLong(Segments::number))
              .toList();
    }
    for (Path file : found) {
      Segment segment = Segment.recover(file);
      queue.add(segment);
      diskBytes += segment.size;
      lastNumber = number(file);
    }
  }

  private static long number(Path file) {
    return Long.parseLong(file.getFileName().toString().replace(SUFFIX, ""));
  }

  long diskBytes() {
    return diskBytes;
  }

  long waitingBytes() {
    return queue.stream().mapToLong(segment -> segment.size - segment.sent).sum();
  }

  void append(byte[] lines, boolean sync) throws IOException {
    FileOutputStream stream = out == null ? startSegment() : out;
    try {
      stream.write(lines);
    } catch (IOException e) {
      out = null;
      stream.close();
      throw e;
    }
    queue.getLast().size += lines.length;
    diskBytes += lines.length;
    if (queue.getLast().size >= segmentSize) {
      seal();
    } else if (sync) {
      stream.getFD().sync();
    }
  }

  private FileOutputStream startSegment() throws IOException {
    Segment segment =
        Segment.create(folder.resolve(String.format(Locale.ROOT, "%018d", ++lastNumber) + SUFFIX));
    FileOutputStream opened = new FileOutputStream(segment.file.toFile(), true);
    queue.add(segment);
    out = opened;
    return opened;
  }

  void seal() throws IOException {
    try (FileOutputStream last = out) {
      out = null;
      if (last != null) {
        last.getFD().sync();
      }
    }
  }

  /** Deletes the files that are done with, and returns the oldest that has something to send. */
  @Nullable Segment oldest() throws IOException {
    while (!queue.isEmpty() && queue.getFirst().sent == queue.getFirst().size) {
      if (queue.size() == 1 && out != null) {
        return null;
      }
      discardOldest();
    }
    return queue.peekFirst();
  }

  void discardOldest() throws IOException {
    if (queue.size() == 1) {
      seal();
    }
    queue.getFirst().delete();
    diskBytes -= queue.removeFirst().size;
  }

  void advance(long bytes) throws IOException {
    queue.getFirst().sent += bytes;
    queue.getFirst().saveCursor();
  }
}
