package dev.cordon.sandbox.e2b.internal;

import dev.cordon.sandbox.client.internal.Account;
import dev.cordon.sandbox.client.internal.Link;
import java.io.InputStream;
import java.io.OutputStream;
import java.time.Duration;
import java.util.function.Consumer;

/** The streams of a supervisor that runs under envd. */
final class ProcessLink implements Link {
  private static final Duration FOR_LAST_WORDS = Duration.ofSeconds(2);

  private final ProcessOutput output;
  private final ProcessInput input;

  ProcessLink(Envd envd, ProcessStream stream, Account account, Consumer<String> lost) {
    ProcessOutput from = new ProcessOutput(stream, account, lost);
    output = from;
    input =
        new ProcessInput(
            envd,
            stream.pid(),
            why -> {
              // Input also fails when the supervisor has exited, and then the stream knows why.
              from.awaitEnd(FOR_LAST_WORDS);
              lost.accept(why);
            });
  }

  @Override
  public InputStream output() {
    return output;
  }

  @Override
  public OutputStream input() {
    return input;
  }

  @Override
  public String lastWords() {
    return output.lastWords();
  }

  @Override
  public void close() {
    input.close();
    output.close();
  }
}
