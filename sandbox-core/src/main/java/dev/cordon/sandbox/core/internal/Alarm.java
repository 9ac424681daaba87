package dev.cordon.sandbox.core.internal;

import java.time.Duration;
import java.util.concurrent.Future;
import org.jspecify.annotations.Nullable;

/** A timer that can be set again and again until it is stopped, after which it holds nothing. */
public final class Alarm {
  private @Nullable Future<?> pending;
  private boolean stopped;

  /** Sets the alarm, in place of any earlier setting. */
  public synchronized void set(Duration delay, Runnable action) {
    clear();
    if (!stopped) {
      pending = Threads.after(delay, action);
    }
  }

  public synchronized void clear() {
    if (pending != null) {
      pending.cancel(false);
      pending = null;
    }
  }

  public synchronized void stop() {
    stopped = true;
    clear();
  }
}
