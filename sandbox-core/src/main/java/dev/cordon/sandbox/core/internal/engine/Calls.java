package dev.cordon.sandbox.core.internal.engine;

import java.util.OptionalLong;
import org.jspecify.annotations.Nullable;

/** Counts the application's calls on one session, so that it can be ended between two of them. */
final class Calls {
  private final Lifecycle lifecycle;
  private int underWay;
  private long begun;
  private @Nullable EndCause ending;

  Calls(Lifecycle lifecycle) {
    this.lifecycle = lifecycle;
  }

  void enter() {
    EndCause decided;
    synchronized (this) {
      underWay++;
      begun++;
      decided = ending;
    }
    // So that this call is refused, and not cut short.
    if (decided != null && lifecycle.cause().isEmpty()) {
      lifecycle.end(decided);
    }
  }

  synchronized void leave() {
    underWay--;
  }

  /** Returns a mark of this lull, or nothing if a call, a transfer or a connection is under way. */
  synchronized OptionalLong lull() {
    return underWay > 0 || lifecycle.hasCalls() ? OptionalLong.empty() : OptionalLong.of(begun);
  }

  /** Ends the session if it is still in that lull, and says whether it did. */
  boolean endIn(long lull, EndCause cause) {
    synchronized (this) {
      if (!lull().equals(OptionalLong.of(lull))) {
        return false;
      }
      ending = cause;
    }
    lifecycle.end(cause);
    return true;
  }
}
