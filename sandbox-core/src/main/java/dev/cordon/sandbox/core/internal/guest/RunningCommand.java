package dev.cordon.sandbox.core.internal.guest;

import dev.cordon.sandbox.Command;
import dev.cordon.sandbox.ExecResult;
import dev.cordon.sandbox.Limits;
import dev.cordon.sandbox.SandboxException;
import dev.cordon.sandbox.SandboxException.Code;
import dev.cordon.sandbox.SandboxProcess;
import dev.cordon.sandbox.SandboxProcess.Signal;
import dev.cordon.sandbox.core.internal.Threads;
import dev.cordon.sandbox.core.internal.channel.Channel;
import dev.cordon.sandbox.core.internal.channel.ChannelStream;
import dev.cordon.sandbox.core.internal.channel.Kind;
import dev.cordon.sandbox.core.internal.channel.Message;
import dev.cordon.sandbox.core.internal.channel.ProtocolViolation;
import dev.cordon.sandbox.core.internal.engine.EndCause;
import dev.cordon.sandbox.core.internal.time.Alarm;
import dev.cordon.sandbox.core.internal.time.Scheduler;
import dev.cordon.sandbox.internal.GuestPath;
import dev.cordon.sandbox.internal.RawText;
import dev.cordon.sandbox.internal.Require;
import dev.cordon.sandbox.internal.Text;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.net.SocketTimeoutException;
import java.time.Duration;
import java.util.List;
import java.util.Objects;
import java.util.Optional;
import java.util.OptionalLong;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.TimeoutException;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/**
 * One command, over a stream each for its input and its two outputs.
 *
 * <p>The result waits for the exit note and for the end of both outputs, so output is complete
 * before an exit code is visible. The deadline is kept here: a guest that does not confirm a kill
 * in time loses its whole sandbox.
 */
class RunningCommand implements SandboxProcess {
  private static final Duration TIME_TO_DIE = Duration.ofSeconds(30);
  private static final int LARGEST_REQUEST = 2 << 20;

  final Supervisor supervisor;
  private final Command command;
  private final String subject;
  private final Commands.Surroundings session;
  private final Consumer<ExecResult> onExit;
  private final Outcome outcome;
  private final OutputPump out;
  private final OutputPump err;
  private final List<ChannelStream> streams = new CopyOnWriteArrayList<>();
  private final Alarm timeout;
  private final Alarm killDeadline;
  private final CompletableFuture<Boolean> started = new CompletableFuture<>();
  private final CompletableFuture<Boolean> exited = new CompletableFuture<>();
  private final CompletableFuture<ExecResult> result = new CompletableFuture<>();
  @Nullable ChannelStream input;
  private @Nullable OutputStream stdin;
  private volatile int id;
  private long adopted;
  private volatile Runnable afterTimeout = () -> {};
  private volatile boolean killed;
  private volatile OptionalLong markedAt = OptionalLong.empty();
  private int awaited = 3;
  private @Nullable SandboxException failure;

  RunningCommand(
      Supervisor supervisor,
      Commands.Surroundings session,
      Limits limits,
      Command command,
      String subject,
      Consumer<ExecResult> onExit) {
    this.session = session;
    this.subject = subject;
    this.supervisor = supervisor;
    this.command = command;
    this.onExit = onExit;
    Scheduler scheduler = supervisor.lifecycle().scheduler();
    timeout = new Alarm(scheduler);
    killDeadline = new Alarm(scheduler);
    outcome = new Outcome(limits, session.disk()::hostIsFull, scheduler);
    outcome.given(
        command.shellLine().orElse(""), command.arguments(), command.env(), session.environment());
    out = new OutputPump(limits.output(), command.onStdout(), command.stdoutTo(), session.heap());
    err = new OutputPump(limits.output(), command.onStderr(), command.stderrTo(), session.heap());
  }

  Outcome outcome() {
    return outcome;
  }

  CompletableFuture<ExecResult> result() {
    return result;
  }

  public int id() {
    return id;
  }

  /** Returns the time of the last mark that was answered, in nanoseconds of the guest's clock. */
  public OptionalLong markedAt() {
    return markedAt;
  }

