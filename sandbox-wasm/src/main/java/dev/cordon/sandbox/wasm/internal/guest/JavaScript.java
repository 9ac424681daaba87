package dev.cordon.sandbox.wasm.internal.guest;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.cordon.sandbox.core.internal.PythonProgram;
import io.roastedroot.quickjs4j.core.JavyPluginModule;
import java.util.Collections;
import java.util.List;
import run.endive.runtime.ImportFunction;
import run.endive.runtime.Instance;
import run.endive.runtime.Memory;
import run.endive.wasm.types.FunctionType;
import run.endive.wasm.types.ValType;

/**
 * Runs guest.js in QuickJS. Its standard input and output are the line. QuickJS4J's own engine is
 * not used, since it keeps all output in memory and has no limit on tables.
 */
final class JavaScript {
  private static final String KERNEL =
      PythonProgram.resource(JavaScript.class, "wasm/inspect.js")
          + PythonProgram.resource(JavaScript.class, "wasm/script.js")
          + PythonProgram.resource(JavaScript.class, "wasm/guest.js");
  private static final int STACK_POINTER = 0;
  private static final int LARGEST_FRAME = 4096;

  private final Instance quickJs;

  private JavaScript(Instance quickJs) {
    this.quickJs = quickJs;
  }

  static void run(Task task) {
    try (Line line = new Line(task);
        SystemCalls calls =
            new SystemCalls(
                task.sandbox.disk, SystemCalls.options(line.replies, line.requests, task.stderr))) {
      ImportFunction unused =
          new ImportFunction(
              "endive",
              "invoke",
              FunctionType.of(Collections.nCopies(6, ValType.I32), List.of(ValType.I32)),
              (instance, args) -> {
                throw new UnsupportedOperationException("java_invoke leads nowhere");
              });
      new JavaScript(
              task.instanceOf(JavyPluginModule.load())
                  .withMachineFactory(JavyPluginModule::create)
                  .withImportValues(calls.imports().addFunction(unused).build())
                  .build())
          .serve();
    }
  }

  /** Each evaluation ends when no promise job is left, which makes this the event loop. */
  private void serve() {
    try {
      quickJs.export("initialize_runtime").apply();
      evaluate(compile(KERNEL));
      int turn = compile("__cordon__.turn()");
      while (true) {
        evaluate(turn);
      }
    } catch (RuntimeException trap) {
      // Its stack grows down to address 0, and QuickJS has no check of its own in this build.
      if ((int) quickJs.global(STACK_POINTER).getValue() < LARGEST_FRAME) {
        throw new IllegalStateException(new StackOverflowError());
      }
      throw trap;
    }
  }

  /** Returns where the address and the length of the bytecode are. */
  private int compile(String source) {
    byte[] text = source.getBytes(UTF_8);
    long at = quickJs.export("cabi_realloc").apply(0, 0, 1, text.length)[0];
    quickJs.memory().write((int) at, text);
    return (int) quickJs.export("compileSrc").apply(at, text.length)[0];
  }

  private void evaluate(int compiled) {
    Memory memory = quickJs.memory();
    quickJs.export("eval").apply(memory.readInt(compiled), memory.readInt(compiled + 4), 0, 0);
  }
}
