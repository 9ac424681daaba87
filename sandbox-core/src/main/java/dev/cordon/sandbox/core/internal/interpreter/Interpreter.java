package dev.cordon.sandbox.core.internal.interpreter;

import dev.cordon.sandbox.Command;
import dev.cordon.sandbox.Limit;
import dev.cordon.sandbox.SandboxProcess;
import dev.cordon.sandbox.core.internal.Threads;
import dev.cordon.sandbox.core.internal.channel.Message;
import dev.cordon.sandbox.core.internal.channel.ProtocolViolation;
import dev.cordon.sandbox.core.internal.guest.BackgroundOutput;
import dev.cordon.sandbox.core.internal.guest.Commands;
import dev.cordon.sandbox.core.internal.guest.Resident;
import dev.cordon.sandbox.core.internal.time.Alarm;
import java.nio.ByteBuffer;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.OptionalLong;
import java.util.concurrent.CompletableFuture;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;

/** One interpreter process, which runs one cell at a time. */
final class Interpreter {
  private static final Duration TIME_TO_BEGIN = Duration.ofSeconds(60);
  private static final Duration TIME_TO_TIDY = Duration.ofSeconds(1);
  private static final Duration BETWEEN_REMINDERS = Duration.ofMillis(500);
  private static final int REMINDERS = 6;

  private final byte[] marker = Records.newMarker();
  private final Records stdout;
  private boolean restored;
  private final Resident process;
  private final Alarm clock;
  private final BackgroundOutput background;
  private byte[] unsent;
  private Map<String, String> environment;
  private volatile @Nullable Cell cell;
  private volatile boolean hasRun;
  private CompletableFuture<?> written = CompletableFuture.completedFuture(true);

  /** The first cell is there from the start, to hear why an interpreter does not come up. */
  Interpreter(Commands commands, Launch launch, Map<String, String> environment, Cell first) {
    stdout = new Records(marker, Records.LARGEST_MESSAGE, commands::heap, new Output(true));
    clock = new Alarm(commands.lifecycle().scheduler());
    background = commands.background();
    this.unsent = launch.preamble();
    this.environment = environment;
    this.cell = first;
    process = commands.startResident(command(commands, launch.argv()), 0);
  }

  /** Takes over one that {@link #save} described. Its next cell binds it anew. */
  Interpreter(Commands commands, Message saved) {
    stdout = new Records(marker, Records.LARGEST_MESSAGE, commands::heap, new Output(true));
    clock = new Alarm(commands.lifecycle().scheduler());
    background = commands.background();
    unsent = new byte[0];
    environment =
        saved.texts("env").stream()
            .map(entry -> entry.split("=", 2))
            .collect(Collectors.toMap(entry -> entry[0], entry -> entry[1]));
    hasRun = true;
    restored = true;
    process =
        commands.startResident(command(commands, List.of("interpreter")), saved.count("task"));
  }

  private Command command(Commands commands, List<String> argv) {
    return Command.argv(argv)
        .stdoutTo(stdout)
        .stderrTo(new Records(marker, 0, commands::heap, new Output(false)))
        .build();
  }

  void save(Message saved) {
    saved.with("task", process.id());
    environment.forEach((name, value) -> saved.with("env", name + "=" + value));
  }

  private final class Output implements Records.Listener {
    private final boolean isStdout;

    Output(boolean isStdout) {
      this.isStdout = isStdout;
    }

    @Override
    public void printed(byte[] bytes, int length) {
      Cell current = cell;
      if (current == null || !(isStdout ? current.stdout() : current.stderr()).add(bytes, length)) {
        background.add(bytes, length);
      }
    }

    @Override
    public void message(byte[] bytes) {
      Cell current = cell;
      if (current == null) {
        return;
      }
      try {
        if (isStdout) {
          current.hear(Message.decode(bytes, bytes.length));
        } else {
          current.stderr().end();
        }
      } catch (ProtocolViolation e) {
        current.garbled();
        process.kill();
      }
    }

    @Override
    public boolean wantsMessages() {
      return cell != null;
    }

    @Override
    public void tooLarge() {
      Cell current = cell;
      if (current != null) {
        current.outcome.hit(Limit.OUTPUT);
      }
    }
  }

