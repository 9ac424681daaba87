package dev.cordon.sandbox.core.internal.guest;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.cordon.sandbox.core.internal.ByteQueue;
import dev.cordon.sandbox.internal.Text;
import java.io.ByteArrayOutputStream;

/** Keeps the start and the end of a stream of any length, in bounded memory. */
public final class HeadAndTail {
  private final int headRoom;
  private final int tailRoom;
  private final ByteArrayOutputStream head = new ByteArrayOutputStream();
  private final ByteQueue tail = new ByteQueue();
  private long total;

  public HeadAndTail(long limit) {
    headRoom = (int) (limit / 2);
    tailRoom = (int) limit - headRoom;
  }

  public synchronized void add(byte[] data, int length) {
    total += length;
    int toHead = Math.min(length, headRoom - head.size());
    head.write(data, 0, toHead);
    int toTail = Math.min(length - toHead, tailRoom);
    tail.skip(tail.size() + toTail - tailRoom);
    tail.add(data, length - toTail, toTail);
  }

  public synchronized boolean isCut() {
    return total > headRoom + tailRoom;
  }

  /** Returns what was kept, once. A cut falls between characters. */
  public synchronized byte[] finish() {
    byte[] start = head.toByteArray();
    byte[] end = new byte[tail.size()];
    tail.take(end, 0, end.length);
    tail.clear();
    int keep = start.length;
    int skip = 0;
    String marker = "";
    if (isCut()) {
      keep = Utf8.wholePrefix(start, start.length);
      while (skip < 3 && Text.continues(end[skip])) {
        skip++;
      }
      marker = "\n[... " + (total - keep - (end.length - skip)) + " bytes cut ...]\n";
    }
    ByteArrayOutputStream all = new ByteArrayOutputStream(keep + marker.length() + end.length);
    all.write(start, 0, keep);
    all.writeBytes(marker.getBytes(UTF_8));
    all.write(end, skip, end.length - skip);
    return all.toByteArray();
  }
}
