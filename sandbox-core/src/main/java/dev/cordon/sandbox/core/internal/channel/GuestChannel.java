package dev.cordon.sandbox.core.internal.channel;

import dev.cordon.sandbox.core.internal.channel.FrameDecoder.Frame;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.util.concurrent.atomic.AtomicInteger;

/**
 * The guest's end of a {@link Channel}, for a supervisor that is written in Java. It trusts what
 * the JVM sends, so it must never be given a guest's output.
 */
public final class GuestChannel extends ChannelEnd {
  // The JVM's messages may be larger than a guest's.
  private static final int LARGEST_FRAME = Integer.MAX_VALUE / 2;

  private final AtomicInteger lastOwnId = new AtomicInteger();

  public GuestChannel(Channel.Listener listener) {
    super(listener);
  }

  /** Takes over both streams. */
  public void start(InputStream fromJvm, OutputStream toJvm) {
    start(new FrameDecoder(fromJvm, type -> LARGEST_FRAME), toJvm, new byte[0]);
  }

  /** Streams must be opened one at a time, since the JVM takes them only in rising order. */
  public ChannelStream open(Message purpose) throws InterruptedException {
    return announce(register(lastOwnId.addAndGet(2), WINDOW, GUEST_WINDOW, null), purpose);
  }

  @Override
  boolean read(FrameDecoder frames) throws IOException {
    for (Frame frame = frames.next(); frame != null && !isClosed(); frame = frames.next()) {
      deliver(frame);
    }
    return false;
  }

  @Override
  ChannelStream accept(int id, Message purpose) {
    int window = purpose.is(Kind.FILES) ? FILES_WINDOW : WINDOW;
    return register(id, window, window, null);
  }
}