  void launch(Mode mode, @Nullable Duration limit) {
    Message request = mode == Mode.RESIDENT ? request().with("resident", 1) : request();
    command
        .terminal()
        .ifPresent(
            size -> {
              // The supervisor in an older snapshot lacks the first, which the second imports.
              supervisor.load("unheard");
              supervisor.load("terminal");
              outcome.onATerminal();
              request.with("columns", size.columns()).with("rows", size.rows());
            });
    InputStream input = command.stdin().orElse(null);
    Threads.whenDone(result, this::releaseStreams);
    if (mode != Mode.BACKGROUND) {
      out.pipe().close();
      err.pipe().close();
    }
    try {
      if (mode != Mode.FOREGROUND || input != null) {
        ChannelStream stream = pipe();
        request.with("stdin", stream.id());
        this.input = stream;
        stdin = stream.output();
      }
      ChannelStream errors = pipe();
      ChannelStream main =
          supervisor.channel().open(request.with("stderr", errors.id()), this::hear);
      streams.add(main);
      id = main.id();
      if (result.isDone()) {
        releaseStreams();
      }
      pumpWhenDue(out, main);
      pumpWhenDue(err, errors);
    } catch (InterruptedException e) {
      SandboxException interrupted = Threads.interrupted("starting " + subject);
      result.completeExceptionally(interrupted);
      throw interrupted;
    }
    if (input != null && stdin != null) {
      OutputStream sink = stdin;
      stdin = null;
      Threads.POOL.execute(() -> feed(input, sink));
    }
    if (limit != null) {
      timeout.set(
          limit,
          () -> {
            if (outcome.timedOut(limit)) {
              noteTimeout();
              kill();
            }
          });
    }
  }

  /** Notes which files it is writing, before it is stopped for a timeout. */
  public void noteTimeout() {
    afterTimeout = session.timedOut(id, markedAt.orElse(0));
  }

  /** Marks those files as unfinished, if there was a timeout. */
  public void finishTimeout() {
    Runnable after = afterTimeout;
    afterTimeout = () -> {};
    after.run();
  }

  /** Makes this the line to a resident that a snapshot brought along, instead of a new process. */
  void adopt(long task) {
    adopted = task;
  }

  private Message request() {
    Message request =
        (adopted == 0 ? Message.of(Kind.RUN) : Message.of(Kind.ADOPT).with("task", adopted))
            .with("cwd", RawText.encode(GuestPath.absolute(command.cwd().orElse("."))));
    if (command.cwd().isEmpty()) {
      request.with("usualCwd", 1);
    }
    command.shellLine().ifPresent(line -> request.with("line", line));
    command.arguments().forEach(argument -> request.with("arg", RawText.encode(argument)));
    command.env().forEach((name, value) -> request.with("env", name + "=" + value));
    Require.that(
        request.encode().length <= LARGEST_REQUEST,
        "A command's arguments and variables cannot exceed 2 MiB. Pass data as input or a file.");
    return request;
  }

  private ChannelStream pipe() throws InterruptedException {
    ChannelStream stream = supervisor.channel().open(Message.of(Kind.PIPE), null);
    streams.add(stream);
    return stream;
  }

  private void hear(Message note) {
    switch (Kind.of(note)) {
      case STARTED -> started.complete(true);
      case MARKED -> markedAt = OptionalLong.of(note.count("time"));
      case FAILED -> fail(startFailure(note));
      case EXIT -> {
        outcome.exited(note);
        timeout.stop();
        killDeadline.stop();
        out.processExited();
        err.processExited();
        streams.forEach(stream -> stream.setTotalPatience(Supervisor.PATIENCE));
        exited.complete(true);
        // Not on the channel's thread, since the audit trail may take its time.
        Threads.POOL.execute(
            () -> {
              finishTimeout();
              session.catchUp();
              outcome.seal();
              arrive();
            });
      }
      default -> throw note.unexpected();
    }
  }

  private SandboxException startFailure(Message note) {
    String why = Text.quote(note.text("text"));
    if (!note.text("step").equals("cwd")) {
      return new SandboxException(
          Code.LIMIT_EXCEEDED, "Cannot start " + subject + ": " + why + ".");
    }
    return new SandboxException(
        FileWorker.codeOf(note),
        "Cannot enter the working directory %s: %s. Create it first, or choose another."
            .formatted(Text.quote(GuestPath.absolute(command.cwd().orElse("."))), why));
  }

  /** Holds no thread while a process is silent, as an interpreter mostly is. */
  private void pumpWhenDue(OutputPump pump, ChannelStream stream) {
    CompletableFuture<Boolean> readable = new CompletableFuture<>();
    stream.whenReadable(() -> readable.complete(true));
    Threads.whenDone(
        CompletableFuture.anyOf(readable, exited), () -> startPump(() -> pump(pump, stream)));
  }

  /** Is mostly called on the channel's reading thread, which must never wait. */
  void startPump(Runnable pump) {
    Threads.POOL.execute(pump);
  }

  private void pump(OutputPump pump, ChannelStream stream) {
    Channel channel = supervisor.channel();
    try {
      if (pump.run(stream)) {
        arrive();
      } else {
        pumpWhenDue(pump, stream);
      }
    } catch (SocketTimeoutException e) {
      channel.fail(new TimeoutException("finish a command's output"));
    } catch (IOException | InterruptedException e) {
      if (!result.isDone()) {
        channel.fail(new ProtocolViolation("an abort of a command's output"));
      }
    } catch (ProtocolViolation e) {
      channel.fail(e);
    } catch (RuntimeException | Error e) {
      abandon("passing on the output of ", e);
      pump.pipe().finish("The command was killed because its output could not be passed on.");
      arrive();
    }
  }

