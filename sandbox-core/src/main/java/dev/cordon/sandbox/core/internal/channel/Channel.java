package dev.cordon.sandbox.core.internal.channel;

import dev.cordon.sandbox.core.internal.Suspension;
import dev.cordon.sandbox.core.internal.Threads;
import dev.cordon.sandbox.core.internal.channel.FrameDecoder.Frame;
import dev.cordon.sandbox.core.internal.time.RateLimit;
import dev.cordon.sandbox.core.internal.time.Scheduler;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.nio.ByteBuffer;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.locks.LockSupport;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/**
 * The JVM's end of the channel.
 *
 * <p>A frame is a u32 payload length, a u8 {@link FrameType}, a u32 stream id and the payload. The
 * JVM opens odd streams and the guest even ones, each in rising order. Every stream has a credit
 * window in each direction, so the reading thread never waits for a consumer, and a slow one stalls
 * only its own stream.
 *
 * <p>What a guest can cost the JVM is bounded: a frame by its type, a stream by its window, the
 * guest's streams by the listener that accepts them, frames a second by a rate limit, and unread
 * replies by the writer's queue.
 */
public final class Channel {
  /** Hears from the guest, on the reading thread. It may throw a {@link ProtocolViolation}. */
  public interface Listener {
    void note(Message note);

    /** Takes a stream that the guest opened, and must close it in the end. */
    void opened(ChannelStream stream, Message purpose);

    /** Called at most once, on any thread: with the fault, or null if the guest just went away. */
    void broken(@Nullable Throwable fault);
  }

  static final int WINDOW = 512 * 1024;
  private static final int FILES_WINDOW = 4 * WINDOW;
  // A guest can open many streams, so each gets less room.
  private static final int GUEST_WINDOW = WINDOW / 4;
  private static final int FRAMES_A_SECOND = 100_000;

  private final Listener listener;
  private final FrameWriter writer = new FrameWriter();
  private final Map<Integer, ChannelStream> streams = new ConcurrentHashMap<>();
  private final boolean inGuest;
  private final AtomicInteger lastOwnId;
  private final AtomicBoolean closed = new AtomicBoolean();
  private final RateLimit rate = new RateLimit(Scheduler.SYSTEM, FRAMES_A_SECOND, FRAMES_A_SECOND);
  private final Suspension reading = new Suspension();
  private int lastGuestId;
  private volatile Runnable onHeld = () -> {};

  /** Creates a channel that queues what it is given until it is started. */
  public Channel(Listener listener) {
    this(listener, false);
  }

  private Channel(Listener listener, boolean inGuest) {
    this.listener = listener;
    this.inGuest = inGuest;
    lastOwnId = new AtomicInteger(inGuest ? 0 : -1);
  }

  /**
   * Creates the other end, for a supervisor that is written in Java. It trusts what the JVM sends.
   * Its streams must be opened one at a time.
   */
  public static Channel inGuest(Listener listener) {
    return new Channel(listener, true);
  }

  /** Takes over both streams. They are closed once the channel is, and the guest is gone. */
  public void start(InputStream fromGuest, OutputStream toGuest, byte[] preamble) {
    writer.start(toGuest, preamble, () -> fail(null));
    FrameDecoder frames = new FrameDecoder(fromGuest, inGuest);
    Threads.POOL.execute(() -> follow(frames));
  }

  private void follow(FrameDecoder frames) {
    Throwable fault = null;
    try {
      if (readUntilRest(frames)) {
        return;
      }
    } catch (IOException e) {
      // The guest has gone.
    } catch (RuntimeException | Error e) {
      fault = e;
    }
    fail(fault);
    frames.close();
  }

  /** Opens a stream. Notes about it go to the consumer, on the reading thread. */
  public ChannelStream open(Message purpose, @Nullable Consumer<Message> notes)
      throws InterruptedException {
    return open(purpose, inGuest ? GUEST_WINDOW : WINDOW, notes);
  }

  /** Opens a stream to a file worker. Only those, being few, have the room to be this fast. */
  public ChannelStream openForFiles() throws InterruptedException {
    return open(Message.of(Kind.FILES), FILES_WINDOW, null);
  }

