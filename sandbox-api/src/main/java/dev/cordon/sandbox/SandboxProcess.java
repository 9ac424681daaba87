package dev.cordon.sandbox;

import java.io.InputStream;
import java.io.OutputStream;
import java.time.Duration;
import java.util.Optional;

/**
 * A command running in the background.
 *
 * <pre>{@code
 * try (SandboxProcess sort = session.start(Command.argv("sort").build())) {
 *   try (OutputStream in = sort.stdin()) {
 *     in.write(lines);
 *   }
 *   byte[] sorted = sort.stdout().readAllBytes();
 * }
 * }</pre>
 *
 * <p>Ask for {@link #stdout()} or {@link #stderr()} right after starting if you want all of it: the
 * process then waits for you whenever you fall behind. Output that nobody asks for never holds the
 * process up for long. Once more than the output limit has piled up it is let go, and a stream
 * asked for after that fails instead of skipping bytes. The result keeps head and tail either way.
 */
public interface SandboxProcess extends AutoCloseable {
  /** The signals that can be sent. May gain constants. */
  enum Signal {
    HUP,
    INT,
    QUIT,
    KILL,
    USR1,
    USR2,
    TERM,
    CONT,
    STOP
  }

  /**
   * Returns the process's input. Closing it sends end of input.
   *
   * @throws SandboxException if the command came with input of its own
   */
  OutputStream stdin();

  /** Returns the process's standard output, from its first byte. */
  InputStream stdout();

  /** Returns the process's standard error, from its first byte. */
  InputStream stderr();

  /** Signals the process's group. {@code KILL} reaches every descendant, wherever it went. */
  void signal(Signal signal);

  /**
   * Changes the size of the process's terminal, and tells it with SIGWINCH. After its exit this
   * does nothing.
   *
   * @throws SandboxException if the command has no {@linkplain Command.Builder#terminal terminal}
   */
  void resize(int columns, int rows);

  /** Returns whether the process has yet to exit. */
  boolean isAlive();

  /** Waits for the process to exit. */
  ExecResult waitFor();

  /** Waits for at most that long. The process keeps running if it has not exited by then. */
  Optional<ExecResult> waitFor(Duration patience);

  /** Kills the process and all its descendants, and lets go of unread output. */
  @Override
  void close();
}
