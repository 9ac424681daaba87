package dev.cordon.sandbox.core.internal;

import java.io.IOException;
import java.io.OutputStream;
import java.util.Objects;

/** An output stream that only has to take a non-empty range of an array. */
public abstract class BulkOutput extends OutputStream {
  protected abstract void put(byte[] buffer, int offset, int length) throws IOException;

  @Override
  public final void write(int value) throws IOException {
    put(new byte[] {(byte) value}, 0, 1);
  }

  @Override
  public final void write(byte[] buffer, int offset, int length) throws IOException {
    Objects.checkFromIndexSize(offset, length, buffer.length);
    if (length > 0) {
      put(buffer, offset, length);
    }
  }
}