  private void feed(InputStream input, OutputStream sink) {
    byte[] buffer = new byte[64 * 1024];
    try {
      for (int count = input.read(buffer); count >= 0; count = input.read(buffer)) {
        try {
          sink.write(buffer, 0, count);
        } catch (IOException e) {
          // The command has stopped reading, as it may.
          return;
        }
      }
      sink.close();
    } catch (IOException | RuntimeException e) {
      // No end of input is sent: the command must not take a part for the whole.
      abandon("reading the input of ", e);
    }
  }

  private void abandon(String doing, Throwable cause) {
    fail(new SandboxException(Code.IO_FAILED, "Failed " + doing + subject + ": " + cause, cause));
    kill();
  }

  private synchronized void fail(SandboxException exception) {
    if (failure == null) {
      failure = exception;
    }
  }

  private void arrive() {
    synchronized (this) {
      if (--awaited != 0) {
        return;
      }
    }
    finish(null);
  }

  /** Ends the wait: with the session's cause, or else with the exit that has been heard. */
  void finish(@Nullable EndCause cause) {
    SandboxException failed;
    synchronized (this) {
      if (cause != null && awaited <= 0) {
        return;
      }
      awaited = -1;
      failed = failure;
    }
    if (cause != null) {
      for (OutputPump pump : List.of(out, err)) {
        pump.processExited();
        pump.pipe().finish(cause.exception().getMessage());
      }
    }
    exited.complete(true);
    if (failed != null) {
      result.completeExceptionally(failed);
      return;
    }
    ExecResult finished = outcome.result(out.kept(), err.kept(), cause);
    if (cause == null) {
      onExit.accept(finished);
    }
    result.complete(finished);
  }

  private void releaseStreams() {
    timeout.stop();
    killDeadline.stop();
    streams.forEach(ChannelStream::close);
    out.handOver();
    err.handOver();
  }

  public void kill() {
    send(Signal.KILL);
    if (!killed) {
      killed = true;
      expectDeath();
    }
  }

  private void expectDeath() {
    long since = supervisor.nanoTime();
    killDeadline.set(
        TIME_TO_DIE,
        () -> {
          if (supervisor.wasHeldSince(since)) {
            expectDeath();
          } else {
            supervisor.channel().fail(new TimeoutException("kill a command"));
          }
        });
  }

  private void send(Signal signal) {
    supervisor.channel().note(Message.of(Kind.SIGNAL).with("task", id).with("name", signal.name()));
  }

  /** Returns once the process exists, or throws why it never will. */
  void awaitStart() {
    for (long since = supervisor.nanoTime();
        !await(CompletableFuture.anyOf(started, result), Supervisor.PATIENCE);
        since = supervisor.nanoTime()) {
      if (!supervisor.wasHeldSince(since)) {
        throw supervisor.unresponsive("start a command");
      }
    }
  }

  private boolean await(CompletableFuture<?> future, Duration patience) {
    try {
      future.get(TimeUnit.NANOSECONDS.convert(patience), TimeUnit.NANOSECONDS);
      return true;
    } catch (TimeoutException e) {
      return false;
    } catch (InterruptedException e) {
      kill();
      throw Threads.interrupted("waiting for " + subject + ", which is being killed");
    } catch (ExecutionException e) {
      SandboxException cause = (SandboxException) Objects.requireNonNull(e.getCause());
      // A new one, so that its stack trace is the caller's.
      throw new SandboxException(cause.code(), cause.getMessage(), cause.getCause());
    }
  }

  @Override
  public OutputStream stdin() {
    if (stdin == null) {
      throw Require.invalid("The command " + subject + " was given its input when it was built.");
    }
    return stdin;
  }

  @Override
  public InputStream stdout() {
    return out.pipe().claim();
  }

  @Override
  public InputStream stderr() {
    return err.pipe().claim();
  }

  @Override
  public void signal(Signal signal) {
    if (signal == Signal.KILL) {
      kill();
    } else {
      send(signal);
    }
  }

  @Override
  public void resize(int columns, int rows) {
    Require.resizable(command, columns, rows);
    supervisor.tell(
        Message.of(Kind.RESIZE).with("task", id).with("columns", columns).with("rows", rows));
  }

  @Override
  public boolean isAlive() {
    return !exited.isDone();
  }

  @Override
  public ExecResult waitFor() {
    await(result, Duration.ofNanos(Long.MAX_VALUE));
    return result.join();
  }

  @Override
  public Optional<ExecResult> waitFor(Duration patience) {
    return await(result, patience) ? Optional.of(result.join()) : Optional.empty();
  }

  @Override
  public void close() {
    out.pipe().close();
    err.pipe().close();
    kill();
    Threads.settle(exited, TIME_TO_DIE);
  }
}