  private ChannelStream open(Message purpose, int window, @Nullable Consumer<Message> notes)
      throws InterruptedException {
    ChannelStream stream = register(lastOwnId.addAndGet(2), window, notes);
    try {
      sendWhenThereIsRoom(FrameType.OPEN.frame(stream.id(), purpose.encode()));
    } catch (InterruptedException e) {
      forget(stream);
      throw e;
    }
    return stream;
  }

  /** Sends a note about the session, without waiting. */
  public void note(Message note) {
    send(FrameType.NOTE.frame(0, note.encode()));
  }

  /**
   * Sends a note, and holds back whatever comes after it. Each such frame's sender runs the action.
   */
  public void noteAndHold(Message note, Runnable onHeld) {
    this.onHeld = onHeld;
    writer.offerAndHold(FrameType.NOTE.frame(0, note.encode()));
  }

  /**
   * Lets the reading thread go, until the release. Its listener calls this when the guest has said
   * that it will be silent for that long.
   */
  public void expectSilence() {
    reading.begin();
  }

  /** Sends a note ahead of what was held back, and then all of that. */
  public void release(Message note) {
    writer.release(FrameType.NOTE.frame(0, note.encode()));
    reading.end();
  }

  /** Closes the channel for a fault that was found outside it. */
  public void fail(@Nullable Throwable fault) {
    if (closed.compareAndSet(false, true)) {
      // The listener first, so that whoever wakes from a stream can already ask it why.
      listener.broken(fault);
      abandonStreams();
    }
  }

  public void close() {
    closed.set(true);
    abandonStreams();
  }

  public boolean isClosed() {
    return closed.get();
  }

  private void abandonStreams() {
    writer.close();
    reading.endForGood();
    streams.values().forEach(ChannelStream::closedByPeer);
  }

  /** The window is the JVM's. What the JVM sends has that much room, or else the usual. */
  private ChannelStream register(int id, int window, @Nullable Consumer<Message> notes) {
    int toGuest = Math.max(window, WINDOW);
    ChannelStream stream =
        new ChannelStream(this, id, inGuest ? toGuest : window, inGuest ? window : toGuest, notes);
    streams.put(stream.id(), stream);
    if (closed.get()) {
      stream.closedByPeer();
    }
    return stream;
  }

  /** Returns false at the end of the input or of the channel. */
  private boolean readUntilRest(FrameDecoder frames) throws IOException {
    for (Frame frame = frames.next(); frame != null && !closed.get(); frame = frames.next()) {
      LockSupport.parkNanos(rate.borrow(1));
      dispatch(frame);
      if (reading.leave(() -> follow(frames))) {
        return true;
      }
    }
    return false;
  }

  private void dispatch(Frame frame) {
    int id = frame.stream();
    if (id == 0) {
      listener.note(frame.message());
      return;
    }
    if (frame.type() == FrameType.OPEN) {
      if (!inGuest && (id % 2 != 0 || id <= lastGuestId)) {
        throw new ProtocolViolation("an attempt to open stream " + id + " out of turn");
      }
      lastGuestId = id;
      Message purpose = frame.message();
      int window = !inGuest ? GUEST_WINDOW : purpose.is(Kind.FILES) ? FILES_WINDOW : WINDOW;
      listener.opened(register(id, window, null), purpose);
      return;
    }
    ChannelStream stream = streams.get(id);
    if (stream == null) {
      if (!inGuest && id > (id % 2 == 0 ? lastGuestId : lastOwnId.get())) {
        throw new ProtocolViolation("a frame for stream " + id + ", which was never opened");
      }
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

  void send(byte[] frame) {
    if (!writer.offer(frame)) {
      fail(new ProtocolViolation("requests whose replies it does not read"));
    }
    tellIfHeld();
  }

  private void tellIfHeld() {
    if (writer.isHolding()) {
      onHeld.run();
    }
  }

  boolean hasRoom() {
    return writer.hasRoom();
  }

  void sendWhenThereIsRoom(byte[] frame) throws InterruptedException {
    writer.put(frame);
    tellIfHeld();
  }

  void forget(ChannelStream stream) {
    streams.remove(stream.id());
  }
}
