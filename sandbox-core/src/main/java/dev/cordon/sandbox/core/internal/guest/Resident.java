package dev.cordon.sandbox.core.internal.guest;

import dev.cordon.sandbox.Command;
import dev.cordon.sandbox.ExecResult;
import dev.cordon.sandbox.core.internal.Threads;
import dev.cordon.sandbox.core.internal.channel.Channel;
import dev.cordon.sandbox.core.internal.channel.Kind;
import dev.cordon.sandbox.core.internal.channel.Message;
import java.io.IOException;
import java.util.Objects;
import java.util.Optional;
import java.util.concurrent.CompletionException;
import java.util.function.Consumer;

/**
 * A process that waits for work from Cordon, such as an interpreter. While it only waits, the
 * sandbox counts as idle. If it dies, all that it started is killed.
 */
public final class Resident extends RunningCommand {
  private static final long LAST_WORDS = 4096;

  private final Object pumping = new Object();
  private boolean outputsMayWait = true;

  Resident(Supervisor supervisor, Commands.Surroundings session, Command command) {
    super(
        supervisor,
        session,
        session.limits().toBuilder().output(LAST_WORDS).build(),
        command,
        "the interpreter",
        result -> {});
  }

  /**
   * Says whether a write to its outputs' streams may wait from now on. If not, the channel's own
   * thread makes it, since waking another would add a tenth to a short call.
   */
  public void setOutputsMayWait(boolean mayWait) {
    synchronized (pumping) {
      outputsMayWait = mayWait;
    }
  }

  @Override
  void startPump(Runnable pump) {
    // After the exit, a pump waits for the last bytes.
    if (Channel.isReadingThread() && isAlive()) {
      synchronized (pumping) {
        if (!outputsMayWait) {
          pump.run();
          return;
        }
      }
    }
    super.startPump(pump);
  }

  /** Notes the time and the processes that exist, before anything that is written from now on. */
  public void mark() {
    supervisor.tell(Message.of(Kind.MARK).with("task", id()));
  }

  /** Sends it SIGINT, and this signal to what it has started since the mark. */
  public void interrupt(Signal forTheRest) {
    supervisor.tell(since(forTheRest).with("itself", 1));
  }

  /** Kills what it has started since the mark. */
  public void killStarted() {
    supervisor.tell(since(Signal.KILL));
  }

  private Message since(Signal signal) {
    return Message.of(Kind.INTERRUPT).with("task", id()).with("name", signal.name());
  }

  /** Writes if that takes no waiting, and returns whether it did. */
  public boolean offer(byte[] bytes) {
    return input != null && input.offer(bytes);
  }

  public void write(byte[] bytes) {
    try {
      stdin().write(bytes);
    } catch (IOException e) {
      // It can be given no more work, and its exit tells whoever is waiting.
      kill();
    }
  }

  /** Returns how it ended, once it has and its output has been passed on. */
  public Optional<ExecResult> exit() {
    try {
      return result().isDone() ? Optional.of(result().join()) : Optional.empty();
    } catch (CompletionException e) {
      String why = String.valueOf(Objects.requireNonNull(e.getCause()).getMessage());
      return Optional.of(ExecResult.builder().exitCode(126).explanation(why).build());
    }
  }

  public void onExit(Consumer<ExecResult> listener) {
    Threads.whenDone(result(), () -> exit().ifPresent(listener));
  }
}
