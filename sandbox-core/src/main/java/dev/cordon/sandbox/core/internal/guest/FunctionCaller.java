package dev.cordon.sandbox.core.internal.guest;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.cordon.sandbox.core.internal.HeapBudget;
import dev.cordon.sandbox.core.internal.Threads;
import dev.cordon.sandbox.core.internal.channel.ChannelStream;
import dev.cordon.sandbox.core.internal.function.Functions;
import dev.cordon.sandbox.core.internal.function.Invocation;
import dev.cordon.sandbox.core.internal.function.Reply;
import java.io.BufferedInputStream;
import java.io.EOFException;
import java.io.IOException;
import java.io.InputStream;
import org.jspecify.annotations.Nullable;

/**
 * One connection from a process that calls host functions, one at a time. A request is the name, a
 * NUL, the arguments and a NUL. It is answered with a line for the status and a line for the text.
 *
 * <p>A call ends when its caller hangs up, which a process does when it is killed, and a library
 * when it is interrupted. So nothing has to know which command or cell a call came from. An idle
 * connection holds no thread.
 */
public final class FunctionCaller {
  private static final int LONGEST_NAME = 256;

  private final ChannelStream stream;
  private final InputStream in;
  private final Functions functions;
  private final HeapBudget.Account unread;
  private final Runnable onGone;
  private volatile @Nullable Invocation current;
  private volatile boolean hungUp;

  public FunctionCaller(
      ChannelStream stream, Functions functions, HeapBudget heap, Runnable onGone) {
    this.stream = stream;
    this.functions = functions;
    this.onGone = onGone;
    in = new BufferedInputStream(stream.input());
    unread = heap.open();
  }

  public void start() {
    stream.onArrival(
        bytes -> {
          if (!unread.tryHold(bytes)) {
            stream.close();
          }
        });
    Threads.whenDone(stream.peerEnd(), this::hangUp);
    Threads.whenDone(stream.closed(), this::hangUp);
    awaitRequest();
  }

  private void hangUp() {
    hungUp = true;
    Invocation call = current;
    if (call != null) {
      call.cancel();
    }
    // At once, since a handler may ignore its interrupt.
    stream.close();
    unread.close();
  }

  private void awaitRequest() {
    stream.whenReadable(() -> Threads.POOL.execute(this::serve));
  }

  private void serve() {
    boolean open = false;
    try {
      do {
        serveOne();
      } while (in.available() > 0);
      open = true;
    } catch (IOException e) {
      // The caller has gone, or does not speak the protocol.
    } finally {
      if (open) {
        awaitRequest();
      } else {
        stream.close();
        onGone.run();
      }
    }
  }

  private void serveOne() throws IOException {
    String name = name();
    try (Invocation call = functions.begin()) {
      current = call;
      readArguments(call);
      if (hungUp) {
        call.cancel();
      }
      Reply reply = call.run(name);
      // A handler may leave its thread interrupted.
      Thread.interrupted();
      stream.output().write((reply.status() + "\n" + reply.text() + "\n").getBytes(UTF_8));
    } finally {
      current = null;
    }
  }

  private String name() throws IOException {
    byte[] name = new byte[LONGEST_NAME];
    int length = fill(name);
    if (length == name.length) {
      throw new IOException("The name has no end.");
    }
    return new String(name, 0, length, UTF_8);
  }

  private void readArguments(Invocation call) throws IOException {
    byte[] piece = new byte[4096];
    int length;
    do {
      length = fill(piece);
      call.add(piece, 0, length);
    } while (length == piece.length);
  }

  /** Reads until the buffer is full or a NUL has come, and returns how many bytes it holds. */
  private int fill(byte[] buffer) throws IOException {
    for (int length = 0; length < buffer.length; length++) {
      int next = in.read();
      if (next < 0) {
        throw new EOFException();
      } else if (next == 0) {
        return length;
      }
      buffer[length] = (byte) next;
    }
    return buffer.length;
  }
}
