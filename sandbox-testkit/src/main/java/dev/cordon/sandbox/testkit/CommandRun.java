package dev.cordon.sandbox.testkit;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.cordon.sandbox.CodeError;
import dev.cordon.sandbox.Command;
import dev.cordon.sandbox.ExecResult;
import dev.cordon.sandbox.Limit;
import dev.cordon.sandbox.SandboxException;
import dev.cordon.sandbox.SandboxException.Code;
import dev.cordon.sandbox.SandboxProcess;
import dev.cordon.sandbox.TerminalSize;
import dev.cordon.sandbox.internal.GuestPath;
import dev.cordon.sandbox.internal.Require;
import dev.cordon.sandbox.internal.Text;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.time.Duration;
import java.time.Instant;
import java.util.Objects;
import java.util.Optional;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/** A run of a command, in the foreground or as a process. */
final class CommandRun extends Run implements SandboxProcess {
  private static final byte CONTROL_C = 3;

  private final Command command;
  private final long number;
  private final InputStream out = new Pipe(this, stdout);
  private final InputStream err = new Pipe(this, stderr);
  private @Nullable ExecResult result;

  private CommandRun(Machine machine, Call call, Command command, @Nullable Duration timeout) {
    super(
        machine,
        call,
        cwd(command),
        timeout,
        new Printed(command.onStdout(), command.stdoutTo()),
        new Printed(command.onStderr(), command.stderrTo()));
    this.command = command;
    machine.useAwake();
    machine.trail.redactor.hideForNow(command.env());
    number = machine.log.commandStarted(command);
  }

  static ExecResult exec(Machine machine, Call call, Command command) {
    Duration timeout = command.timeout().orElse(machine.limits().commandTimeout());
    return new CommandRun(machine, call, command, timeout).begin(false).waitFor();
  }

  static SandboxProcess start(Machine machine, Call call, Command command) {
    return new CommandRun(machine, call, command, command.timeout().orElse(null)).begin(true);
  }

  private static String cwd(Command command) {
    return GuestPath.absolute(command.cwd().orElse("."));
  }

  private CommandRun begin(boolean background) {
    if (Thread.interrupted()) {
      throw Machine.interrupted("starting " + command);
    }
    InputStream input = command.stdin().orElse(null);
    try {
      synchronized (machine.lock) {
        machine.disk.requireFolder(cwd(command));
      }
      if (input != null) {
        // A process's input may stay open for as long as it runs, and start must not wait for that.
        byte[] bytes = background ? input.readNBytes(input.available()) : input.readAllBytes();
        call.addInput(bytes, 0, bytes.length);
      }
    } catch (Disk.Fault fault) {
      throw new SandboxException(
          fault.code,
          "Cannot enter the working directory "
              + Text.quote(cwd(command))
              + ": \""
              + fault.getMessage()
              + "\". Create it first, or choose another.");
    } catch (IOException e) {
      throw new SandboxException(
          Code.IO_FAILED, "Failed reading the input of " + command + ": " + e, e);
    }
    launch(background && input == null);
    return this;
  }

  @Override
  void ended(Fate fate, Duration duration) {
    ExecResult.Builder builder =
        ExecResult.builder()
            .ending(
                switch (fate.way()) {
                  case EXITED -> ExecResult.Ending.EXITED;
                  case KILLED -> ExecResult.Ending.KILLED;
                  case TIMED_OUT -> ExecResult.Ending.TIMED_OUT;
                  case SESSION_ENDED -> ExecResult.Ending.SESSION_ENDED;
                })
            .exitCode(fate.way() == Fate.Way.KILLED ? 128 + fate.number() : fate.number())
            .explanation(fate.explainCommand(machine.limits()))
            .stdout(cut(stdout.all()))
            .stderr(cut(stderr.all()))
            .denials(denials)
            .duration(duration);
    limitsHit.forEach(builder::limitHit);
    Optional.ofNullable(fate.limit()).ifPresent(builder::endedBy);
    result = builder.build();
    if (fate.way() == Fate.Way.SESSION_ENDED) {
      stdout.breakOff(fate.words());
      stderr.breakOff(fate.words());
    }
    machine.log.commandEnded(number, Objects.requireNonNull(result));
  }

  @Override
  void stumble(CodeError error, @Nullable Limit limit) {
    print(stderr, (error.message() + "\n").getBytes(UTF_8));
    conclude(Fate.raised(error, limit));
  }

  @Override
  void abandon() {
    signal(Signal.KILL);
  }

  @Override
  public OutputStream stdin() {
    Require.that(
        command.stdin().isEmpty(),
        "The command " + command + " was given its input when it was built.");
    return new OutputStream() {
      @Override
      public void write(int value) throws IOException {
        write(new byte[] {(byte) value}, 0, 1);
      }

      @Override
      public void write(byte[] bytes, int offset, int length) throws IOException {
        synchronized (machine.lock) {
          if (!takesInput()) {
            throw new IOException(
                "The input is closed, or the process has exited. Script awaitInput() to keep it"
                    + " reading.");
          }
          call.addInput(bytes, offset, length);
        }
        if (command.terminal().isPresent()
            && IntStream.range(offset, offset + length).anyMatch(i -> bytes[i] == CONTROL_C)) {
          signal(Signal.INT);
        }
      }

      @Override
      public void close() {
        closeInput();
      }
    };
  }

  @Override
  public InputStream stdout() {
    return out;
  }

  @Override
  public InputStream stderr() {
    return err;
  }

  @Override
  public void signal(Signal signal) {
    int fatal =
        switch (signal) {
          case HUP -> 1;
          case INT -> 2;
          case QUIT -> 3;
          case KILL -> 9;
          case USR1 -> 10;
          case USR2 -> 12;
          case TERM -> 15;
          case CONT, STOP -> 0;
        };
    if (fatal != 0) {
      finish(Fate.killed(fatal, null));
    }
  }

  @Override
  public void resize(int columns, int rows) {
    TerminalSize size = Require.resizable(command, columns, rows);
    if (isAlive()) {
      call.resize(size);
    }
  }

  @Override
  public boolean isAlive() {
    return !isOver();
  }

  @Override
  public ExecResult waitFor() {
    awaitEnd();
    synchronized (machine.lock) {
      return Objects.requireNonNull(result);
    }
  }

  @Override
  public Optional<ExecResult> waitFor(Duration patience) {
    Timeline time = machine.setting.time();
    // No session lives longer, and a patience of "forever" would overflow an instant.
    Duration most = machine.limits().lifetime();
    Instant until = time.now().plus(patience.compareTo(most) < 0 ? patience : most);
    while (isAlive() && time.now().isBefore(until)) {
      if (Thread.interrupted()) {
        abandon();
        throw Machine.interrupted("waiting for " + command + ", which is being killed");
      }
      time.stepTowards(until);
    }
    return isAlive() ? Optional.empty() : Optional.of(waitFor());
  }

  @Override
  public void close() {
    synchronized (machine.lock) {
      stdout.discard();
      stderr.discard();
      abandon();
    }
  }
}
