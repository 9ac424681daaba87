package dev.cordon.sandbox.daytona.internal;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.cordon.sandbox.client.internal.Account;
import dev.cordon.sandbox.client.internal.Background;
import dev.cordon.sandbox.client.internal.Link;
import dev.cordon.sandbox.daytona.internal.Frames.Frame;
import java.io.IOException;
import java.io.InputStream;
import java.io.InterruptedIOException;
import java.io.OutputStream;
import java.nio.ByteBuffer;
import java.time.Duration;
import java.util.ArrayDeque;
import java.util.Objects;
import java.util.Queue;
import java.util.concurrent.CompletableFuture;
import java.util.function.Consumer;
import okhttp3.WebSocket;
import okio.Buffer;
import okio.ByteString;
import org.jspecify.annotations.Nullable;

/**
 * The JVM's end of relay.py. Each side has a window of credit, which comes back as the other side's
 * consumer takes the data. So a slow reader holds up the writer, and nothing piles up in between.
 */
final class Relay implements Link {
  // In units of Frames.cost. The first is half of the daemon's queue.
  private static final int OUTPUT_WINDOW = 128;
  private static final int INPUT_WINDOW = 1024;
  private static final int CREDIT_STEP = 32;

  // The daemon takes messages of up to 64 KiB.
  private static final int INPUT_FRAME = 32 * 1024;

  // An honest relay gives credit only for what it has read, so the socket's queue holds at most a
  // window of data, the credit for a window of output, and the frame that it is just done with.
  private static final int MOST_UNSENT_FRAMES = INPUT_WINDOW + OUTPUT_WINDOW / CREDIT_STEP + 1;
  private static final int MOST_UNSENT_BYTES = INPUT_WINDOW * 1024 + 2 * INPUT_FRAME;
  private static final Duration FOR_LAST_OUTPUT = Duration.ofSeconds(2);

  private final WebSocket socket;
  private final Account account;
  private final Consumer<String> lost;
  private final Frames sent = new Frames();
  private final Frames received = new Frames();
  private final Queue<ByteBuffer> output = new ArrayDeque<>();
  private final Queue<Integer> unsentSizes = new ArrayDeque<>();
  private final CompletableFuture<Boolean> told = new CompletableFuture<>();
  private int outputCredit = OUTPUT_WINDOW;
  private int inputCredit = INPUT_WINDOW;
  private int owed;
  private long unsentBytes;
  private volatile @Nullable String ending;
  private volatile String lastWords = "";

  Relay(WebSocket socket, Account account, Consumer<String> lost) {
    this.socket = socket;
    this.account = account;
    this.lost = lost;
  }

  /** Takes the whole frames out of what has come. */
  synchronized void receive(Buffer bytes) throws IOException {
    while (ending == null) {
      Frame frame = received.decode(bytes);
      if (frame == null) {
        return;
      }
      take(frame.kind(), frame.payload());
      notifyAll();
    }
    bytes.clear();
  }

  private void take(byte kind, ByteBuffer payload) throws IOException {
    int length = payload.remaining();
    int number = length < Integer.BYTES ? -1 : payload.getInt(0);
    if (kind == Frames.DATA && length > 0 && Frames.cost(length) <= outputCredit) {
      outputCredit -= Frames.cost(length);
      output.add(payload);
    } else if (kind == Frames.CREDIT && number > 0 && number <= INPUT_WINDOW - inputCredit) {
      inputCredit += number;
    } else if (kind == Frames.END && number >= 0) {
      lastWords = account.hide(UTF_8.decode(payload.position(Integer.BYTES)).toString());
      end("The sandbox's supervisor exited with code " + number + ".");
    } else {
      throw new IOException("The relay sent more than its window, or an unknown frame.");
    }
  }

  void broke(String why) {
    end(
        "The stream from the sandbox dropped. "
            + why
            + " What was missed cannot be replayed, so the session ended.");
  }

