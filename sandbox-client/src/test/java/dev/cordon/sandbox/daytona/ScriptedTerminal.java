package dev.cordon.sandbox.daytona;

import java.io.IOException;
import java.nio.ByteBuffer;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.LinkedBlockingQueue;
import java.util.function.Consumer;
import java.util.zip.CRC32;
import okhttp3.WebSocket;
import okhttp3.WebSocketListener;
import okio.Buffer;
import okio.ByteString;

/** The far end of a terminal's WebSocket, at which a test plays the shell and the relay. */
final class ScriptedTerminal extends WebSocketListener {
  static final int DATA = 1;
  static final int CREDIT = 2;
  static final int END = 3;

  private final BlockingQueue<ByteString> heard = new LinkedBlockingQueue<>();
  private final CRC32 checksum = new CRC32();

  // The mark is split, as a terminal may split anything.
  volatile Consumer<WebSocket> shell =
      far -> {
        far.send("{\"type\":\"control\",\"status\":\"connected\"}");
        far.send(ByteString.encodeUtf8("$ python3\r\n\0cordon "));
        far.send(ByteString.encodeUtf8("relay\0"));
      };
  volatile WebSocket socket;

  @Override
  public void onMessage(WebSocket from, ByteString bytes) {
    if (socket == null) {
      socket = from;
      shell.accept(from);
    } else {
      heard.add(bytes);
    }
  }

  @Override
  public void onClosing(WebSocket from, int code, String reason) {
    from.close(1000, null);
  }

  /** Returns the next frame of the relay's, without sending it. */
  ByteString frame(int kind, byte[] payload) {
    Buffer frame = new Buffer().writeByte(kind).writeShort(payload.length).write(payload);
    checksum.update(frame.snapshot().toByteArray());
    return frame.writeInt((int) checksum.getValue()).readByteString();
  }

  void send(int kind, byte[] payload) {
    socket.send(frame(kind, payload));
  }

  static byte[] number(int value) {
    return ByteBuffer.allocate(4).putInt(value).array();
  }

  /** Waits for the JVM's next frame, which must be of this kind, and returns its payload. */
  Buffer take(int kind) throws IOException, InterruptedException {
    Buffer frame = new Buffer().write(heard.take());
    if (frame.readByte() != kind) {
      throw new AssertionError("The frame is not of the kind " + kind);
    }
    return new Buffer().write(frame.readByteString(frame.readShort() & 0xffff));
  }
}
