package dev.cordon.sandbox.wasm.internal.guest;

import dev.cordon.sandbox.core.internal.channel.Message;
import java.io.DataInputStream;
import java.io.IOException;
import java.io.OutputStream;
import java.nio.ByteBuffer;

/** An interpreter's side of the protocol that core's Records describes. */
final class Cells {
  private static final int FIRST = 1;
  private static final int LAST = 2;
  private static final int LARGEST_PART = 0xffff;

  private final Task task;
  private byte[] marker = {};
  private long changesBefore;

  Cells(Task task) {
    this.task = task;
  }

  /** Waits for the next cell. Only here does an interpreter count as idle. */
  Message next() throws IOException {
    if (!task.isInterpreter) {
      throw new IllegalStateException("a command asked for a cell");
    }
    Message request;
    task.sandbox.throttle.leave();
    try {
      request = Message.readSized(new DataInputStream(task.stdin), Integer.MAX_VALUE);
    } finally {
      task.sandbox.throttle.enter();
    }
    marker = request.bytes("marker");
    changesBefore = task.sandbox.disk.changes();
    if (!request.has("begun")) {
      write(task.stdout, Message.of("begun").encode());
    }
    return request;
  }

  void send(Message message) throws IOException {
    if (message.kind().equals("done")) {
      write(task.stderr, new byte[0]);
      if (task.memory.wasRefused()) {
        message.with("starved", 1);
      }
      if (task.sandbox.disk.changes() == changesBefore) {
        message.with("unchanged", 1);
      }
      task.sandbox.reportPeak();
    }
    write(task.stdout, message.encode());
  }

  private void write(OutputStream out, byte[] message) throws IOException {
    int at = 0;
    do {
      int size = Math.min(message.length - at, LARGEST_PART);
      int flags = (at == 0 ? FIRST : 0) | (at + size == message.length ? LAST : 0);
      out.write(
          ByteBuffer.allocate(marker.length + 3 + size)
              .put(marker)
              .put((byte) flags)
              .putShort((short) size)
              .put(message, at, size)
              .array());
      at += size;
    } while (at < message.length);
  }
}