  /** Starts watching for the process's end. Called once, before the first cell is sent. */
  void watch() {
    process.onExit(
        exit -> {
          clock.stop();
          Cell current = cell;
          if (current != null) {
            current.died(exit);
          }
        });
  }

  /** Says that the next cell begins now. It is called before each is sent. */
  void mark() {
    process.mark();
  }

  /** Sends a cell. Its {@code over} completes within a bounded time of its timeout. */
  void run(Cell next, String code, Duration timeout, Map<String, String> bound) {
    process.setOutputsMayWait(next.hasListeners);
    cell = next;
    process.exit().ifPresent(next::died);
    Runnable startTheClock =
        () -> {
          hasRun = true;
          schedule(next, timeout, () -> timeOut(next, timeout));
          Threads.whenDone(next.abandoned, () -> schedule(next, Duration.ZERO, () -> stop(next)));
        };
    if (hasRun) {
      // What earlier code left running may keep it from ever taking this cell up.
      startTheClock.run();
      next.begun.complete(true);
    } else {
      clock.set(TIME_TO_BEGIN, process::kill);
      Threads.whenDone(next.begun, startTheClock);
    }
    byte[] request = request(code, bound);
    if (!process.offer(request)) {
      // The cell must be able to end even if the interpreter does not read.
      written = CompletableFuture.runAsync(() -> process.write(request), Threads.POOL);
    }
  }

  private byte[] request(String code, Map<String, String> bound) {
    Message request = Message.of("run").with("marker", marker).with("code", code);
    if (!bound.equals(environment)) {
      environment.keySet().stream()
          .filter(name -> !bound.containsKey(name))
          .forEach(name -> request.with("unset", name));
      bound.forEach(
          (name, value) -> {
            if (!value.equals(environment.get(name))) {
              request.with("set", name + "=" + value);
            }
          });
      environment = bound;
    }
    if (hasRun) {
      // Only the first cell's clock waits for the interpreter to say that it has begun.
      request.with("begun", 1);
    }
    if (restored) {
      request.with("restored", 1);
      restored = false;
    }
    byte[] sized = request.encodeSized();
    byte[] all = ByteBuffer.allocate(unsent.length + sized.length).put(unsent).put(sized).array();
    unsent = new byte[0];
    return all;
  }

  private void timeOut(Cell running, Duration timeout) {
    if (running.timedOut(timeout)) {
      process.noteTimeout();
      stop(running);
    }
  }

  /** Interrupts the code and what it started, then kills what it started, then the interpreter. */
  private void stop(Cell running) {
    process.interrupt(SandboxProcess.Signal.INT);
    schedule(running, TIME_TO_TIDY, () -> insist(running, REMINDERS));
  }

  // More than once, since system() ignores interrupts and the next line may call it again.
  private void insist(Cell running, int reminders) {
    if (reminders == 0) {
      process.kill();
    } else {
      process.interrupt(SandboxProcess.Signal.KILL);
      schedule(running, BETWEEN_REMINDERS, () -> insist(running, reminders - 1));
    }
  }

  /** Under the lock that {@link #finish} takes, so that no step can reach a later cell. */
  private synchronized void schedule(Cell running, Duration delay, Runnable step) {
    if (running.equals(cell)) {
      clock.set(
          delay,
          () -> {
            synchronized (this) {
              if (running.equals(cell) && !running.over.isDone()) {
                step.run();
              }
            }
          });
    }
  }

  /** Ends a cell that is over, and returns when it began by the sandbox's clock, if it did. */
  OptionalLong finish(Cell done) {
    synchronized (this) {
      cell = null;
      clock.clear();
    }
    stdout.forget();
    if (!Threads.settle(written, TIME_TO_TIDY)) {
      // It has answered a request that it did not read, and each later one would hold a thread.
      process.kill();
    }
    if (done.wasStopped()) {
      process.killStarted();
      process.finishTimeout();
    }
    return done.begun.isDone() ? process.markedAt() : OptionalLong.empty();
  }

  boolean isAlive() {
    return process.isAlive();
  }

  /** Returns whether it may have held state. */
  boolean hasRun() {
    return hasRun;
  }

  /** Kills it and all that it started, and waits for that. */
  void close() {
    process.close();
  }
}
