package dev.cordon.sandbox.core.internal.engine;

import dev.cordon.sandbox.SandboxSession.State;
import dev.cordon.sandbox.core.internal.Threads;
import java.time.Duration;
import java.util.OptionalLong;
import java.util.function.BooleanSupplier;

/** Ends a session between two of the application's calls, for a drain or for another replica. */
final class Retirement {
  // One action of an application is often several calls in a row.
  private static final Duration LULL = Duration.ofMillis(100);

  private final Lifecycle lifecycle;
  private final Calls calls;

  Retirement(Lifecycle lifecycle, Calls calls) {
    this.lifecycle = lifecycle;
    this.calls = calls;
  }

  /** Returns once the session is ending, for whatever cause, or there is no more time to wait. */
  void atNextLull(EndCause cause, BooleanSupplier mayWait) {
    do {
      OptionalLong lull = lifecycle.state() == State.OPENING ? OptionalLong.empty() : calls.lull();
      if (lull.isEmpty() || lifecycle.unusedFor().compareTo(LULL) < 0) {
        Threads.settle(lifecycle.finalCause(), LULL);
      }
      if (lull.isPresent()) {
        calls.endIn(lull.getAsLong(), cause);
      }
    } while (lifecycle.cause().isEmpty() && mayWait.getAsBoolean());
  }
}
