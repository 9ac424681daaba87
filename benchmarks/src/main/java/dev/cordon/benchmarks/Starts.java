package dev.cordon.benchmarks;

import static dev.cordon.benchmarks.Bench.SPEC;
import static dev.cordon.benchmarks.Bench.TRUE;
import static dev.cordon.benchmarks.Bench.expect;
import static dev.cordon.benchmarks.Bench.output;
import static dev.cordon.benchmarks.Series.interleaved;
import static dev.cordon.benchmarks.Series.millis;
import static java.nio.charset.StandardCharsets.UTF_8;

import dev.cordon.sandbox.CodeResult;
import dev.cordon.sandbox.SandboxSession;
import dev.cordon.sandbox.SandboxSpec;
import dev.cordon.sandbox.Snapshot;
import dev.cordon.sandbox.core.Pool;
import dev.cordon.sandbox.core.Sandboxes;
import java.io.BufferedReader;
import java.io.IOException;
import java.io.OutputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.function.Consumer;
import javax.crypto.KeyGenerator;

/** The rows that time a start: of a command, of code, or of a session. */
record Starts(Bench bench) {
  private static final String PANDAS =
      "import pandas as pd\nint(pd.DataFrame({'a': [1, 2, 3]}).a.sum())";
  private static final String FILL =
      """
      import glob, os
      for folder in range(500):
          os.mkdir(f"d{folder}")
          for file in range(100):
              os.close(os.open(f"d{folder}/f{file}", os.O_CREAT))
      len(glob.glob("*/*"))
      """;
  private static final byte[] NOTHING = {};

  private static void run(SandboxSession session, String code, String answer) {
    CodeResult result = session.runCode(code);
    expect(result.text().equals(answer), result);
  }

  /** Times opening and one use. Closing is not timed. */
  private static double first(Sandboxes sandboxes, SandboxSpec spec, Consumer<SandboxSession> use) {
    long began = System.nanoTime();
    try (SandboxSession session = sandboxes.open(spec)) {
      use.accept(session);
      return (double) (System.nanoTime() - began) / 1e6;
    }
  }

  static double firstCommand(Sandboxes sandboxes) {
    return first(sandboxes, SPEC, session -> output(session.exec(TRUE)));
  }

  /** Also waits for the refill, which would otherwise slow the next sample of another side. */
  static double firstFromPool(Sandboxes sandboxes) throws InterruptedException {
    Bench.awaitPooled(sandboxes, 1);
    double took = firstCommand(sandboxes);
    Bench.awaitPooled(sandboxes, 1);
    return took;
  }

  /** Lets what the last sample left to do in the background finish, whichever side it was. */
  private static double settled(Series.Work work) throws Exception {
    Thread.sleep(40);
    return millis(work);
  }

  void calls() throws Exception {
    try (Sandboxes sandboxes = bench.audited().build();
        SandboxSession session = sandboxes.open(SPEC);
        Bare bare = new Bare(bench.scratch)) {
      // The JIT compiler's last tier takes a method up after 5,000 to 15,000 calls, and drops it
      // when it meets a new case. So commands and pauses are mixed in.
      for (int round = 0; round < 80; round++) {
        settled(() -> output(session.exec(TRUE)));
        for (int call = 0; call < 200; call++) {
          run(session, "1+1", "2");
        }
      }
      Series inARow = interleaved(220, 200, () -> millis(() -> output(session.exec(TRUE)))).get(0);
      List<Series> sides =
          interleaved(
              5,
              101,
              () -> settled(() -> output(session.exec(TRUE))),
              () -> settled(() -> run(session, "1+1", "2")),
              () -> settled(() -> Bare.finish(bare.exec("true"), NOTHING)));
      bench.table.atMost(0.6, "exec", "ms", sides.get(0), sides.get(2));
      bench.table.atMost(0.10, "code", "ms", sides.get(1), sides.get(2));
      bench.table.atMost(0.7, "execInARow", "ms", inARow, sides.get(2));
    }
  }

