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
    List<Series> sides = besideCold(Pool.builder(1).build(), Language.JAVASCRIPT, 1, 5);
    bench.table.atMost(0.25, "wasm", "ms", sides.get(1), sides.get(0));
  }

  void python() throws Exception {
    List<Series> sides = besideCold(Pool.builder(1).preload("sys").build(), Language.PYTHON, 0, 3);
    bench.table.beside("wasmPython", sides.get(1), sides.get(0));
  }

  /** Few rounds, since each waits for a JVM. No sample is taken while the pool is being filled. */
  private List<Series> besideCold(Pool pool, Language language, int warmUps, int rounds)
      throws Exception {
    try (Sandboxes gvisor = bench.audited().build();
        Sandboxes wasm = audited().pool(pool).build()) {
      Starts.firstCommand(gvisor);
      return Series.interleaved(
          warmUps,
          rounds,
          () -> {
            Bench.awaitPooled(wasm, 1);
            return Starts.firstCommand(gvisor);
          },
          () -> firstCall(wasm, language));
    }
  }

  /** The first calls with no pool, and then a loop. */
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
                  1, 3, () -> time(session, loop, expected), () -> time(real, loop, expected));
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

  private static double firstCall(Sandboxes sandboxes, Language language) throws Exception {
    long began = System.nanoTime();
    try (SandboxSession session = sandboxes.open(Bench.SPEC)) {
      answer(session, language);
      return (double) (System.nanoTime() - began) / 1e6;
    }
  }
}
