package dev.cordon.sandbox.core.internal.machine;

import dev.cordon.sandbox.SandboxException;
import dev.cordon.sandbox.TeardownReport.Reason;
import dev.cordon.sandbox.core.internal.Threads;
import dev.cordon.sandbox.core.internal.channel.Kind;
import dev.cordon.sandbox.core.internal.channel.Message;
import dev.cordon.sandbox.core.internal.channel.ProtocolViolation;
import dev.cordon.sandbox.core.internal.engine.EndCause;
import dev.cordon.sandbox.core.internal.guest.Commands;
import dev.cordon.sandbox.core.internal.mount.CopiedMounts;
import dev.cordon.sandbox.core.internal.time.Scheduler;
import dev.cordon.sandbox.core.internal.workspace.LastingWorkspace;
import java.time.Duration;
import java.util.Collections;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * The last sync of a session's writable mounts, and the last save of its workspace, between its end
 * and its machine's.
 *
 * <p>The workload is stopped before its connections are cut, so that a file which it was writing is
 * still open and can be told from a finished one. Then it is killed. So all that lives on is the
 * supervisor, for a bounded time, and any harsher end cuts that short.
 */
final class FinalSync {
  private static final Logger LOG = LoggerFactory.getLogger(FinalSync.class);
  private static final Duration FOR_LOOKING = Duration.ofSeconds(5);
  private static final Duration LEAST_FOR_WRITING = Duration.ofSeconds(10);

  private final SupervisedMachine machine;
  private final Commands commands;
  private final Scheduler clock;
  private final CopiedMounts mounts;
  private final @Nullable LastingWorkspace workspace;
  private final CompletableFuture<Boolean> saved = new CompletableFuture<>();
  private final CompletableFuture<Optional<String>> problem = new CompletableFuture<>();
  private final CompletableFuture<Boolean> cutOff = new CompletableFuture<>();
  private final Duration forFetching;
  private final Duration forWriting;
  private volatile boolean timeIsUp;
  private volatile boolean harsh;
  private boolean stopped;
  private long cutOffNanos;

  FinalSync(
      SupervisedMachine machine,
      Commands commands,
      CopiedMounts mounts,
      @Nullable LastingWorkspace workspace,
      Duration timeout) {
    this.workspace = workspace;
    this.machine = machine;
    this.commands = commands;
    clock = machine.supervisor.lifecycle().scheduler();
    this.mounts = mounts;
    forFetching =
        workspace == null
            ? timeout
            : Collections.max(List.of(timeout, LastingWorkspace.FOR_THE_LAST_SAVE));
    forWriting = Collections.max(List.of(LEAST_FOR_WRITING, timeout.multipliedBy(2).dividedBy(3)));
  }

  /** Returns the most that the sync adds to teardown. */
  Duration longest() {
    return isLive() && !harsh ? forFetching.plus(forWriting) : Duration.ZERO;
  }

  /**
   * Stops the workload if this end leaves time for a sync, and else cuts the machine off. It does
   * not wait. The channel keeps the order to stop ahead of whatever is cut next.
   */
  void begin(EndCause cause) {
    if (!follows(cause)) {
      // The machine's death after it has been cut off is no news.
      if (cause.reason() == Reason.DESTROYED || !cutOff.isDone()) {
        harsh = true;
      }
      cutOff();
    } else {
      stopWorkload();
    }
  }

  private synchronized void stopWorkload() {
    if (!stopped) {
      stopped = true;
      machine.supervisor.tell(Message.of(Kind.STOP).with("lifetime", forFetching.toMillis()));
    }
  }

  /** Notes what a call is writing when its time runs out. The result marks those files. */
  Runnable timedOut(int task, long since) {
    if (!mounts.isLive()) {
      return () -> {};
    }
    within(
        FOR_LOOKING,
        () ->
            mounts.noteTimeout(
                task,
                machine.supervisor.call(Message.of(Kind.MEMBERS).with("task", task)).texts("pid")));
    return () -> within(FOR_LOOKING, () -> mounts.markTimedOut(task, since));
  }

