package dev.cordon.sandbox.core.internal.channel;

import dev.cordon.sandbox.core.internal.Threads;
import dev.cordon.sandbox.core.internal.channel.Channel.Listener;
import dev.cordon.sandbox.core.internal.channel.FrameDecoder.Frame;
import java.io.IOException;
import java.io.OutputStream;
import java.nio.ByteBuffer;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/**
 * What {@link Channel} and {@link GuestChannel} share: the open streams, the writer, and closing.
 * Each end reads its own frames, and decides which of them to deliver.
 */
abstract class ChannelEnd {
  static final int WINDOW = 512 * 1024;
  static final int FILES_WINDOW = 4 * WINDOW;
  // A guest can open many streams, so what it sends on each gets less room.
  static final int GUEST_WINDOW = WINDOW / 4;

  static final ThreadLocal<Boolean> IS_READING = ThreadLocal.withInitial(() -> false);

  final FrameWriter writer = new FrameWriter();
  private final Listener listener;
  private final Map<Integer, ChannelStream> streams = new ConcurrentHashMap<>();
  private final AtomicBoolean closed = new AtomicBoolean();

  ChannelEnd(Listener listener) {
    this.listener = listener;
  }

  /** Returns false at the end of the input or of the channel, and true if it will follow later. */
  abstract boolean read(FrameDecoder frames) throws IOException;

  /** Registers a stream that the other end has opened. */
  abstract ChannelStream accept(int id, Message purpose);

  final void start(FrameDecoder frames, OutputStream out, byte[] preamble) {
    writer.start(out, preamble, () -> fail(null));
    Threads.POOL.execute(() -> follow(frames));
  }

  final void follow(FrameDecoder frames) {
    Throwable fault = null;
    IS_READING.set(true);
    try {
      if (read(frames)) {
        return;
      }
    } catch (IOException e) {
      // The other end has gone.
    } catch (RuntimeException | Error e) {
      fault = e;
    } finally {
      IS_READING.remove();
    }
    fail(fault);
    frames.close();
  }

  final void deliver(Frame frame) {
    int id = frame.stream();
    if (id == 0) {
      listener.note(frame.message());
      return;
    }
    if (frame.type() == FrameType.OPEN) {
      Message purpose = frame.message();
      listener.opened(accept(id, purpose), purpose);
      return;
    }
    ChannelStream stream = streams.get(id);
    if (stream == null) {
      // It crossed our CLOSE on the way.
      return;
    }
    switch (frame.type()) {
      case DATA -> stream.received(frame.payload(), frame.length());
      case END -> stream.endedByPeer();
      case CREDIT -> stream.credited(ByteBuffer.wrap(frame.payload()).getInt());
      case NOTE -> stream.noted(frame.message());
      default -> stream.closedByPeer();
    }
  }

  /** The window is the room for what arrives, and the credit is the room for what is sent. */
  final ChannelStream register(int id, int window, int credit, @Nullable Consumer<Message> notes) {
    ChannelStream stream = new ChannelStream(this, id, window, credit, notes);
    streams.put(id, stream);
    if (closed.get()) {
      stream.closedByPeer();
    }
    return stream;
  }

  /** Tells the other end of a stream that this one has registered. */
  final ChannelStream announce(ChannelStream stream, Message purpose) throws InterruptedException {
    try {
      sendWhenThereIsRoom(FrameType.OPEN.frame(stream.id(), purpose.encode()));
    } catch (InterruptedException e) {
      forget(stream);
      throw e;
    }
    return stream;
  }

  final void forget(ChannelStream stream) {
    streams.remove(stream.id());
  }

  /** Sends a note about the session, without waiting. */
  public void note(Message note) {
    send(FrameType.NOTE.frame(0, note.encode()));
  }

  void send(byte[] frame) {
    if (!writer.offer(frame)) {
      fail(new ProtocolViolation("requests whose replies it does not read"));
    }
  }

  void sendWhenThereIsRoom(byte[] frame) throws InterruptedException {
    writer.put(frame);
  }

  final boolean hasRoom() {
    return writer.hasRoom();
  }

  /** Closes the channel for a fault that was found outside it. */
  public void fail(@Nullable Throwable fault) {
    if (closed.compareAndSet(false, true)) {
      // The listener first, so that whoever wakes from a stream can already ask it why.
      listener.broken(fault);
      abandon();
    }
  }

  public void close() {
    closed.set(true);
    abandon();
  }

  public boolean isClosed() {
    return closed.get();
  }

  void abandon() {
    writer.close();
    streams.values().forEach(ChannelStream::closedByPeer);
  }
}
