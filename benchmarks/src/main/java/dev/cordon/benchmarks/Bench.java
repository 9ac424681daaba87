package dev.cordon.benchmarks;

import dev.cordon.sandbox.AuditSinks;
import dev.cordon.sandbox.Command;
import dev.cordon.sandbox.ExecResult;
import dev.cordon.sandbox.SandboxSpec;
import dev.cordon.sandbox.core.Sandboxes;
import dev.cordon.sandbox.core.internal.RawPaths;
import dev.cordon.sandbox.gvisor.Gvisor;
import java.io.IOException;
import java.io.InputStream;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Objects;
import java.util.stream.Stream;

/**
 * Runs the rows. Its arguments are the JSON file, sandbox-runtime's folder, and rows to keep to.
 */
public final class Bench {
  static final SandboxSpec SPEC = SandboxSpec.builder().agent("bench").build();
  static final Command TRUE = Command.argv("true").build();

  final Path scratch;
  final Table table = new Table();
  private final List<String> only;

  private Bench(Path scratch, List<String> only) {
    this.scratch = scratch;
    this.only = only;
  }

  public static void main(String[] args) throws Exception {
    // Or the JDK's server would hold each small body back for 40 ms.
    System.setProperty("sun.net.httpserver.nodelay", "true");
    Path scratch = Files.createTempDirectory("cordon-bench");
    try {
      Bench bench = new Bench(scratch, List.of(args).subList(2, args.length));
      Starts starts = new Starts(bench);
      Flows flows = new Flows(bench);
      Crowds crowds = new Crowds(bench);
      Trees trees = new Trees(bench);
      bench.run(starts::calls, "exec", "execInARow", "code");
      bench.run(starts::codeAmongFiles, "codeAmongFiles");
      bench.run(() -> Calls.function(bench), "function");
      bench.run(starts::opens, "cold", "pooled");
      bench.run(starts::snapshot, "snapshot");
      Embedded embedded = new Embedded(bench);
      bench.run(embedded::opens, "wasm");
      bench.run(embedded::python, "wasmPython");
      bench.run(embedded::code, "wasmCode");
      bench.run(flows::bytes, "files", "egress");
      bench.run(() -> Posts.post(bench), "post");
      bench.run(trees::smallFiles, "smallFiles");
      bench.run(trees::work, "work");
      bench.run(crowds::idle, "idle", "idleCpu");
      bench.run(crowds::commands, "crowd");
      bench.run(() -> starts.besideSandboxRuntime(Path.of(args[1])), "first");
      // Only when named, since it takes minutes. Last, since the disk is then busy for a while.
      if (bench.only.contains("save")) {
        new Saves(bench).edits();
      }
      bench.table.write(Path.of(args[0]));
    } finally {
      RawPaths.delete(scratch);
    }
  }

  private void run(Series.Work rows, String... names) throws Exception {
    if (only.isEmpty() || Stream.of(names).anyMatch(only::contains)) {
      rows.run();
    }
  }

  Sandboxes.Builder audited() {
    return Sandboxes.builder(Gvisor.local())
        .audit(AuditSinks.jsonLines(scratch.resolve("audit.jsonl")));
  }

  static void awaitPooled(Sandboxes sandboxes, int count) throws InterruptedException {
    for (int waits = 0; sandboxes.pooled() < count; waits++) {
      expect(waits < 12_000, "The pool did not fill");
      Thread.sleep(10);
    }
  }

  static String resource(String name) throws IOException {
    try (InputStream in = Bench.class.getResourceAsStream(name)) {
      return new String(Objects.requireNonNull(in).readAllBytes(), StandardCharsets.UTF_8);
    }
  }

  static void expect(boolean worked, Object otherwise) {
    if (!worked) {
      throw new IllegalStateException(otherwise.toString());
    }
  }

  static String output(ExecResult result) {
    expect(result.succeeded(), result);
    return result.stdout();
  }
}
