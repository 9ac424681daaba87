package dev.cordon.sandbox.core.internal.channel;

import java.nio.ByteBuffer;

/** The kinds of frame, each with the sizes that the guest may give it. */
public enum FrameType {
  /** Starts a stream, with a message that says what for. */
  OPEN(1, 1, 4096),
  /** Bytes of a stream, within its credit. */
  DATA(2, 1, 512 * 1024),
  /** No more bytes will come in this direction. */
  END(3, 0, 0),
  /** A u32 count of further bytes that may be sent. */
  CREDIT(4, 4, 4),
  /** A message about a stream or, on stream 0, about the session. It needs no credit. */
  NOTE(5, 1, 4096),
  /** The stream is over, in both directions. Without an END before it, that is an abort. */
  CLOSE(6, 0, 0);

  static final int HEADER = 9;

  final int code;
  final int smallest;
  final int largest;

  FrameType(int code, int smallest, int largest) {
    this.code = code;
    this.smallest = smallest;
    this.largest = largest;
  }

  public byte[] frame(int stream, byte[] payload) {
    return frame(stream, payload, 0, payload.length);
  }

  byte[] frame(int stream, byte[] payload, int offset, int length) {
    return ByteBuffer.allocate(HEADER + length)
        .putInt(length)
        .put((byte) code)
        .putInt(stream)
        .put(payload, offset, length)
        .array();
  }
}
