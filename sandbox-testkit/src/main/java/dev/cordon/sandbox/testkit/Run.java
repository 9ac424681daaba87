package dev.cordon.sandbox.testkit;

import static java.nio.charset.StandardCharsets.ISO_8859_1;

import dev.cordon.sandbox.CodeError;
import dev.cordon.sandbox.Command;
import dev.cordon.sandbox.Limit;
import dev.cordon.sandbox.SandboxException;
import dev.cordon.sandbox.SandboxException.Code;
import dev.cordon.sandbox.Snippet;
import dev.cordon.sandbox.core.internal.Threads;
import dev.cordon.sandbox.core.internal.egress.DryRun;
import dev.cordon.sandbox.core.internal.egress.Egress;
import dev.cordon.sandbox.core.internal.guest.Outcome;
import dev.cordon.sandbox.core.internal.time.ManualScheduler;
import dev.cordon.sandbox.internal.GuestPath;
import dev.cordon.sandbox.internal.Text;
import java.io.IOException;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.BooleanSupplier;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/**
 * Plays a script for one call.
 *
 * <p>It has no thread. Its caller plays it up to the first pause, and whoever moves the clock past
 * a pause plays it on. It counts its own time, so a clock that other threads move cannot make it
 * time out by chance.
 */
abstract class Run {
  /** One step of a script. It is called without the lock. */
  interface Step {
    /** Returns false if it paused the run, which another thread may then be playing already. */
    boolean play(Run run);
  }

  final ScriptedWorkload sandbox;
  final Call call;
  final Output stdout;
  final Output stderr;
  final Outcome outcome;

  private final @Nullable Duration timeout;
  final String cwd;
  private final ManualScheduler time;

  private final Deque<Step> steps = new ArrayDeque<>();
  private final Instant startedAt;
  private Map<String, String> standIns = Map.of();
  private Runnable cancelPause = () -> {};
  private Duration elapsed = Duration.ZERO;
  private @Nullable Instant skipTo;
  private boolean inputOpen;
  private boolean awaitingInput;
  private boolean over;
  private @Nullable Throwable failure;

  Run(ScriptedWorkload sandbox, Call call, @Nullable Duration timeout) {
    this.sandbox = sandbox;
    this.call = call;
    Optional<Command> command = call.command();
    cwd = GuestPath.absolute(command.flatMap(Command::cwd).orElse("."));
    this.timeout = timeout;
    stdout =
        new Output(
            this,
            command.flatMap(Command::onStdout).or(() -> call.snippet().flatMap(Snippet::onStdout)),
            command.flatMap(Command::stdoutTo));
    stderr =
        new Output(
            this,
            command.flatMap(Command::onStderr).or(() -> call.snippet().flatMap(Snippet::onStderr)),
            command.flatMap(Command::stderrTo));
    time = sandbox.setting.time;

    startedAt = time.instant();
    outcome = newOutcome();
  }

  /** Makes and records the result. Called once, under the lock. */
  abstract void ended(Exit exit);

  /** Fails as a program does on an error that it does not catch. */
  abstract void stumble(CodeError error, @Nullable Limit limit);

  /** Stops a run whose caller has gone. */
  abstract void abandon();

  /** Finds the script and plays it up to its first pause. */
  final void launch(boolean withOpenInput) {
    Journal journal = sandbox.setting.journal;
    synchronized (sandbox.lock()) {
      sandbox.lifecycle.use();
      inputOpen = withOpenInput;
      standIns = sandbox.session().egress().broker().standIns();
      sandbox.runs.add(this);
      journal.calls.add(call);
    }
    try {
      insert(Stub.find(journal.stubs.all(), call).take());
    } catch (RuntimeException | AssertionError e) {
      fail(journal.fail(e));
    }
    play();
    throwIfFailed();
  }

  final void insert(List<Step> first) {
    synchronized (sandbox.lock()) {
      for (int i = first.size() - 1; i >= 0; i--) {
        steps.addFirst(first.get(i));
      }
    }
  }

  private void play() {
    try {
      while (true) {
        Step step;
        synchronized (sandbox.lock()) {
          if (over) {
            return;
          }
          step = steps.poll();
        }
        if (step == null) {
          conclude(Exit.exited(0));
        } else if (!step.play(this)) {
          return;
        }
      }
    } catch (RuntimeException | AssertionError e) {
      fail(sandbox.setting.journal.fail(e));
    }
  }

  final void print(Output stream, byte[] bytes) {
    if (call.terminal().isPresent()) {
      emit(stdout, new String(bytes, ISO_8859_1).replace("\n", "\r\n").getBytes(ISO_8859_1));
    } else {
      emit(stream, bytes);
    }
  }

  private void emit(Output stream, byte[] bytes) {
    synchronized (sandbox.lock()) {
      if (over) {
        return;
      }
      stream.keep(bytes);
      sandbox.lock().notifyAll();
    }
    passOn(stream, bytes, false);
  }

  private void passOn(Output stream, byte[] bytes, boolean last) {
    try {
      stream.passOn(bytes, last);
    } catch (IOException | RuntimeException e) {
      fail(
          new SandboxException(
              Code.IO_FAILED, "Failed passing on the output of the " + call + ": " + e, e));
    }
  }