  private synchronized void end(String why) {
    if (ending == null) {
      ending = why;
    }
    notifyAll();
  }

  /** Returns -1 at the end, once all that came before it has been taken. */
  private synchronized int read(byte[] into, int offset, int length) throws IOException {
    while (output.isEmpty()) {
      if (ending != null) {
        return -1;
      }
      await();
    }
    ByteBuffer first = output.element();
    int count = Math.min(length, first.remaining());
    first.get(into, offset, count);
    if (!first.hasRemaining()) {
      owed += Frames.cost(output.remove().capacity());
    }
    if (owed >= CREDIT_STEP) {
      send(Frames.CREDIT, ByteBuffer.allocate(Integer.BYTES).putInt(owed).array(), 0, 4);
      outputCredit += owed;
      owed = 0;
    }
    return count;
  }

  /** Returns false if the stream has ended. */
  private synchronized boolean write(byte[] bytes, int offset, int length) throws IOException {
    while (ending == null && inputCredit < Frames.cost(length)) {
      await();
    }
    if (ending == null) {
      inputCredit -= Frames.cost(length);
      send(Frames.DATA, bytes, offset, length);
    }
    return ending == null;
  }

  private void send(byte kind, byte[] bytes, int offset, int length) {
    ByteString frame = sent.encode(kind, bytes, offset, length);
    if (!socket.send(frame)) {
      broke("The network failed, or the provider destroyed it.");
    } else if (isPilingUp(frame)) {
      broke("The relay gave credit for input that it has not read.");
      socket.cancel();
    }
  }

  /**
   * No heap budget covers that queue. Frames count too, since a tiny one takes ten times its size.
   */
  private boolean isPilingUp(ByteString newest) {
    unsentSizes.add(newest.size());
    unsentBytes += newest.size();
    long queued = socket.queueSize();
    while (unsentBytes > queued) {
      unsentBytes -= unsentSizes.remove();
    }
    return queued > MOST_UNSENT_BYTES || unsentSizes.size() > MOST_UNSENT_FRAMES;
  }

  @SuppressWarnings("WaitNotInLoop") // Each caller has the loop.
  private void await() throws IOException {
    try {
      wait();
    } catch (InterruptedException e) {
      Thread.currentThread().interrupt();
      throw new InterruptedIOException("The thread was interrupted.");
    }
  }

  // Not under the lock, since the session is ended on this thread.
  private void tell() {
    if (!told.isDone()) {
      lost.accept(String.valueOf(ending));
      told.complete(true);
    }
  }

  @Override
  public InputStream output() {
    return new InputStream() {
      @Override
      public int read() throws IOException {
        byte[] one = new byte[1];
        return read(one, 0, 1) < 0 ? -1 : one[0] & 0xff;
      }

      @Override
      public int read(byte[] into, int offset, int length) throws IOException {
        Objects.checkFromIndexSize(offset, length, into.length);
        int count = length == 0 ? 0 : Relay.this.read(into, offset, length);
        if (count < 0) {
          tell();
        }
        return count;
      }
    };
  }

  @Override
  public OutputStream input() {
    return new OutputStream() {
      @Override
      public void write(int value) throws IOException {
        write(new byte[] {(byte) value}, 0, 1);
      }

      @Override
      public void write(byte[] bytes, int offset, int length) throws IOException {
        Objects.checkFromIndexSize(offset, length, bytes.length);
        for (int done = 0; done < length; done += INPUT_FRAME) {
          if (!Relay.this.write(bytes, offset + done, Math.min(INPUT_FRAME, length - done))) {
            // The supervisor's last output may say better why it ended.
            Background.awaitDone(told, FOR_LAST_OUTPUT);
            tell();
            throw new IOException(ending);
          }
        }
      }
    };
  }

  @Override
  public String lastWords() {
    return lastWords;
  }

  @Override
  public void close() {
    told.complete(true);
    end("The sandbox's streams are closed.");
    socket.cancel();
  }
}
