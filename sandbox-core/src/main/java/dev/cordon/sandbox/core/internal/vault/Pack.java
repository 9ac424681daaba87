package dev.cordon.sandbox.core.internal.vault;

import java.io.DataInputStream;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.util.Arrays;
import java.util.HexFormat;

/** One blob of chunks. It has a random key of its own, and a chunk's offset is its nonce. */
@SuppressWarnings("ArrayRecordComponent")
public record Pack(long id, byte[] key, int size) {
  static final byte[] NO_CONTEXT = {};
  private static final int KEY = 32;

  /** Returns an empty one. Its id is never zero. */
  static Pack fresh() {
    return new Pack(ByteBuffer.wrap(Gcm.random(Long.BYTES)).getLong() | 1, Gcm.random(KEY), 0);
  }

  Pack withSize(int size) {
    return new Pack(id, key, size);
  }

  public String name() {
    return HexFormat.of().toHexDigits(id);
  }

  public byte[] encode() {
    return ByteBuffer.allocate(12 + KEY).putLong(id).putInt(size).put(key).array();
  }

  public static Pack decode(byte[] bytes) {
    ByteBuffer in = ByteBuffer.wrap(bytes);
    return new Pack(in.getLong(0), Arrays.copyOfRange(bytes, 12, 12 + KEY), in.getInt(8));
  }

  static Pack read(DataInputStream in) throws IOException {
    return decode(in.readNBytes(12 + KEY));
  }

  @Override
  public String toString() {
    return name();
  }
}
