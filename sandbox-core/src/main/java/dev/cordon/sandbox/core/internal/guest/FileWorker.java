package dev.cordon.sandbox.core.internal.guest;

import dev.cordon.sandbox.FileInfo;
import dev.cordon.sandbox.SandboxException;
import dev.cordon.sandbox.SandboxException.Code;
import dev.cordon.sandbox.core.internal.channel.ChannelStream;
import dev.cordon.sandbox.core.internal.channel.Kind;
import dev.cordon.sandbox.core.internal.channel.Message;
import dev.cordon.sandbox.core.internal.channel.ProtocolViolation;
import dev.cordon.sandbox.internal.Text;
import java.io.DataInputStream;
import java.io.EOFException;
import java.io.IOException;
import java.io.OutputStream;
import java.nio.ByteBuffer;
import java.time.Instant;

/** The line to one fileworker.py, which serves one call at a time. */
public final class FileWorker implements AutoCloseable {
  /** The guest's refusal of a call. The worker is still in step after it. */
  public static final class Refusal extends IOException {
    private static final long serialVersionUID = 1L;
    private final Code code;

    private Refusal(Message reply) {
      super(Text.printable(reply.text("text")));
      code = codeOf(reply);
    }

    public Code code() {
      return code;
    }
  }

  // With its length, a chunk fills one frame.
  static final int CHUNK = 512 * 1024 - 4;
  private static final int LARGEST_REPLY = 16 << 10;

  private final ChannelStream stream;
  private final DataInputStream in;
  private final OutputStream out;
  private int leftOfChunk;

  public FileWorker(ChannelStream stream) {
    this.stream = stream;
    stream.setPatience(Supervisor.PATIENCE);
    in = new DataInputStream(stream.input());
    out = stream.output();
  }

  static SandboxException.Code codeOf(Message error) {
    return switch (error.text("errno")) {
      case "ENOENT", "ENOTDIR" -> Code.NOT_FOUND;
      case "EACCES", "EPERM", "EROFS" -> Code.PERMISSION_DENIED;
      case "ENOSPC" -> Code.LIMIT_EXCEEDED;
      default -> Code.IO_FAILED;
    };
  }

  static FileInfo describe(String path, Message entry) {
    int mode = (int) entry.number("mode", 0, 0177777);
    FileInfo.Type type =
        switch (mode & 0170000) {
          case 0100000 -> FileInfo.Type.FILE;
          case 0040000 -> FileInfo.Type.FOLDER;
          case 0120000 -> FileInfo.Type.LINK;
          default -> FileInfo.Type.OTHER;
        };
    Instant modified =
        Instant.ofEpochMilli(entry.number("modified", Long.MIN_VALUE, Long.MAX_VALUE));
    return FileInfo.of(path, type, entry.count("size"), mode & 07777, modified);
  }

  /** Sends a call and returns its first reply. */
  Message call(Message call) throws IOException {
    send(call.encodeSized());
    return reply();
  }

  void send(byte[] calls) throws IOException {
    out.write(calls);
  }

  public Message reply() throws IOException {
    Message reply = Message.readSized(in, LARGEST_REPLY);
    if (reply.is(Kind.ERROR)) {
      throw new Refusal(reply);
    }
    return reply;
  }

  /** Reads content. At its end, takes the closing reply and returns -1. */
  public int readContent(byte[] buffer, int offset, int length) throws IOException {
    if (leftOfChunk == 0) {
      leftOfChunk = in.readInt();
      if (leftOfChunk < 0) {
        throw new ProtocolViolation("a chunk of negative size");
      }
      if (leftOfChunk == 0) {
        reply();
        return -1;
      }
    }
    int count = in.read(buffer, offset, Math.min(length, leftOfChunk));
    if (count < 0) {
      throw new EOFException();
    }
    leftOfChunk -= count;
    return count;
  }

  /**
   * Sends one chunk of content, which lies behind room for its length. An empty one ends it, and
   * takes the closing reply.
   */
  void writeContent(byte[] buffer, int length) throws IOException {
    if (in.available() > 0) {
      // Only a failure is told before the end.
      throw reply().unexpected();
    }
    out.write(ByteBuffer.wrap(buffer).putInt(length).array(), 0, 4 + length);
    if (length == 0) {
      reply();
    }
  }

  public boolean isAlive() {
    return !stream.closed().isDone() && !stream.hasPeerEnded();
  }

  /** Ends the worker. A file that it was writing is discarded. */
  @Override
  public void close() {
    stream.close();
  }
}
