package dev.cordon.sandbox.images.internal;

import dev.cordon.sandbox.SandboxException;
import dev.cordon.sandbox.core.internal.Threads;
import dev.cordon.sandbox.core.internal.http.Exchange;
import java.util.function.BooleanSupplier;

/** Lets a long pull give up once nobody wants it. Every loop that may last asks it. */
public record Cancellation(BooleanSupplier abandoned) implements Exchange.Check {
  static final int POLL_MILLIS = 50;

  @Override
  public void check() {
    if (Thread.currentThread().isInterrupted()) {
      throw Threads.interrupted("getting an image or a program");
    }
    if (abandoned.getAsBoolean()) {
      throw new SandboxException(
          SandboxException.Code.SESSION_ENDED, "The session ended before its image was ready.");
    }
  }

  /** Waits before the next try, twice as long each time. */
  void backOff(int attempt) {
    pause(125L << attempt);
  }

  public void pause(long millis) {
    try {
      for (long left = millis; left > 0; left -= POLL_MILLIS) {
        check();
        Thread.sleep(Math.min(left, POLL_MILLIS));
      }
    } catch (InterruptedException e) {
      throw Threads.interrupted("getting an image or a program");
    }
  }
}
