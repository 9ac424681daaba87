package dev.cordon.sandbox.wasm.internal.guest;

import dev.cordon.sandbox.core.internal.Threads;
import dev.cordon.sandbox.core.internal.channel.Message;
import java.time.Duration;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeMap;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.ExecutionException;
import java.util.function.Function;
import run.endive.compiler.InterpreterFallback;
import run.endive.compiler.MachineFactoryCompiler;
import run.endive.runtime.Instance;
import run.endive.wasi.WasiOptions;
import run.endive.wasm.Parser;
import run.endive.wasm.WasmModule;
import run.endive.wasm.types.OpCode;

/** The application's WASI modules, each compiled when it is first needed. */
final class Modules {
  private record Compiled(
      WasmModule module, Function<Instance, run.endive.runtime.Machine> machines) {}

  // Longer prefixes win, so that "." takes only the relative paths.
  private static final List<String> SHOWN = List.of("/workspace", "/tmp", "/home/sandbox");

  private static final Set<OpCode> TAIL_CALLS =
      Set.of(OpCode.RETURN_CALL, OpCode.RETURN_CALL_INDIRECT, OpCode.RETURN_CALL_REF);

  private final Map<String, byte[]> binaries = new TreeMap<>();
  private final Map<String, CompletableFuture<Compiled>> compiled = new ConcurrentHashMap<>();

  Modules(Message all) {
    List<String> names = all.texts("name");
    List<byte[]> contents = all.all("content");
    for (int i = 0; i < names.size(); i++) {
      binaries.put(names.get(i), contents.get(i));
    }
  }

  Set<String> names() {
    return binaries.keySet();
  }

  /** A module that cannot be compiled says so when it is run. */
  void compileAll() {
    names().forEach(name -> Threads.settle(compile(name), Duration.ofSeconds(30)));
  }

  /** On another thread, so that a task that is waiting for it can be killed. */
  private CompletableFuture<Compiled> compile(String name) {
    return compiled.computeIfAbsent(
        name,
        unused ->
            CompletableFuture.supplyAsync(
                () -> {
                  WasmModule module = Parser.parse(binaries.get(name));
                  refuseTailCalls(module);
                  return new Compiled(
                      module,
                      MachineFactoryCompiler.builder(module)
                          .withInterpreterFallback(InterpreterFallback.SILENT)
                          .compile());
                },
                Threads.POOL));
  }

  /** The runtime looks for no interrupt in a loop of them, so no limit would hold there. */
  private static void refuseTailCalls(WasmModule module) {
    if (Arrays.stream(module.codeSection().functionBodies())
        .flatMap(body -> body.instructions().stream())
        .anyMatch(instruction -> TAIL_CALLS.contains(instruction.opcode()))) {
      throw new IllegalArgumentException("It has tail calls. Build it without that feature.");
    }
  }

  void run(String name, Task task) {
    Compiled program;
    try {
      program = compile(name).get();
    } catch (InterruptedException | ExecutionException e) {
      throw new IllegalStateException(
          "the module " + name + " cannot be compiled: " + e.getMessage(), e);
    }
    Disk disk = task.sandbox.disk;
    WasiOptions.Builder options =
        SystemCalls.options(task.stdin, task.stdout, task.stderr)
            .withArguments(task.arguments)
            .withDirectory(".", disk.path(task.cwd));
    SHOWN.forEach(folder -> options.withDirectory(folder, disk.path(folder)));
    options.withEnvironment("PWD", task.cwd);
    task.environment.forEach(options::withEnvironment);
    try (SystemCalls calls = new SystemCalls(disk, options)) {
      task.instanceOf(program.module)
          .withMachineFactory(program.machines)
          .withImportValues(calls.imports().build())
          .build()
          .export("_start")
          .apply();
    }
  }
}
