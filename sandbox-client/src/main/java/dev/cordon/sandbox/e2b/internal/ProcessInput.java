package dev.cordon.sandbox.e2b.internal;

import dev.cordon.sandbox.SandboxException.Code;
import dev.cordon.sandbox.client.internal.Fault;
import dev.cordon.sandbox.client.internal.Fault.Effect;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.io.OutputStream;
import java.util.Objects;
import java.util.function.Consumer;
import okhttp3.Call;
import org.jspecify.annotations.Nullable;

/**
 * A process's standard input. What is written between two flushes goes in one request, and requests
 * go one after another, which keeps them in order. None is repeated if it may have arrived.
 */
final class ProcessInput extends OutputStream {
  private static final int MOST_A_REQUEST = 512 * 1024;

  private final Envd envd;
  private final long pid;
  private final Consumer<String> lost;
  private ByteArrayOutputStream pending = new ByteArrayOutputStream();
  private volatile @Nullable Call underWay;
  private volatile boolean closed;

  ProcessInput(Envd envd, long pid, Consumer<String> lost) {
    this.envd = envd;
    this.pid = pid;
    this.lost = lost;
  }

  @Override
  public void write(int value) throws IOException {
    write(new byte[] {(byte) value}, 0, 1);
  }

  @Override
  public void write(byte[] bytes, int offset, int length) throws IOException {
    Objects.checkFromIndexSize(offset, length, bytes.length);
    for (int done = 0; done < length; ) {
      int count = Math.min(length - done, MOST_A_REQUEST - pending.size());
      pending.write(bytes, offset + done, count);
      done += count;
      if (pending.size() == MOST_A_REQUEST) {
        flush();
      }
    }
  }

  @Override
  public void flush() throws IOException {
    if (pending.size() == 0) {
      return;
    }
    byte[] bytes = pending.toByteArray();
    pending = new ByteArrayOutputStream();
    try {
      envd.deliver(() -> nextCall(bytes));
    } catch (Fault e) {
      if (!closed) {
        closed = true;
        String why =
            e.effect() == Effect.UNKNOWN
                ? "Input may not have reached the sandbox, and sending it again could run a command"
                    + " twice"
                : "Input could not be sent to the sandbox";
        lost.accept(why + ", so the session ended. " + e.getMessage());
      }
      throw new IOException(e.getMessage());
    } finally {
      underWay = null;
    }
  }

  private Call nextCall(byte[] bytes) {
    Call call = envd.prepareInput(pid, bytes);
    underWay = call;
    if (closed) {
      throw new Fault(Code.SESSION_ENDED, Effect.REFUSED, "The sandbox's input is closed.");
    }
    return call;
  }

  /** Drops what is unsent and cuts a request short, from any thread. */
  @Override
  public void close() {
    closed = true;
    Call call = underWay;
    if (call != null) {
      call.cancel();
    }
  }
}
