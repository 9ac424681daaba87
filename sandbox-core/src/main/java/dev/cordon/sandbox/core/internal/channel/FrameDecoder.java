package dev.cordon.sandbox.core.internal.channel;

import java.io.BufferedInputStream;
import java.io.IOException;
import java.io.InputStream;
import java.nio.ByteBuffer;
import java.util.function.ToIntFunction;
import org.jspecify.annotations.Nullable;

/** Reads frames. A header is checked in full before anything is read or allocated for it. */
public final class FrameDecoder {
  /** One frame. Its payload is valid until the next is read. */
  @SuppressWarnings("ArrayRecordComponent")
  public record Frame(FrameType type, int stream, byte[] payload, int length) {
    public Message message() {
      return Message.decode(payload, length);
    }
  }

  private static final FrameType[] TYPES = FrameType.values();

  private final InputStream in;
  private final ToIntFunction<FrameType> largestPayload;
  private final byte[] header = new byte[FrameType.HEADER];
  private byte[] payload = new byte[4096];

  public FrameDecoder(InputStream in) {
    this(in, type -> type.largest);
  }

  FrameDecoder(InputStream in, ToIntFunction<FrameType> largestPayload) {
    this.largestPayload = largestPayload;
    this.in = new BufferedInputStream(in);
  }

  /**
   * Returns the next frame, or null where the input ends, as it may mid-frame if the guest dies.
   */
  public @Nullable Frame next() throws IOException {
    if (in.readNBytes(header, 0, header.length) < header.length) {
      return null;
    }
    ByteBuffer fields = ByteBuffer.wrap(header);
    int length = fields.getInt();
    FrameType type = type(fields.get() & 0xff);
    int stream = fields.getInt();
    int largest = largestPayload.applyAsInt(type);
    if (length < type.smallest || length > largest) {
      throw new ProtocolViolation(
          "a frame of type " + type + " with " + Integer.toUnsignedString(length) + " bytes");
    }
    if (stream < 0 || (stream == 0 && type != FrameType.NOTE)) {
      throw new ProtocolViolation("a frame of type " + type + " for stream " + stream);
    }
    if (length > payload.length) {
      payload = new byte[Math.min(2 * length, largest)];
    }
    return in.readNBytes(payload, 0, length) < length
        ? null
        : new Frame(type, stream, payload, length);
  }

  void close() {
    try {
      in.close();
    } catch (IOException e) {
      // Nothing more is wanted of it.
    }
  }

  private static FrameType type(int code) {
    for (FrameType type : TYPES) {
      if (type.code == code) {
        return type;
      }
    }
    throw new ProtocolViolation("a frame of unknown type " + code);
  }
}
