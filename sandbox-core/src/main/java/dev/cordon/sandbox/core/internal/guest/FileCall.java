package dev.cordon.sandbox.core.internal.guest;

import dev.cordon.sandbox.Limit;
import dev.cordon.sandbox.SandboxException;
import dev.cordon.sandbox.SandboxException.Code;
import dev.cordon.sandbox.core.internal.BulkInput;
import dev.cordon.sandbox.core.internal.BulkOutput;
import dev.cordon.sandbox.core.internal.Threads;
import dev.cordon.sandbox.core.internal.channel.Message;
import dev.cordon.sandbox.core.internal.channel.ProtocolViolation;
import dev.cordon.sandbox.internal.Text;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.util.Arrays;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/** One call on a borrowed worker. It gives the worker back if the two are still in step. */
final class FileCall implements AutoCloseable {
  /** A part of a call. */
  interface Step<T> {
    T run(FileWorker worker) throws IOException;
  }

  private final Supervisor supervisor;
  private final String subject;
  private final Commands.Surroundings session;
  private final Consumer<FileWorker> giveBack;
  private @Nullable FileWorker worker;
  private boolean writing;
  private long statedSize;

  FileCall(
      Supervisor supervisor,
      FileWorker worker,
      Consumer<FileWorker> giveBack,
      String subject,
      Commands.Surroundings session) {
    this.supervisor = supervisor;
    this.worker = worker;
    this.giveBack = giveBack;
    this.subject = subject;
    this.session = session;
  }

  /** Runs a step. If it fails, the call is over. */
  <T> T run(Step<T> step) {
    FileWorker borrowed = worker;
    if (borrowed == null) {
      throw failure(Code.IO_FAILED, "The stream is closed");
    }
    try {
      supervisor.lifecycle().beginCall();
      try {
        return step.run(borrowed);
      } finally {
        supervisor.lifecycle().endCall();
      }
    } catch (FileWorker.Refusal refusal) {
      if (writing) {
        close();
      } else {
        finish();
      }
      throw explain(refusal, subject, session);
    } catch (ProtocolViolation violation) {
      throw supervisor.violated(violation);
    } catch (IOException e) {
      close();
      if (Thread.interrupted()) {
        throw Threads.interrupted("trying to " + subject);
      }
      supervisor.lifecycle().use();
      throw failure(Code.IO_FAILED, "The sandbox broke the call off, or did not answer");
    } catch (RuntimeException e) {
      close();
      throw e;
    }
  }

  static SandboxException explain(
      FileWorker.Refusal refusal, String subject, Commands.Surroundings session) {
    if (refusal.code() != Code.LIMIT_EXCEEDED) {
      return failure(refusal.code(), subject, String.valueOf(refusal.getMessage()));
    }
    return session.disk().hostIsFull()
        ? failure(Code.IO_FAILED, subject, DiskGauge.HOST_IS_FULL)
        : failure(
            Code.LIMIT_EXCEEDED,
            subject,
            "%s (%s). Delete files, or raise the limit"
                .formatted(refusal.getMessage(), session.limits().describe(Limit.DISK)));
  }

  /** Runs the last step. */
  <T> T complete(Step<T> step) {
    T value = run(step);
    finish();
    return value;
  }

  SandboxException failure(Code code, String why) {
    return failure(code, subject, why);
  }

  private static SandboxException failure(Code code, String subject, String why) {
    return new SandboxException(code, "Cannot " + subject + ": " + Text.printable(why) + ".");
  }

  private void finish() {
    FileWorker borrowed = worker;
    worker = null;
    if (borrowed != null) {
      giveBack.accept(borrowed);
    }
  }

  /** Abandons the call, unless it is complete. */
  @Override
  public void close() {
    FileWorker borrowed = worker;
    worker = null;
    if (borrowed != null) {
      borrowed.close();
    }
  }

  /** Returns the size that the guest gave for the file being read. */
  long statedSize() {
    return statedSize;
  }

  InputStream reading(Message call) {
    statedSize = run(w -> w.call(call).count("size"));
    return new BulkInput() {
      private boolean atEnd;

      @Override
      protected int fill(byte[] buffer, int offset, int length) throws IOException {
        int count = atEnd ? -1 : checked(w -> w.readContent(buffer, offset, length));
        if (count < 0) {
          atEnd = true;
          finish();
        }
        return count;
      }

      @Override
      public void close() {
        FileCall.this.close();
      }
    };
  }

  OutputStream writing(Message call) {
    run(w -> w.call(call));
    writing = true;
    return new BulkOutput() {
      private byte[] chunk = new byte[4];
      private int filled;
      private boolean closed;

      @Override
      protected void put(byte[] buffer, int offset, int length) throws IOException {
        checked(w -> true);
        for (int done = 0; done < length; ) {
          int count = Math.min(length - done, FileWorker.CHUNK - filled);
          if (4 + filled + count > chunk.length) {
            chunk = Arrays.copyOf(chunk, 4 + Math.min(2 * (filled + count), FileWorker.CHUNK));
          }
          System.arraycopy(buffer, offset + done, chunk, 4 + filled, count);
          filled += count;
          done += count;
          if (filled == FileWorker.CHUNK) {
            send();
          }
        }
      }

      @Override
      public void close() throws IOException {
        if (!closed) {
          closed = true;
          if (filled > 0) {
            send();
          }
          send();
          finish();
        }
      }

      private void send() throws IOException {
        checked(
            w -> {
              w.writeContent(chunk, filled);
              return true;
            });
        filled = 0;
      }
    };
  }

  private <T> T checked(Step<T> step) throws IOException {
    try {
      return run(step);
    } catch (SandboxException e) {
      throw new IOException(e.getMessage(), e);
    }
  }
}
