package dev.cordon.sandbox.core.internal;

import java.io.IOException;
import java.io.InputStream;
import java.util.Objects;

/** An input stream that only has to fill a non-empty range of an array. */
public abstract class BulkInput extends InputStream {
  /** Blocks until it can give at least one byte, and returns their count or -1 at the end. */
  protected abstract int fill(byte[] buffer, int offset, int length) throws IOException;

  @Override
  public final int read() throws IOException {
    byte[] one = new byte[1];
    return fill(one, 0, 1) < 0 ? -1 : one[0] & 0xff;
  }

  @Override
  public final int read(byte[] buffer, int offset, int length) throws IOException {
    Objects.checkFromIndexSize(offset, length, buffer.length);
    return length == 0 ? 0 : fill(buffer, offset, length);
  }
}
