package dev.cordon.sandbox.core.internal.guest;

import dev.cordon.sandbox.core.internal.HeapBudget;
import dev.cordon.sandbox.core.internal.channel.ChannelStream;
import dev.cordon.sandbox.core.internal.channel.ProtocolViolation;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.io.UncheckedIOException;
import java.util.List;
import java.util.Optional;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/** Carries one of a command's two outputs to everyone who wants it. */
final class OutputPump {
  // A stream's window and the largest pipe, twice over.
  private static final long MOST_AFTER_EXIT = 4 << 20;

  private final HeadAndTail kept;
  private final TextListener listener;
  private final @Nullable OutputStream copy;
  private final OutputPipe pipe;

  private final List<HeapBudget.Account> heap;
  private volatile boolean exited;
  private byte[] buffer = new byte[4096];
  private long afterExit;

  OutputPump(
      long limit,
      Optional<Consumer<String>> listener,
      Optional<OutputStream> copy,
      HeapBudget budget) {
    heap = List.of(budget.open(), budget.open());
    this.kept = new HeadAndTail(limit, heap.get(0));
    this.listener = new TextListener(listener);
    this.copy = copy.orElse(null);
    this.pipe = new OutputPipe(limit, heap.get(1));
  }

  /** From now on, what it has kept is the application's to hold or drop. */
  void handOver() {
    heap.forEach(HeapBudget.Account::close);
  }

  HeadAndTail kept() {
    return kept;
  }

  OutputPipe pipe() {
    return pipe;
  }

  void processExited() {
    exited = true;
    pipe.expectLastBytes();
  }

  /**
   * Passes on what has come, and returns whether the stream has ended. Once the process has exited,
   * it waits for that.
   *
   * @throws IOException if the stream fails. What the application's code throws is unchecked
   */
  boolean run(ChannelStream stream) throws IOException, InterruptedException {
    InputStream in = stream.input();
    while (exited || stream.isReadable()) {
      int count = in.read(buffer);
      if (count < 0) {
        listener.finish();
        pipe.finish(null);
        return true;
      }
      afterExit += exited ? count : 0;
      if (afterExit > MOST_AFTER_EXIT) {
        throw new ProtocolViolation("endless output from a command that had exited");
      }
      kept.add(buffer, count);
      pass(buffer, count);
      pipe.add(buffer, count);
      if (count == 4096 && buffer.length == count) {
        buffer = new byte[128 * 1024];
      }
    }
    return false;
  }

  private void pass(byte[] buffer, int count) {
    if (copy != null) {
      try {
        copy.write(buffer, 0, count);
        copy.flush();
      } catch (IOException e) {
        throw new UncheckedIOException(e);
      }
    }
    listener.add(buffer, count);
  }
}
