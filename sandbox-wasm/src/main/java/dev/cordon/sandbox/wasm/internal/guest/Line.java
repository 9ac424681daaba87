package dev.cordon.sandbox.wasm.internal.guest;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.cordon.sandbox.core.internal.BulkInput;
import dev.cordon.sandbox.core.internal.BulkOutput;
import dev.cordon.sandbox.core.internal.PythonProgram;
import dev.cordon.sandbox.core.internal.Threads;
import dev.cordon.sandbox.core.internal.channel.ChannelStream;
import dev.cordon.sandbox.core.internal.channel.Kind;
import dev.cordon.sandbox.core.internal.channel.Message;
import java.io.ByteArrayInputStream;
import java.io.ByteArrayOutputStream;
import java.io.DataInputStream;
import java.io.EOFException;
import java.io.IOException;
import java.io.InputStream;
import java.io.InterruptedIOException;
import java.io.OutputStream;
import java.nio.ByteBuffer;
import java.util.List;
import java.util.Optional;
import org.jspecify.annotations.Nullable;
import run.endive.wasi.WasiExitException;

/**
 * All that Python and JavaScript can ask for beyond WASI. The guest writes a sized message, and
 * reads a sized reply. What it writes is not trusted: a request that makes no sense stops it.
 */
final class Line implements AutoCloseable {
  /** The most that an HTTP body, a value or a file that is read whole may have. */
  static final int LARGEST = 16 << 20;

  private static final int ROOM_FOR_THE_REST = 1 << 20;

  private final Task task;
  private final Cells cells;
  private final ByteArrayOutputStream request = new ByteArrayOutputStream();
  private int expected = -1;
  private InputStream reply = InputStream.nullInputStream();
  private @Nullable ChannelStream caller;

  final OutputStream requests =
      new BulkOutput() {
        @Override
        protected void put(byte[] bytes, int offset, int length) throws IOException {
          request.write(bytes, offset, length);
          serveIfWhole();
        }
      };

  final InputStream replies =
      new BulkInput() {
        @Override
        protected int fill(byte[] buffer, int offset, int length) throws IOException {
          return reply.read(buffer, offset, length);
        }
      };

  Line(Task task) {
    this.task = task;
    cells = new Cells(task);
  }

  private void serveIfWhole() throws IOException {
    if (expected < 0 && request.size() >= 4) {
      expected = ByteBuffer.wrap(request.toByteArray()).getInt();
      if (expected < 0 || expected > LARGEST + ROOM_FOR_THE_REST) {
        throw new IllegalStateException("it sent a message of more than 16 MiB");
      }
    }
    if (expected >= 0 && request.size() >= 4 + expected) {
      Message whole =
          Message.readSized(
              new DataInputStream(new ByteArrayInputStream(request.toByteArray())), expected);
      request.reset();
      expected = -1;
      reply = new ByteArrayInputStream(answer(whole).encodeSized());
    }
  }

  private Message answer(Message asked) throws IOException {
    Message ok = Message.of(Kind.OK);
    switch (asked.kind()) {
      case "start" -> {
        ok.with("cwd", task.cwd).withAll("arg", task.isInterpreter ? List.of() : task.arguments);
        task.environment.forEach((name, value) -> ok.with("set", name + "=" + value));
      }
      case "next" -> {
        return cells.next();
      }
      case "value", "done" -> cells.send(asked);
      case "source" -> source(asked.text("name")).ifPresent(text -> ok.with("data", text));
      case "call" -> ok.with("data", callFunction(asked.bytes("data")));
      case "http" -> {
        return new Http(task.sandbox, asked).exchange();
      }
      // JavaScript has no WASI of its own to speak of.
      case "print" -> (asked.has("error") ? task.stderr : task.stdout).write(asked.bytes("data"));
      case "input" -> {
        if (!task.isInterpreter) {
          byte[] input = task.stdin.readNBytes(LARGEST + 1);
          return input.length > LARGEST
              ? Disk.explain(new IOException("JavaScript reads up to 16 MiB of input. Use Python"))
              : ok.with("data", input);
        }
      }
      case "sleep" -> sleep(asked.count("millis"));
      case "exit" -> throw new WasiExitException((int) asked.number("code", 0, 255));
      default -> {
        return ScriptFiles.perform(task.sandbox.disk, task.cwd, asked);
      }
    }
    return ok;
  }

  /** The names are a fixed few, so that a guest cannot read the class path. */
  private Optional<byte[]> source(String name) {
    String resource =
        switch (name) {
          case "errors" -> "python/kernel/errors.py";
          case "web" -> "python/wasm/web.py";
          case "fetch", "fs" -> "wasm/" + name + ".js";
          default -> null;
        };
    return resource == null
        ? task.sandbox.file("functions/" + name)
        : Optional.of(PythonProgram.resource(Line.class, resource).getBytes(UTF_8));
  }

  /** Passes a request on as FunctionCaller takes it, and returns the two lines of its answer. */
  private byte[] callFunction(byte[] call) throws IOException {
    if (caller == null || caller.closed().isDone()) {
      caller = task.sandbox.network.open(Message.of(Kind.CALLER));
    }
    ByteArrayOutputStream answer = new ByteArrayOutputStream();
    byte[] buffer = new byte[8192];
    try {
      caller.output().write(call);
      for (int lines = 0; lines < 2; ) {
        int count = caller.input().read(buffer);
        if (count < 0) {
          throw new EOFException();
        }
        answer.write(buffer, 0, count);
        for (int at = 0; at < count; at++) {
          lines += buffer[at] == '\n' ? 1 : 0;
        }
      }
      return answer.toByteArray();
    } catch (IOException e) {
      caller.close();
      return "unavailable\nThe application did not answer.\n".getBytes(UTF_8);
    }
  }

  private static void sleep(long millis) throws InterruptedIOException {
    try {
      Thread.sleep(millis);
    } catch (InterruptedException e) {
      throw Threads.interruptedIo();
    }
  }

  /** Hangs up, which interrupts a handler that is still running. */
  @Override
  public void close() {
    if (caller != null) {
      caller.close();
    }
  }
}
