package dev.cordon.sandbox.core.internal.engine;

import dev.cordon.sandbox.SandboxFiles;
import dev.cordon.sandbox.SandboxSession.State;
import dev.cordon.sandbox.TeardownReport.Reason;
import dev.cordon.sandbox.core.internal.Threads;
import dev.cordon.sandbox.core.internal.workspace.Hold;
import dev.cordon.sandbox.core.internal.workspace.LastingWorkspace;
import java.time.Duration;
import java.util.OptionalLong;
import java.util.function.BooleanSupplier;
import org.jspecify.annotations.Nullable;

/** Ends a session between two of the application's calls, so that it can keep its variables. */
final class Retirement implements Hold.Owner {
  // One action of an application is often several calls in a row.
  private static final Duration LULL = Duration.ofMillis(100);

  private final Lifecycle lifecycle;
  private final Calls calls;
  private final @Nullable LastingWorkspace workspace;
  private final SandboxFiles.Content snapshot;

  Retirement(
      Lifecycle lifecycle,
      Calls calls,
      @Nullable LastingWorkspace workspace,
      SandboxFiles.Content snapshot) {
    this.lifecycle = lifecycle;
    this.calls = calls;
    this.workspace = workspace;
    this.snapshot = snapshot;
  }

  @Override
  public void handOver(BooleanSupplier stillWanted) {
    atNextLull(
        EndCause.of(Reason.TAKEN_OVER, "Another session took over its workspace."), stillWanted);
  }

  @Override
  public void lost() {
    lifecycle.end(
        EndCause.of(
            Reason.TAKEN_OVER,
            "Its workspace was deleted, or taken over after this JVM's lease ran out."));
  }

  /** Ends a session that has reached its idle limit, and says whether it did. */
  boolean whenIdle(EndCause cause) {
    OptionalLong lull = calls.lull();
    if (workspace != null && lull.isPresent()) {
      return endIn(lull.getAsLong(), cause);
    }
    lifecycle.end(cause);
    return true;
  }

  private boolean endIn(long lull, EndCause cause) {
    BooleanSupplier end = () -> calls.endIn(lull, cause);
    return (workspace == null || lifecycle.cause().isPresent())
        ? end.getAsBoolean()
        : workspace.endKeepingVariables(snapshot, end);
  }

  /** Returns once the session is ending, for whatever cause, or there is no more time to wait. */
  void atNextLull(EndCause cause, BooleanSupplier mayWait) {
    do {
      OptionalLong lull = lifecycle.state() == State.OPENING ? OptionalLong.empty() : calls.lull();
      if (lull.isEmpty() || lifecycle.unusedFor().compareTo(LULL) < 0) {
        Threads.settle(lifecycle.finalCause(), LULL);
      }
      if (lull.isPresent() && lull.equals(calls.lull())) {
        endIn(lull.getAsLong(), cause);
      }
    } while (lifecycle.cause().isEmpty() && mayWait.getAsBoolean());
  }
}
