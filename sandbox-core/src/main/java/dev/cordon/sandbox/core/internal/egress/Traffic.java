package dev.cordon.sandbox.core.internal.egress;

import dev.cordon.sandbox.core.internal.time.RateLimit;
import dev.cordon.sandbox.core.internal.time.Scheduler;
import java.util.concurrent.atomic.AtomicLong;

/** Counts a sandbox's bytes, and holds all its connections together to the bandwidth cap. */
public final class Traffic {
  private final RateLimit rate;
  private final int slice;
  private final Runnable onThrottled;
  private final AtomicLong sent = new AtomicLong();
  private final AtomicLong received = new AtomicLong();

  Traffic(Scheduler clock, long bytesPerSecond, Runnable onThrottled) {
    this.rate = new RateLimit(clock, (double) bytesPerSecond, bytesPerSecond / 4.0);
    this.slice = (int) Math.min(Buffers.WIDE, bytesPerSecond / 8);
    this.onThrottled = onThrottled;
  }

  public long sent() {
    return sent.get();
  }

  public long received() {
    return received.get();
  }

  void addSent(int count) {
    sent.addAndGet(count);
  }

  void addReceived(int count) {
    received.addAndGet(count);
  }

  /** Returns the most bytes to move in one step, so that connections take short turns. */
  int slice() {
    return slice;
  }

  long nanosToPayFor(int count) {
    long wait = rate.borrow(count);
    if (wait > 0) {
      onThrottled.run();
    }
    return wait;
  }
}