  void codeAmongFiles() throws Exception {
    try (Sandboxes sandboxes = bench.audited().build();
        SandboxSession empty = sandboxes.open(SPEC);
        SandboxSession full = sandboxes.open(SPEC)) {
      run(full, FILL, "50000");
      for (int i = 0; i < 200; i++) {
        run(full, "1+1", "2");
        run(empty, "1+1", "2");
      }
      List<Series> sides =
          interleaved(
              0,
              30,
              () -> settled(() -> run(full, "1+1", "2")),
              () -> settled(() -> run(empty, "1+1", "2")));
      bench.table.atMost(2, "codeAmongFiles", "ms", sides.get(0), sides.get(1));
    }
  }

  void opens() throws Exception {
    try (Sandboxes cold = bench.audited().build();
        Sandboxes pooled = bench.audited().pool(Pool.builder(1).build()).build()) {
      // Only on this side, where a round is quick, since the JIT compiler needs many.
      interleaved(60, 0, () -> firstCommand(cold));
      List<Series> sides =
          interleaved(
              5,
              31,
              () -> firstFromPool(pooled),
              () -> firstCommand(cold),
              () ->
                  millis(
                      () ->
                          Bare.finish(
                              Bare.start(bench.scratch, "do", "python3", "-c", "1"), NOTHING)));
      bench.table.atMost(1.0, "cold", "ms", sides.get(1), sides.get(2));
      bench.table.atMost(0.08, "pooled", "ms", sides.get(0), sides.get(2));
    }
  }

  void snapshot() throws Exception {
    Snapshot snapshot =
        Snapshot.at(bench.scratch.resolve("pandas"), KeyGenerator.getInstance("AES").generateKey());
    Consumer<SandboxSession> use = session -> run(session, PANDAS, "6");
    try (Sandboxes sandboxes = bench.audited().build()) {
      first(sandboxes, SPEC, use.andThen(session -> session.save(snapshot)));
      SandboxSpec from = SPEC.toBuilder().from(snapshot).build();
      interleaved(30, 0, () -> first(sandboxes, from, use));
      List<Series> sides =
          interleaved(1, 21, () -> first(sandboxes, from, use), () -> first(sandboxes, SPEC, use));
      bench.table.atMost(0.12, "snapshot", "ms", sides.get(0), sides.get(1));
    }
  }

  void besideSandboxRuntime(Path folder) throws Exception {
    if (!Files.isDirectory(folder.resolve("node_modules"))) {
      System.out.println("sandbox-runtime is not installed, so it was not measured.");
      return;
    }
    Path script = folder.resolve("first-command.mjs");
    Files.writeString(script, Bench.resource("sandbox-runtime.mjs"));
    Process node =
        new ProcessBuilder("node", script.toString())
            .directory(bench.scratch.toFile())
            .redirectError(ProcessBuilder.Redirect.INHERIT)
            .start();
    try (Sandboxes cold = bench.audited().build();
        Sandboxes pooled = bench.audited().pool(Pool.builder(1).build()).build();
        BufferedReader answers = node.inputReader(UTF_8);
        OutputStream requests = node.getOutputStream()) {
      Series.Sample theirs =
          () -> {
            requests.write('\n');
            requests.flush();
            return Double.parseDouble(String.valueOf(answers.readLine()));
          };
      List<Series> sides =
          interleaved(1, 7, () -> firstFromPool(pooled), () -> firstCommand(cold), theirs);
      bench.table.beside("cold beside srt", sides.get(1), sides.get(2));
      bench.table.beside("pooled beside srt", sides.get(0), sides.get(2));
    } catch (NumberFormatException | IOException e) {
      System.out.println(
          "sandbox-runtime did not run here, so it was not measured: " + e.getMessage());
    } finally {
      node.destroy();
    }
  }
}