  /** Returns whether it finished in time. If not, it goes on without being waited for. */
  private static boolean within(Duration patience, Runnable look) {
    return Threads.settle(CompletableFuture.runAsync(look, Threads.POOL), patience);
  }

  private boolean follows(EndCause cause) {
    return isLive() && cause.isOrderly();
  }

  private boolean isLive() {
    return mounts.isLive() || (workspace != null && workspace.isLive());
  }

  private void cutOff() {
    machine.disconnect();
    cutOff.complete(true);
  }

  /** Returns, within a bounded time, with the machine cut off. */
  void run(EndCause cause) {
    if (follows(cause) && !cutOff.isDone()) {
      Threads.POOL.execute(() -> problem.complete(bringBack(cause)));
      timeIsUp =
          !Threads.settle(
              CompletableFuture.anyOf(CompletableFuture.allOf(problem, saved), cutOff),
              forFetching);
    } else {
      problem.complete(mounts.abandon());
    }
    cutOff();
    cutOffNanos = clock.nanoTime();
  }

  private Optional<String> bringBack(EndCause cause) {
    CompletableFuture<Boolean> killed = new CompletableFuture<>();
    // Beside the mounts, so that neither can use up the other's time.
    Threads.whenDone(killed.thenAcceptAsync(this::save, Threads.POOL), () -> saved.complete(true));
    try {
      Optional<String> unsynced = syncMounts(cause, killed);
      return mounts.isLive() ? unsynced : Optional.empty();
    } finally {
      killed.complete(false);
    }
  }

  private void save(boolean killed) {
    try {
      if (killed && workspace != null && workspace.isLive()) {
        workspace.saveAtTheEnd();
      }
    } catch (RuntimeException e) {
      LOG.error("Cordon failed while saving {}", machine.supervisor.lifecycle().id(), e);
    }
  }

  private Optional<String> syncMounts(EndCause cause, CompletableFuture<Boolean> killed) {
    try {
      askForTime();
      machine.freezer.resume();
      boolean noted =
          within(
              Collections.min(List.of(forFetching.dividedBy(3), FOR_LOOKING.multipliedBy(2))),
              mounts::noteTheEnd);
      // Or they would be told that their commands died of a signal.
      commands.sessionEnded(cause);
      if (!killWorkload()) {
        return Optional.of(CopiedMounts.LOST + ", since the workload did not stop.");
      }
      killed.complete(true);
      return mounts.syncAtTheEnd(cause, noted, () -> timeIsUp);
    } catch (SandboxException | ProtocolViolation e) {
      return Optional.of(
          CopiedMounts.LOST
              + (timeIsUp ? ", since time ran out." : ", since the sandbox ended first."));
    } catch (RuntimeException | InterruptedException e) {
      LOG.error(
          "Cordon failed while syncing the mounts of {}", machine.supervisor.lifecycle().id(), e);
      return Optional.of(CopiedMounts.LOST + ", since Cordon failed: see the log.");
    }
  }

  private void askForTime() {
    try {
      machine.get().extend(forFetching);
    } catch (SandboxException e) {
      LOG.debug("The backend's deadline stays where it is, and the sync may still beat it", e);
    }
  }

  private boolean killWorkload() throws InterruptedException {

    Message halt = Message.of(Kind.HALT).with("lifetime", forFetching.toMillis());
    while (machine.supervisor.call(halt).count("left") > 0) {
      if (cutOff.isDone()) {
        return false;
      }
      Thread.sleep(5);
    }
    return true;
  }

  /**
   * Says what did not come back. Writing to the host may go on after the machine has gone. Its time
   * counts from the end of {@link #run}, on the same thread, so it overlaps teardown's other waits.
   */
  Optional<String> problem() {
    return Threads.settle(
            problem, (harsh ? LEAST_FOR_WRITING : forWriting).minus(clock.since(cutOffNanos)))
        ? problem.join()
        : Optional.of("The changes were still being written when time ran out.");
  }
}
