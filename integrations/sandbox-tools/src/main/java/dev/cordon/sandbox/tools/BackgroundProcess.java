package dev.cordon.sandbox.tools;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.cordon.sandbox.Command;
import dev.cordon.sandbox.ExecResult;
import dev.cordon.sandbox.FileInfo;
import dev.cordon.sandbox.SandboxProcess;
import dev.cordon.sandbox.internal.FileTree;
import dev.cordon.sandbox.internal.Require;
import java.io.IOException;
import java.io.OutputStream;
import java.time.Duration;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.Callable;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.Future;
import java.util.concurrent.FutureTask;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.TimeoutException;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.atomic.AtomicLong;
import java.util.function.BooleanSupplier;

/** One process that {@code start_process} began. */
final class BackgroundProcess {
  private static final Duration GLANCE = Duration.ofMillis(50);
  private static final Duration TIME_TO_STOP = Duration.ofSeconds(3);
  private static final int SECONDS_TO_TAKE_INPUT = 5;

  final String name;
  final String line;
  final Unread output = new Unread();

  private final Workbench bench;
  private final SandboxProcess process;
  private final boolean hasTerminal;
  private final AtomicLong filesSince;
  private final AtomicBoolean writing = new AtomicBoolean();

  BackgroundProcess(Workbench bench, String name, Command.Builder builder) {
    this.bench = bench;
    this.name = name;
    Command command = builder.onStdout(output::add).onStderr(output::add).build();
    line = command.toString();
    hasTerminal = command.terminal().isPresent();
    filesSince = new AtomicLong(bench.tree().now());
    process = bench.session.start(command);
  }

  boolean isAlive() {
    return process.isAlive();
  }

  /** Returns how it ended, once it has and all its output is here. */
  Optional<ExecResult> end() {
    return isAlive() ? Optional.empty() : Optional.of(process.waitFor());
  }

  /** Waits until it exits or the condition holds, for at most that long. */
  void await(Duration patience, BooleanSupplier done) {
    AtomicBoolean cancelled = new AtomicBoolean();
    try {
      // Elsewhere, since interrupting a wait kills the process, and a client may cancel a read.
      join(
          inBackground(
              () -> {
                long glances = patience.dividedBy(GLANCE);
                while (glances-- > 0 && !cancelled.get() && !done.getAsBoolean() && isAlive()) {
                  process.waitFor(GLANCE);
                }
                return true;
              }),
          patience.toSeconds() + 1);
    } finally {
      cancelled.set(true);
    }
  }

  /** Returns whether the process has taken all of it. If not, the rest is still on its way. */
  boolean write(String text, boolean closing) {
    Require.that(isAlive(), "The process " + name + " has ended. See read_process.");
    Require.that(
        writing.compareAndSet(false, true),
        "The process " + name + " has not taken the last input yet, so this was not sent.");
    return join(
        inBackground(
            () -> {
              try {
                OutputStream in = process.stdin();
                // A terminal's input ends by Ctrl-D, at the start of a line.
                String end = text.isEmpty() || text.endsWith("\n") ? "\4" : "\4\4";
                in.write((closing && hasTerminal ? text + end : text).getBytes(UTF_8));
                in.flush();
                if (closing && !hasTerminal) {
                  in.close();
                }
                return true;
              } catch (IOException e) {
                throw Require.invalid("The input of the process " + name + " is closed.");
              } finally {
                writing.set(false);
              }
            }),
        SECONDS_TO_TAKE_INPUT);
  }

  /** Asks it to end, and then kills it and all that it started. */
  void stop() {
    if (isAlive()) {
      process.signal(SandboxProcess.Signal.TERM);
      await(TIME_TO_STOP, () -> false);
    }
    process.close();
  }

  /** Returns the files that have changed since this was last asked, and that no result has had. */
  List<FileInfo> made() {
    return Workbench.orNone(
        () -> {
          FileTree tree = bench.tree();
          return bench.unreported(tree.changedSince(filesSince.getAndSet(tree.now())));
        });
  }

  private static Future<Boolean> inBackground(Callable<Boolean> work) {
    FutureTask<Boolean> task = new FutureTask<>(work);
    Thread thread = new Thread(task, "cordon-process");
    thread.setDaemon(true);
    thread.start();
    return task;
  }

  private static boolean join(Future<Boolean> task, long seconds) {
    try {
      return task.get(seconds, TimeUnit.SECONDS);
    } catch (TimeoutException e) {
      return false;
    } catch (InterruptedException e) {
      throw Workbench.interrupted();
    } catch (ExecutionException e) {
      throw e.getCause() instanceof RuntimeException cause ? cause : new IllegalStateException(e);
    }
  }
}