  final void write(String path, byte[] content) {
    try {
      synchronized (sandbox.lock()) {
        if (!over) {
          sandbox.disk.write(
              GuestPath.absolute(path.startsWith("/") ? path : cwd + "/" + path), content, false);
        }
      }
    } catch (Disk.Fault fault) {
      stumble(
          CodeError.of("OSError", fault.getMessage() + ": " + Text.quote(path), ""),
          fault.code == Code.LIMIT_EXCEEDED ? Limit.DISK : null);
    }
  }

  final void request(Request attempt, @Nullable String credential, boolean goOn) {
    Egress egress = sandbox.session().egress();
    String standIn = credential == null ? null : standIns.get(credential);
    Request sent =
        egress.broker().grants().stream()
            .filter(grant -> grant.standIn().equals(standIn))
            .findFirst()
            .map(grant -> attempt.presenting(grant.credential()))
            .orElse(attempt)
            .expanded(standIns);
    outcome.given(sent.request());
    if (!isOver() && !DryRun.attempt(egress, sent.request(), sent.headers()) && !goOn) {
      stumble(
          CodeError.of("ConnectionError", "Could not reach " + attempt.request().host(), ""), null);
    }
  }

  final Outcome newOutcome() {
    return new Outcome(sandbox.limits(), () -> false, time);
  }

  /**
   * Pauses for a length of time, or with none for good, unless the timeout comes first.
   *
   * @param skippable whether a caller that waits may move the clock to the pause's end
   */
  final boolean pause(@Nullable Duration length, boolean skippable) {
    synchronized (sandbox.lock()) {
      Duration limit = timeout;
      if (over) {
        return false;
      }
      if (limit != null && (length == null || elapsed.plus(length).compareTo(limit) >= 0)) {
        wakeAfter(limit, skippable, () -> conclude(Exit.timedOut(limit)));
      } else if (length != null) {
        wakeAfter(elapsed.plus(length), skippable, this::play);
      }
      return false;
    }
  }

  /** Returns how far the clock is ahead of the run's own time. */
  final Duration lag() {
    synchronized (sandbox.lock()) {
      return Duration.between(startedAt.plus(elapsed), time.instant());
    }
  }

  /**
   * Does work that the run's end cancels, as the timeout does if another thread moves the clock.
   */
  final <T> T during(Supplier<T> work, Runnable cancel) {
    Duration limit = timeout;
    Runnable stopClock =
        limit == null
            ? () -> {}
            : time.at(startedAt.plus(limit), () -> conclude(Exit.timedOut(limit)));
    synchronized (sandbox.lock()) {
      cancelPause = cancel;
      if (over) {
        cancel.run();
      }
    }
    try {
      return work.get();
    } finally {
      stopClock.run();
    }
  }

  private void wakeAfter(Duration total, boolean skippable, Runnable action) {
    skipTo = skippable ? startedAt.plus(total) : null;
    cancelPause =
        time.at(
            startedAt.plus(total),
            () -> {
              synchronized (sandbox.lock()) {
                skipTo = null;
                awaitingInput = false;
                elapsed = total;
              }
              action.run();
            });
    sandbox.lock().notifyAll();
  }

  final boolean awaitInput() {
    synchronized (sandbox.lock()) {
      awaitingInput = inputOpen;
      return !inputOpen || pause(null, false);
    }
  }

  final boolean takesInput() {
    return inputOpen && !over;
  }

  final void closeInput() {
    synchronized (sandbox.lock()) {
      inputOpen = false;
      if (!awaitingInput) {
        return;
      }
      awaitingInput = false;
      cancelPause.run();
      elapsed = Duration.between(startedAt, time.instant());
    }
    play();
  }

  /** Ends the run as its script says, once the listeners have had the last of its output. */
  final void conclude(Exit exit) {
    if (!isOver()) {
      passOn(stdout, new byte[0], true);
      passOn(stderr, new byte[0], true);
      finish(exit);
    }
  }

  final void finish(Exit exit) {
    synchronized (sandbox.lock()) {
      if (over) {
        return;
      }
      over = true;
      cancelPause.run();
      sandbox.runs.remove(this);
      sandbox.lastBusy = time.instant();
      ended(exit);
      sandbox.lock().notifyAll();
    }
  }

  private void fail(Throwable cause) {
    synchronized (sandbox.lock()) {
      if (!over) {
        failure = cause;
        abandon();
      }
    }
  }

  final void throwIfFailed() {
    synchronized (sandbox.lock()) {
      if (failure instanceof AssertionError error) {
        throw error;
      }
      if (failure instanceof SandboxException exception) {
        throw exception;
      }
    }
  }

  final boolean isOver() {
    synchronized (sandbox.lock()) {
      return over;
    }
  }

  /** Waits for a condition or the end, and moves the clock wherever the script lets it. */
  final void await(BooleanSupplier ready) throws InterruptedException {
    while (true) {
      Instant target;
      synchronized (sandbox.lock()) {
        while (!over && !ready.getAsBoolean() && skipTo == null) {
          sandbox.lock().wait();
        }
        target = skipTo;
        if (over || ready.getAsBoolean() || target == null) {
          return;
        }
      }
      if (Thread.interrupted()) {
        throw new InterruptedException();
      }
      time.stepTowards(target);
    }
  }

  final void awaitEnd() {
    try {
      await(() -> false);
    } catch (InterruptedException e) {
      abandon();
      throw Threads.interrupted("waiting for the " + call + ", which is being stopped");
    }
    throwIfFailed();
  }
}
