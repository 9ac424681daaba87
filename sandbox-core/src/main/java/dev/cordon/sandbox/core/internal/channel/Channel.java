package dev.cordon.sandbox.core.internal.channel;

import dev.cordon.sandbox.core.internal.Suspension;
import dev.cordon.sandbox.core.internal.channel.FrameDecoder.Frame;
import dev.cordon.sandbox.core.internal.time.RateLimit;
import dev.cordon.sandbox.core.internal.time.Scheduler;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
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
public final class Channel extends ChannelEnd {
  /** Hears from the other end, on the reading thread. It may throw a {@link ProtocolViolation}. */
  public interface Listener {
    void note(Message note);

    /** Takes a stream that the other end opened, and must close it in the end. */
    void opened(ChannelStream stream, Message purpose);

    /**
     * Called at most once, on any thread: with the fault, or null if the other end just went away.
     */
    void broken(@Nullable Throwable fault);
  }

  private static final int FRAMES_A_SECOND = 100_000;

  private final AtomicInteger lastOwnId = new AtomicInteger(-1);
  private final RateLimit rate = new RateLimit(Scheduler.SYSTEM, FRAMES_A_SECOND, FRAMES_A_SECOND);
  private final Suspension reading = new Suspension();
  private int lastGuestId;
  private volatile Runnable onHeld = () -> {};

  /** Creates a channel that queues what it is given until it is started. */
  public Channel(Listener listener) {
    super(listener);
  }

  /** Returns whether this thread delivers a channel's frames, so that none can come meanwhile. */
  public static boolean isReadingThread() {
    return IS_READING.get();
  }

  /** Takes over both streams. They are closed once the channel is, and the guest is gone. */
  public void start(InputStream fromGuest, OutputStream toGuest, byte[] preamble) {
    start(new FrameDecoder(fromGuest), toGuest, preamble);
  }

  /** Opens a stream. Notes about it go to the consumer, on the reading thread. */
  public ChannelStream open(Message purpose, @Nullable Consumer<Message> notes)
      throws InterruptedException {
    return open(purpose, WINDOW, notes);
  }

  /** Opens a stream to a file worker. Only those, being few, have the room to be this fast. */
  public ChannelStream openForFiles() throws InterruptedException {
    return open(Message.of(Kind.FILES), FILES_WINDOW, null);
  }

  private ChannelStream open(Message purpose, int window, @Nullable Consumer<Message> notes)
      throws InterruptedException {
    return announce(register(lastOwnId.addAndGet(2), window, window, notes), purpose);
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

  @Override
  boolean read(FrameDecoder frames) throws IOException {
    for (Frame frame = frames.next(); frame != null && !isClosed(); frame = frames.next()) {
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
    if (frame.type() == FrameType.OPEN) {
      if (id % 2 != 0 || id <= lastGuestId) {
        throw new ProtocolViolation("an attempt to open stream " + id + " out of turn");
      }
      lastGuestId = id;
    } else if (id > (id % 2 == 0 ? lastGuestId : lastOwnId.get())) {
      throw new ProtocolViolation("a frame for stream " + id + ", which was never opened");
    }
    deliver(frame);
  }

  @Override
  ChannelStream accept(int id, Message purpose) {
    return register(id, GUEST_WINDOW, WINDOW, null);
  }

  @Override
  void send(byte[] frame) {
    super.send(frame);
    tellIfHeld();
  }

  @Override
  void sendWhenThereIsRoom(byte[] frame) throws InterruptedException {
    super.sendWhenThereIsRoom(frame);
    tellIfHeld();
  }

  private void tellIfHeld() {
    if (writer.isHolding()) {
      onHeld.run();
    }
  }

  @Override
  void abandon() {
    super.abandon();
    reading.endForGood();
  }
}
