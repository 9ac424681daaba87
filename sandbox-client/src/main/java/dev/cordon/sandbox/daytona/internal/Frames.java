package dev.cordon.sandbox.daytona.internal;

import java.io.IOException;
import java.nio.ByteBuffer;
import java.util.zip.CRC32;
import okio.Buffer;
import okio.ByteString;
import org.jspecify.annotations.Nullable;

/**
 * One direction of what relay.py speaks. A frame is a u8 kind, a u16 length, the payload, and the
 * CRC-32 of every frame so far without their checksums. So a frame after a gap is never taken.
 */
final class Frames {
  static final byte DATA = 1;
  static final byte CREDIT = 2;
  static final byte END = 3;

  private static final int HEAD = 3;

  record Frame(byte kind, ByteBuffer payload) {}

  private final CRC32 checksum = new CRC32();

  /**
   * Returns the credit that data takes. The daemon's queue holds 256 messages of any size, and a
   * terminal delivers pieces of a KiB or more, so this is about how many the data becomes.
   */
  static int cost(int length) {
    return 1 + length / 1024;
  }

  ByteString encode(byte kind, byte[] payload, int offset, int length) {
    ByteBuffer frame = ByteBuffer.allocate(HEAD + length + Integer.BYTES);
    frame.put(kind).putShort((short) length).put(payload, offset, length);
    checksum.update(frame.array(), 0, frame.position());
    return ByteString.of(frame.putInt((int) checksum.getValue()).array());
  }

  /** Takes the next frame out of the buffer, or returns null if it has not all come. */
  @Nullable Frame decode(Buffer from) throws IOException {
    if (from.size() < HEAD) {
      return null;
    }
    int length = (from.getByte(1) & 0xff) << 8 | (from.getByte(2) & 0xff);
    if (from.size() < HEAD + length + Integer.BYTES) {
      return null;
    }
    byte[] frame = from.readByteArray(HEAD + length);
    checksum.update(frame);
    if (from.readInt() != (int) checksum.getValue()) {
      throw new IOException("The terminal lost or changed some output.");
    }
    return new Frame(frame[0], ByteBuffer.wrap(frame, HEAD, length).slice());
  }
}
