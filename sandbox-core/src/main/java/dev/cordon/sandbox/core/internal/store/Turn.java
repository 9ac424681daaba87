package dev.cordon.sandbox.core.internal.store;

import dev.cordon.sandbox.core.internal.Threads;
import java.io.IOException;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.locks.ReentrantLock;

/** A lock for calls to the store. Threads do not pile up behind one that hangs. */
public final class Turn {
  private static final int LONGEST_WAIT_SECONDS = 15;

  private final ReentrantLock lock = new ReentrantLock(true);

  public void take(Replica.Duty step) throws IOException {
    try {
      if (!lock.tryLock(LONGEST_WAIT_SECONDS, TimeUnit.SECONDS)) {
        throw new IOException("Earlier calls to it have not ended");
      }
    } catch (InterruptedException e) {
      throw Threads.interruptedIo();
    }
    try {
      step.run();
    } finally {
      lock.unlock();
    }
  }
}
