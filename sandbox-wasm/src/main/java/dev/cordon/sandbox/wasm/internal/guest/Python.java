package dev.cordon.sandbox.wasm.internal.guest;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.cordon.sandbox.core.internal.PythonProgram;
import io.trino.wasm.python.PythonMachine;
import java.io.IOException;
import java.io.InputStream;
import java.io.UncheckedIOException;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import run.endive.runtime.ImportFunction;
import run.endive.runtime.Instance;
import run.endive.runtime.Memory;
import run.endive.runtime.WasmFunctionHandle;
import run.endive.wasm.Parser;
import run.endive.wasm.WasmModule;
import run.endive.wasm.types.FunctionType;
import run.endive.wasm.types.MemoryLimits;
import run.endive.wasm.types.ValType;

/**
 * Runs guest.py in CPython. The build is Trino's: a memory in which Python has already started, and
 * a function that imports /guest/guest.py.
 */
final class Python {
  // Its own class for loading this needs Java 25.
  private static final WasmModule MODULE = load();
  private static final Map<String, String> SOURCES =
      Map.of("guest.py", "python/wasm/guest.py", "messages.py", "python/shared/messages.py");
  private static final int STACK = 1 << 20;
  private static final int STACK_POINTER = 0;
  // Reading or writing the error stream at an offset means nothing, and so is free to be the line.
  private static final int LINE = 2;

  private Python() {}

  private static WasmModule load() {
    try (InputStream in = PythonMachine.class.getResourceAsStream("Python.meta")) {
      return Parser.builder().withValidation(false).build().parse(() -> in);
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }

  static void run(Task task) {
    Disk disk = task.sandbox.disk;
    InputStream stdin = task.isInterpreter ? InputStream.nullInputStream() : task.stdin;
    install(disk);
    try (Line line = new Line(task);
        SystemCalls calls =
            new SystemCalls(
                disk,
                SystemCalls.options(stdin, task.stdout, task.stderr)
                    .withDirectory("/", disk.path("/")));
        SystemCalls lineCalls =
            new SystemCalls(disk, SystemCalls.options(line.replies, line.requests, task.stderr))) {
      divert(calls, "fd_pread", lineCalls.function("fd_read"), 0);
      divert(calls, "fd_pwrite", lineCalls.function("fd_write"), 1);
      ImportFunction unused =
          new ImportFunction(
              "trino",
              "return_error",
              FunctionType.of(Collections.nCopies(5, ValType.I32), List.of()),
              (instance, args) -> new long[0]);
      Instance python =
          task.instanceOf(MODULE)
              // Trino's own limit is 64 MiB.
              .withMemoryFactory(
                  limits -> task.memory.newMemory(new MemoryLimits(limits.initialPages())))
              .withMachineFactory(PythonMachine::new)
              .withImportValues(calls.imports().addFunction(unused).build())
              .build();
      showEveryFolder(python.memory());
      // The stack that it was linked with is too small for Python's own limit on recursion.
      long stack = python.export("allocate").apply(STACK)[0];
      python.global(STACK_POINTER).setValue(stack + STACK);
      python.memory().writeCString((int) stack, "main");
      python.export("setup").apply(stack, 0, 0);
    }
  }

  private static void divert(SystemCalls calls, String name, WasmFunctionHandle to, int fd) {
    calls.wrap(
        name,
        call ->
            (instance, args) ->
                args[0] == LINE
                    ? to.apply(instance, fd, args[1], args[2], args[4])
                    : call.apply(instance, args));
  }

  private static synchronized void install(Disk disk) {
    try {
      for (Map.Entry<String, String> source : SOURCES.entrySet()) {
        Path file = Files.createDirectories(disk.path("/guest")).resolve(source.getKey());
        byte[] text = PythonProgram.resource(Python.class, source.getValue()).getBytes(UTF_8);
        // Earlier code may have changed it, or a full disk cut it short.
        if (!Files.exists(file)
            || Files.size(file) != text.length
            || !Arrays.equals(Files.readAllBytes(file), text)) {
          Files.write(file, text);
        }
      }
    } catch (IOException e) {
      throw new IllegalStateException(
          "Python needs a few KiB of the disk to start. " + Disk.explain(e).text("text"), e);
    }
  }

  /**
   * The C library in that memory has noted that its one folder is called "guest". Emptying the name
   * makes that the root. This is the guest's own bookkeeping, and no part of the boundary.
   */
  private static void showEveryFolder(Memory memory) {
    long name =
        ByteBuffer.wrap("guest\0\0\0".getBytes(UTF_8)).order(ByteOrder.LITTLE_ENDIAN).getLong();
    boolean found = false;
    for (int at = Memory.bytes(memory.pages()) - 16; at > 0; at -= 16) {
      if (memory.readLong(at) << 16 == name << 16) {
        memory.writeByte(at, (byte) 0);
        found = true;
      }
    }
    if (!found) {
      throw new IllegalStateException(
          "this is not the release of trino-wasm-python that Cordon needs");
    }
  }
}
