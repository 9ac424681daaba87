package dev.cordon.sandbox.testkit;

import dev.cordon.sandbox.Command;
import dev.cordon.sandbox.Snippet;
import dev.cordon.sandbox.TerminalSize;
import dev.cordon.sandbox.internal.Text;
import java.io.ByteArrayOutputStream;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/**
 * One {@code exec}, {@code start} or {@code runCode} that the code under test made.
 *
 * <pre>{@code
 * Call call = sandboxes.calls().get(0);
 * assertEquals("wc -l sales.csv", call.text());
 * }</pre>
 */
public final class Call {
  private final FakeSession session;
  private final @Nullable Command command;
  private final @Nullable Snippet snippet;
  private final ByteArrayOutputStream input = new ByteArrayOutputStream();
  private volatile @Nullable TerminalSize resizedTo;

  Call(FakeSession session, @Nullable Command command, @Nullable Snippet snippet) {
    this.session = session;
    this.command = command;
    this.snippet = snippet;
  }

  /** Returns the session in which it was made. */
  public FakeSession session() {
    return session;
  }

  /**
   * Returns the code, the shell line, or a program and its arguments as a shell would need them.
   * Scripts match it without the white space at its ends.
   */
  public String text() {
    return command == null
        ? snippet().orElseThrow().code()
        : command.shellLine().orElse(Text.commandLine(command.arguments()));
  }

  /** Returns the command, if this was {@code exec} or {@code start}. */
  public Optional<Command> command() {
    return Optional.ofNullable(command);
  }

  /** Returns the snippet, if this was {@code runCode}. */
  public Optional<Snippet> snippet() {
    return Optional.ofNullable(snippet);
  }

  /**
   * Returns the input that the command has been given so far. Of a stream given to {@code start},
   * that is what could be read at once.
   */
  public byte[] stdin() {
    return input.toByteArray();
  }

  /** Returns the size that the command's terminal has now, or had at its end, if it has one. */
  public Optional<TerminalSize> terminal() {
    return Optional.ofNullable(resizedTo).or(() -> command().flatMap(Command::terminal));
  }

  void resize(TerminalSize size) {
    resizedTo = size;
  }

  void addInput(byte[] bytes, int offset, int length) {
    input.write(bytes, offset, length);
  }

  Kind kind() {
    return command == null ? Kind.CODE : Kind.COMMAND;
  }

  @Override
  public String toString() {
    return kind().noun + " " + Text.quote(text());
  }
}
