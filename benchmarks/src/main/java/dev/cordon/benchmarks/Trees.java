package dev.cordon.benchmarks;

import static dev.cordon.benchmarks.Bench.SPEC;
import static dev.cordon.benchmarks.Bench.expect;
import static dev.cordon.benchmarks.Bench.output;
import static dev.cordon.benchmarks.Series.interleaved;
import static dev.cordon.benchmarks.Series.millis;

import dev.cordon.sandbox.Command;
import dev.cordon.sandbox.Limits;
import dev.cordon.sandbox.SandboxSession;
import dev.cordon.sandbox.core.Sandboxes;
import dev.cordon.sandbox.core.internal.RawPaths;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.stream.Stream;

/** The rows about trees of small files. */
record Trees(Bench bench) {
  private static final int MODULES = 2000;
  private static final int FILES = 5000;
  private static final String WORK =
      "cd $(mktemp -d -p /tmp) && tar x && python3 -m compileall -q . && find . -name '*.pyc' | wc"
          + " -l";

  void work() throws Exception {
    Path packed = bench.scratch.resolve("tree.tar");
    pipe(tar("c", modules(MODULES)).redirectOutput(packed.toFile()));
    byte[] archive = Files.readAllBytes(packed);
    Command unpack = Command.argv("sh", "-c", WORK).stdin(archive).build();
    try (Sandboxes sandboxes = bench.audited().build();
        SandboxSession usual = sandboxes.open(SPEC);
        SandboxSession onTwo =
            sandboxes.open(SPEC.toBuilder().limits(Limits.builder().cpus(2).build()).build());
        Bare bare = new Bare(bench.scratch)) {
      Series.Sample theirs =
          () -> millis(() -> expectCompiled(Bare.finish(bare.exec("sh", "-c", WORK), archive)));
      List<Series> sides =
          interleaved(
              6, 15, () -> millis(() -> expectCompiled(output(onTwo.exec(unpack)))), theirs);
      bench.table.atMost(1.15, "work", "ms", sides.get(0), sides.get(1));
      sides =
          interleaved(1, 5, () -> millis(() -> expectCompiled(output(usual.exec(unpack)))), theirs);
      bench.table.beside("work, cpus: 1", sides.get(0), sides.get(1));
    }
  }

  private static void expectCompiled(String count) {
    expect(count.equals(MODULES + "\n"), "Compiled " + count);
  }

  void smallFiles() throws Exception {
    Path tree = modules(FILES);
    Path back = bench.scratch.resolve("back");
    try (Sandboxes sandboxes = bench.audited().build();
        SandboxSession session = sandboxes.open(SPEC);
        Bare bare = new Bare(bench.scratch)) {
      Series.Sample ours =
          () -> {
            double took =
                roundTrip(
                    back,
                    () -> {
                      session.files().upload(tree, "tree");
                      session.files().download("tree", back);
                    });
            session.files().delete("tree");
            return took;
          };
      Series.Sample theirs =
          () -> {
            Bare.finish(bare.exec("sh", "-c", "rm -rf /tmp/tree; mkdir /tmp/tree"), new byte[0]);
            return roundTrip(
                back,
                () -> {
                  pipe(tar("c", tree), bare.command("tar", "x", "-C", "/tmp/tree"));
                  pipe(bare.command("tar", "c", "-C", "/tmp/tree", "."), tar("x", back));
                });
          };
      List<Series> sides = interleaved(4, 7, ours, theirs);
      bench.table.atMost(2, "smallFiles", "ms", sides.get(0), sides.get(1));
    }
  }

  private static double roundTrip(Path back, Series.Work copy) throws Exception {
    Files.createDirectory(back);
    double took = millis(copy);
    try (Stream<Path> all = Files.walk(back)) {
      expect(all.filter(file -> file.toFile().isFile()).count() == FILES, "Files were lost");
    }
    RawPaths.delete(back);
    return took;
  }

  private static ProcessBuilder tar(String verb, Path folder) {
    return new ProcessBuilder("tar", verb, "-C", folder.toString(), ".");
  }

  private static void pipe(ProcessBuilder... steps) throws IOException, InterruptedException {
    for (Process step : ProcessBuilder.startPipeline(List.of(steps))) {
      expect(step.waitFor() == 0, "tar failed");
    }
  }

  /** Returns a new tree of Python modules of about 1 KB, 50 to a folder. */
  private Path modules(int count) throws IOException {
    String text = Bench.resource("module.txt");
    Path tree = Files.createTempDirectory(bench.scratch, "tree");
    for (int number = 0; number < count; number++) {
      Path folder = Files.createDirectories(tree.resolve("package" + number / 50));
      Files.writeString(
          folder.resolve("module" + number + ".py"), text.replace("NUMBER", "" + number));
    }
    return tree;
  }
}
