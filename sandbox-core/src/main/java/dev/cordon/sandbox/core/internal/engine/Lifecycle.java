package dev.cordon.sandbox.core.internal.engine;

import dev.cordon.sandbox.SandboxException;
import dev.cordon.sandbox.SandboxException.Code;
import dev.cordon.sandbox.SandboxSession.State;
import dev.cordon.sandbox.TeardownReport.Reason;
import dev.cordon.sandbox.core.internal.time.Scheduler;
import java.time.Duration;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import org.jspecify.annotations.Nullable;

/**
 * The one state machine of a sandbox, from before it boots until it is gone.
 *
 * <pre>
 * OPENING --&gt; RUNNING &lt;--&gt; PAUSED
 *    '-----------+------------'
 *             CLOSING --&gt; ENDED
 * </pre>
 *
 * <p>Whatever ends a sandbox calls {@link #end}, on any thread, and the first cause wins. Every
 * call of the application passes {@link #use}, so none begins after that. A pooled sandbox stays
 * {@code OPENING} until a session adopts it. Nothing is called or waited for under the lock.
 */
public final class Lifecycle {
  /** Tears the sandbox down: its pool, and then its session. */
  public interface Owner {
    /** Cuts the sandbox off without waiting. Each owner hears exactly one call that is first. */
    void ending(EndCause cause, boolean first);
  }

  private final String id;
  private final Scheduler scheduler;
  private final CompletableFuture<EndCause> finalCause = new CompletableFuture<>();
  private Owner owner = (cause, first) -> {};
  private State state = State.OPENING;
  private @Nullable EndCause cause;
  private boolean awaitsDiagnosis;
  private int calls;
  private long lastUsed;

  public Lifecycle(Platform platform) {
    id = platform.newSessionId();
    scheduler = platform.scheduler();
    lastUsed = scheduler.nanoTime();
  }

  public String id() {
    return id;
  }

  public Scheduler scheduler() {
    return scheduler;
  }

  public synchronized State state() {
    return state;
  }

  /** Takes a step, unless the state has changed meanwhile, as it does when the sandbox ends. */
  synchronized boolean move(State from, State to) {
    boolean moves = state == from;
    state = moves ? to : state;
    return moves;
  }

  /** Hands the sandbox to a new owner, who is told at once if it is ending already. */
  public void adopt(Owner next) {
    EndCause earlier;
    synchronized (this) {
      owner = next;
      earlier = cause;
    }
    if (earlier != null) {
      next.ending(earlier, true);
    }
  }

  /** Returns with the sandbox cut off, even if another thread began to end it. */
  public void end(EndCause why) {
    end(why, false);
  }

  /** Ends a sandbox that has failed. Its backend may know a better cause, once it is destroyed. */
  public void fail(String explanation) {
    end(EndCause.of(Reason.SANDBOX_FAILED, explanation), true);
  }

  private void end(EndCause why, boolean suspected) {
    boolean first;
    Owner told;
    synchronized (this) {
      first = cause == null;
      if (first) {
        cause = why;
        awaitsDiagnosis = suspected;
        state = State.CLOSING;
      }
      told = owner;
    }
    told.ending(why, first);
  }

  /** Returns why the sandbox began to end, if it has. */
  public synchronized Optional<EndCause> cause() {
    return Optional.ofNullable(cause);
  }

  /** Returns what the owner completes with the cause that callers are told, during teardown. */
  public CompletableFuture<EndCause> finalCause() {
    return finalCause;
  }

  /** Marks a call by the application, and throws if the sandbox is ending. */
  public void use() {
    synchronized (this) {
      if (cause == null) {
        lastUsed = scheduler.nanoTime();
        return;
      }
      if (!awaitsDiagnosis) {
        throw cause.exception();
      }
    }
    throw finalCause.join().exception();
  }

  /** Like {@link #use}, for a call that needs the sandbox to be running. */
  public void useAwake() {
    use();
    if (state() == State.PAUSED) {
      throw new SandboxException(Code.PAUSED, "The session is paused. Call resume() first.");
    }
  }

  /** Like {@link #use}, for a call that lasts until {@link #endCall}. */
  public void beginCall() {
    use();
    synchronized (this) {
      calls++;
    }
  }

  public synchronized void endCall() {
    lastUsed = scheduler.nanoTime();
    calls--;
  }

  synchronized boolean hasCalls() {
    return calls > 0;
  }

  /** Returns the time since the last call. Teardown counts as one that is under way. */
  public synchronized Duration unusedFor() {
    return calls > 0 || cause != null ? Duration.ZERO : scheduler.since(lastUsed);
  }
}
