package dev.cordon.sandbox.microvm.internal;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.IOException;
import java.io.InputStream;
import java.time.Duration;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Executor;

/** A process of this machine, of whose error output only the end is kept. */
final class Child {
  private static final int KEPT = 2048;
  private static final Executor THREADS =
      task -> {
        Thread thread = new Thread(null, task, "cordon-microvm", 0, false);
        thread.setDaemon(true);
        thread.start();
      };

  final Process process;
  private final CompletableFuture<Void> errorsEnded;
  private volatile String errors = "";

  Child(ProcessBuilder command) throws IOException {
    process = command.start();
    errorsEnded = CompletableFuture.runAsync(this::readErrors, THREADS);
  }

  private void readErrors() {
    byte[] buffer = new byte[KEPT];
    try (InputStream in = process.getErrorStream()) {
      for (int count = in.read(buffer); count > 0; count = in.read(buffer)) {
        String all = errors + new String(buffer, 0, count, UTF_8);
        errors = all.substring(Math.max(0, all.length() - KEPT));
      }
    } catch (IOException e) {
      // It has been killed, and what it said before stands.
    }
  }

  /**
   * Returns a short line of its output, which is empty if it has ended, or nothing if it is late.
   */
  Optional<String> line(Duration patience) {
    CompletableFuture<String> line = CompletableFuture.supplyAsync(this::readLine, THREADS);
    return Waiting.isDoneWithin(line, patience) ? Optional.of(line.join()) : Optional.empty();
  }

  private String readLine() {
    StringBuilder line = new StringBuilder();
    try {
      InputStream in = process.getInputStream();
      for (int next = in.read(); next >= 0; next = in.read()) {
        if (next == '\n' || line.length() == KEPT) {
          return line.toString();
        }
        line.append((char) next);
      }
    } catch (IOException e) {
      // It has been killed.
    }
    return "";
  }

  /** Is for a process that has ended or been told to. */
  String lastWords() {
    Waiting.isDoneWithin(errorsEnded, Duration.ofSeconds(1));
    return errors.strip();
  }

  String quotedLastWords() {
    String said = lastWords();
    return Quoting.quote(said.substring(Math.max(0, said.length() - 600)));
  }
}
