package dev.cordon.benchmarks;

import dev.cordon.sandbox.AuditSinks;
import dev.cordon.sandbox.CodeResult;
import dev.cordon.sandbox.SandboxSession;
import dev.cordon.sandbox.Snippet;
import dev.cordon.sandbox.Snippet.Language;
import dev.cordon.sandbox.core.Pool;
import dev.cordon.sandbox.core.Sandboxes;
import dev.cordon.sandbox.wasm.Wasm;
import java.util.List;

/** WebAssembly beside gVisor: a first call, and how fast the code itself runs. */
final class Embedded {
  private final Bench bench;

  Embedded(Bench bench) {
    this.bench = bench;
  }

  void opens() throws Exception {
    try (Sandboxes gvisor = bench.audited().build();
        Sandboxes wasm = audited().pool(Pool.builder(1).build()).build()) {
      List<Series> sides =
          Series.interleaved(
              2, 7, () -> fromPool(wasm, Language.JAVASCRIPT), () -> Starts.firstCommand(gvisor));
      bench.table.atMost(0.25, "wasm", "ms", sides.get(0), sides.get(1));
    }
  }

  void python() throws Exception {
    try (Sandboxes gvisor = bench.audited().build();
        Sandboxes wasm = audited().pool(Pool.builder(1).preload("sys").build()).build()) {
      List<Series> sides =
          Series.interleaved(
              1, 3, () -> fromPool(wasm, Language.PYTHON), () -> Starts.firstCommand(gvisor));
      bench.table.beside("wasmPython", sides.get(0), sides.get(1));
    }
  }

  /** The first calls with no pool, and then a loop, once the JVM has had time to compile. */
  void code() throws Exception {
    try (Sandboxes gvisor = bench.audited().build();
        Sandboxes wasm = audited().build();
        SandboxSession real = gvisor.open(Bench.SPEC)) {
      for (Language language : List.of(Language.JAVASCRIPT, Language.PYTHON)) {
        String name = language == Language.PYTHON ? "Python" : "JS";
        Snippet loop =
            Snippet.of(
                    language, Bench.resource(language == Language.PYTHON ? "loop.py" : "loop.js"))
                .build();
        long began = System.nanoTime();
        try (SandboxSession session = wasm.open(Bench.SPEC)) {
          answer(session, language);
          bench.table.alone(
              "wasm, cold " + name, Series.of((double) (System.nanoTime() - began) / 1e6));
          String expected = real.runCode(loop).text();
          List<Series> sides =
              Series.interleaved(
                  4, 5, () -> time(session, loop, expected), () -> time(real, loop, expected));
          bench.table.beside("wasm, loop " + name, sides.get(0), sides.get(1));
        }
      }
    }
  }

  private Sandboxes.Builder audited() {
    return Sandboxes.builder(Wasm.embedded())
        .audit(AuditSinks.jsonLines(bench.scratch.resolve("wasm-audit.jsonl")));
  }

  private static double time(SandboxSession session, Snippet snippet, String expected)
      throws Exception {
    return Series.millis(
        () -> {
          CodeResult result = session.runCode(snippet);
          Bench.expect(result.succeeded() && result.text().equals(expected), result);
        });
  }

  private static void answer(SandboxSession session, Language language) throws Exception {
    time(session, Snippet.of(language, "6 * 7").build(), "42");
  }

  /** Also waits for the refill, which would otherwise slow the next sample of the other side. */
  private static double fromPool(Sandboxes sandboxes, Language language) throws Exception {
    Bench.awaitPooled(sandboxes, 1);
    long began = System.nanoTime();
    double took;
    try (SandboxSession session = sandboxes.open(Bench.SPEC)) {
      answer(session, language);
      took = (double) (System.nanoTime() - began) / 1e6;
    }
    Bench.awaitPooled(sandboxes, 1);
    return took;
  }
}
