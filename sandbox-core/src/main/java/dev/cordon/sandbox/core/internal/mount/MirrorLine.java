package dev.cordon.sandbox.core.internal.mount;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.cordon.sandbox.core.internal.BulkOutput;
import dev.cordon.sandbox.core.internal.RawPaths;
import dev.cordon.sandbox.core.internal.channel.Channel;
import dev.cordon.sandbox.core.internal.channel.ChannelStream;
import dev.cordon.sandbox.core.internal.channel.Message;
import dev.cordon.sandbox.core.internal.channel.ProtocolViolation;
import dev.cordon.sandbox.internal.Text;
import java.io.BufferedOutputStream;
import java.io.ByteArrayOutputStream;
import java.io.DataInputStream;
import java.io.IOException;
import java.io.InterruptedIOException;
import java.io.OutputStream;
import java.nio.file.Path;
import java.security.MessageDigest;
import java.time.Duration;
import java.util.Arrays;

/** The line to a file worker that serves one writable mount. mirror.py is the other side. */
final class MirrorLine implements AutoCloseable {
  /** The guest's refusal of a call. The worker is still in step after it. */
  static final class Refusal extends IOException {
    private static final long serialVersionUID = 1L;

    final boolean diskFull;

    private Refusal(Message reply) {
      super("The sandbox said " + Text.quote(reply.text("text")));
      diskFull = reply.text("errno").equals("ENOSPC");
    }
  }

  private static final Duration PATIENCE = Duration.ofSeconds(60);
  private static final int LARGEST_REPLY = 16 << 10;

  private final ChannelStream stream;
  private final DataInputStream in;
  private final OutputStream out;
  private final String root;
  private final byte[] buffer = new byte[64 << 10];

  MirrorLine(Channel channel, int index) throws IOException {
    try {
      stream = channel.openForFiles();
    } catch (InterruptedException e) {
      Thread.currentThread().interrupt();
      throw new InterruptedIOException("The thread was interrupted");
    }
    stream.setPatience(PATIENCE);
    in = new DataInputStream(stream.input());
    out = new BufferedOutputStream(stream.output(), 120 << 10);
    root = "/run/cordon/mounts/" + index;
  }

  void beginFill() throws IOException {
    send(Message.of("fill").with("path", root));
  }

  void send(Message message) throws IOException {
    out.write(message.encodeSized());
  }

  /** Returns a stream for the content of the file just announced. Closing it ends the file. */
  OutputStream content() {
    return new BulkOutput() {
      @Override
      protected void put(byte[] data, int offset, int length) throws IOException {
        send(Message.of("data").with("data", Arrays.copyOfRange(data, offset, offset + length)));
      }

      @Override
      public void close() throws IOException {
        send(Message.of("end"));
      }
    };
  }

  void endFill() throws IOException {
    out.write(new byte[4]);
    reply();
  }

  Survey survey(long mostBytes) throws IOException {
    send(Message.of("survey").with("path", root).with("most", mostBytes));
    Survey survey = new Survey();
    for (Message entry = reply(); !entry.kind().equals("ok"); entry = reply()) {
      survey.add(entry);
    }
    return survey;
  }

  /** Fetches a file, and says whether it still was as surveyed. It keeps no more than that size. */
  boolean fetch(Path path, Entry surveyed, OutputStream into) throws IOException {
    ByteArrayOutputStream name = new ByteArrayOutputStream();
    name.writeBytes((root + "/").getBytes(UTF_8));
    name.writeBytes(RawPaths.bytes(path));
    send(
        Message.of("read")
            .with("path", name.toByteArray())
            .with("exact", 1)
            .with("most", surveyed.size()));
    reply();
    MessageDigest hash = Entry.newHash();
    long size = 0;
    for (int chunk = in.readInt(); chunk != 0; chunk = in.readInt()) {
      size += chunk;
      if (chunk < 0 || size > surveyed.size()) {
        throw new ProtocolViolation("more of a file than was asked for");
      }
      for (int left = chunk; left > 0; left -= buffer.length) {
        int count = Math.min(left, buffer.length);
        in.readFully(buffer, 0, count);
        hash.update(buffer, 0, count);
        into.write(buffer, 0, count);
      }
    }
    reply();
    return Entry.file(surveyed.kind() == Entry.Kind.PROGRAM, size, hash.digest()).equals(surveyed);
  }

  private Message reply() throws IOException {
    out.flush();
    Message reply = Message.readSized(in, LARGEST_REPLY);
    if (reply.kind().equals("error")) {
      throw new Refusal(reply);
    }
    return reply;
  }

  @Override
  public void close() {
    stream.close();
  }
}
