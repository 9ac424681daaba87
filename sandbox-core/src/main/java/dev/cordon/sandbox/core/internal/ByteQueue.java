package dev.cordon.sandbox.core.internal;

/**
 * Bytes in order, in one ring that grows as needed. Its memory follows the count of bytes, however
 * finely they arrive. Not thread-safe.
 */
public final class ByteQueue {
  private byte[] ring = {};
  private int start;
  private int size;

  public int size() {
    return size;
  }

  public void add(byte[] source, int offset, int length) {
    if (length == 0) {
      return;
    }
    if (size + length > ring.length) {
      byte[] larger = new byte[Math.max(size + length, ring.length + ring.length / 2)];
      size = take(larger, 0, size);
      ring = larger;
      start = 0;
    }
    int end = (start + size) % ring.length;
    int first = Math.min(length, ring.length - end);
    System.arraycopy(source, offset, ring, end, first);
    System.arraycopy(source, offset + first, ring, 0, length - first);
    size += length;
  }

  /** Moves up to {@code most} bytes out, and returns how many that was. */
  public int take(byte[] target, int offset, int most) {
    int count = Math.min(most, size);
    int first = Math.min(count, ring.length - start);
    System.arraycopy(ring, start, target, offset, first);
    System.arraycopy(ring, 0, target, offset + first, count - first);
    skip(count);
    return count;
  }

  public void skip(int count) {
    if (count > 0) {
      start = (start + count) % ring.length;
      size -= count;
    }
  }

  public void clear() {
    ring = new byte[0];
    start = 0;
    size = 0;
  }
}
