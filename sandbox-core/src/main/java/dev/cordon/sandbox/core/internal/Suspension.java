package dev.cordon.sandbox.core.internal;

import org.jspecify.annotations.Nullable;

/** Lets a loop that reads from a machine give up its thread while that machine is still. */
public final class Suspension {
  private boolean begun;
  private boolean over;
  private @Nullable Runnable loop;

  public synchronized void begin() {
    begun = !over;
  }

  /** Returns whether the loop must return. It is then run again on the pool, at the end. */
  public synchronized boolean leave(Runnable again) {
    loop = begun ? again : null;
    return begun;
  }

  public synchronized void end() {
    begun = false;
    if (loop != null) {
      Threads.POOL.execute(loop);
      loop = null;
    }
  }

  public synchronized void endForGood() {
    over = true;
    end();
  }
}
