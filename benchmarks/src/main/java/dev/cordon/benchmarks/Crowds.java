package dev.cordon.benchmarks;

import static dev.cordon.benchmarks.Bench.SPEC;
import static dev.cordon.benchmarks.Bench.TRUE;
import static dev.cordon.benchmarks.Bench.output;

import dev.cordon.sandbox.SandboxSession;
import dev.cordon.sandbox.core.Pool;
import dev.cordon.sandbox.core.Sandboxes;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Stream;

/** The rows about many sandboxes at once. */
record Crowds(Bench bench) {
  private static final int IDLE = 50;
  private static final Pattern PSS = Pattern.compile("\nPss: +(\\d+) kB");

  void idle() throws Exception {
    List<Bare> bare = new ArrayList<>();
    try (Sandboxes sandboxes = bench.audited().pool(Pool.builder(IDLE).build()).build()) {
      Bench.awaitPooled(sandboxes, IDLE);
      ProcessHandle jvm = ProcessHandle.current();
      List<ProcessHandle> ours = jvm.descendants().toList();
      while (bare.size() < IDLE) {
        bare.add(new Bare(bench.scratch));
      }
      List<ProcessHandle> theirs =
          bare.stream()
              .map(Bare::handle)
              .flatMap(top -> Stream.concat(Stream.of(top), top.descendants()))
              .toList();
      List<Series> cpu =
          Series.interleaved(
              0,
              3,
              () -> percentOfACore(ours, List.of(jvm)),
              () -> percentOfACore(theirs, List.of()));
      List<Series> memory =
          Series.interleaved(0, 3, () -> megabytesEach(ours), () -> megabytesEach(theirs));
      bench.table.atMost(1.4, "idle", "MB", memory.get(0), memory.get(1));
      bench.table.oursAtMost(0.5, "idleCpu", "% core", cpu.get(0), cpu.get(1));
    } finally {
      for (Bare one : bare) {
        one.close();
      }
    }
  }

  /** Linux counts in steps of 10 ms, which are a quarter of a percent here. */
  private static double percentOfACore(List<ProcessHandle> processes, List<ProcessHandle> jvm)
      throws Exception {
    // In this order, the JVM is not charged for reading hundreds of other processes' figures.
    long before = cpuMillis(processes) + cpuMillis(jvm);
    double millis = Series.millis(() -> Thread.sleep(4000));
    return 100 * (double) (cpuMillis(jvm) + cpuMillis(processes) - before) / millis;
  }

  private static long cpuMillis(List<ProcessHandle> processes) {
    return processes.stream()
        .mapToLong(process -> process.info().totalCpuDuration().orElse(Duration.ZERO).toMillis())
        .sum();
  }

  private static double megabytesEach(List<ProcessHandle> processes) throws IOException {
    long kibibytes = 0;

    for (ProcessHandle process : processes) {
      String rollup = rollup(process);
      // A guest's threads are child processes that share one address space, and each reports it
      // all.
      if (rollup.equals(rollup(process.parent().orElseThrow()))) {
        continue;
      }
      Matcher pss = PSS.matcher(rollup);
      kibibytes += pss.find() ? Long.parseLong(pss.group(1)) : 0;
    }
    return (double) kibibytes * 1024 / 1e6 / IDLE;
  }

  private static String rollup(ProcessHandle process) throws IOException {
    return Files.readString(Path.of("/proc/" + process.pid() + "/smaps_rollup"));
  }

  /** One caller goes round the open sessions, with a command every tenth of a second. */
  void commands() throws Exception {
    try (Sandboxes sandboxes = bench.audited().build()) {
      List<SandboxSession> open = new ArrayList<>();
      for (int count : List.of(1, 10, 100)) {
        while (open.size() < count) {
          open.add(sandboxes.open(SPEC));
        }
        Series times = new Series();
        for (int turn = 0; turn < Math.max(count, 30); turn++) {
          SandboxSession session = open.get(turn % count);
          Thread.sleep(100);
          times.add(Series.millis(() -> output(session.exec(TRUE))));
        }
        bench.table.alone("exec, " + count + " open", times);
      }
    }
  }
}
