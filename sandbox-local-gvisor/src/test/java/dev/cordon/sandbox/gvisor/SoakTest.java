package dev.cordon.sandbox.gvisor;

import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import dev.cordon.sandbox.Credential;
import dev.cordon.sandbox.ExecResult;
import dev.cordon.sandbox.Limits;
import dev.cordon.sandbox.SandboxSession;
import dev.cordon.sandbox.SandboxSpec;
import dev.cordon.sandbox.Secret;
import dev.cordon.sandbox.conformance.internal.TestAuthority;
import dev.cordon.sandbox.conformance.internal.WebCanary;
import dev.cordon.sandbox.core.Sandboxes;
import java.io.File;
import java.lang.management.BufferPoolMXBean;
import java.lang.management.ManagementFactory;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.locks.LockSupport;
import java.util.function.IntConsumer;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.api.extension.ExtendWith;
import org.junit.jupiter.api.io.TempDir;

/**
 * Measured in a JVM of its own, where nothing else comes and goes. The server stays in this one.
 */
@ExtendWith(NeedsGvisor.class)
@Tag("slow")
@Tag("gvisor")
class SoakTest {
  // For what the JDK keeps as it warms up. An open session holds about 100 KiB.
  private static final long HEAP_SLACK = 512 << 10;

  private record Use(int threads, int descriptors, int wardenDescriptors, long heap, long direct) {
    static Use now() {
      // What is finalized or softly held takes more than one collection to go.
      for (int i = 0; i < 4; i++) {
        System.gc();
        LockSupport.parkNanos(50_000_000);
      }
      long warden = ProcessHandle.current().children().findAny().orElseThrow().pid();
      return new Use(
          ManagementFactory.getThreadMXBean().getThreadCount(),
          new File("/proc/self/fd").list().length,
          new File("/proc/" + warden + "/fd").list().length,
          ManagementFactory.getMemoryPoolMXBeans().stream()
              .filter(pool -> pool.getCollectionUsage() != null)
              .mapToLong(pool -> pool.getCollectionUsage().getUsed())
              .sum(),
          ManagementFactory.getPlatformMXBeans(BufferPoolMXBean.class).stream()
              .mapToLong(BufferPoolMXBean::getMemoryUsed)
              .sum());
    }
  }

  @Test
  @Timeout(value = 1, unit = TimeUnit.HOURS)
  void cyclesAndCrowdsEndAtTheBaseline(@TempDir Path folder) throws Exception {
    int cycles = Integer.getInteger("cordon.cycles", 100);
    int atOnce = Integer.getInteger("cordon.atOnce", 10);
    TestAuthority authority = new TestAuthority();
    var certificate = Files.write(folder.resolve("ca"), authority.certificate().getEncoded());
    try (Site site = new Site();
        WebCanary server = new WebCanary(authority.server("api.example.com"));
        ChildJvm child =
            new ChildJvm(
                site, false, "512m", SoakTest.class, cycles, server.port(), certificate, atOnce)) {
      String printed = child.finish();
      System.out.println(printed);
      assertThat(printed).contains("after " + atOnce + " at once");
    }
  }

  public static void main(String[] args) {
    int cycles = Integer.parseInt(args[0]);
    int atOnce = Integer.parseInt(args[3]);
    String origin = "api.example.com:" + args[1];
    SandboxSpec spec =
        Site.SPEC.toBuilder()
            .host("api.example.com", "127.0.0.1")
            .trust(Path.of(args[2]))
            .credential(
                Credential.bearer("TOKEN", Secret.of("soak-secret"))
                    .scope(origin)
                    .renewing()
                    .build())
            .limits(Limits.builder().commandTimeout(Duration.ofMinutes(5)).build())
            .env("URL", "https://" + origin)
            .build();
    try (Sandboxes sandboxes = Sandboxes.builder(Gvisor.local()).audit(event -> {}).build()) {
      IntStream.range(0, 3).forEach(i -> cycle(sandboxes, spec, true));
      // Idle threads go after a few seconds. The two that stay talk to the warden.
      awaitOwnThreads(2);
      Use baseline = Use.now();
      System.out.println("baseline: " + baseline);

      IntStream.range(0, cycles).forEach(i -> cycle(sandboxes, spec, i % 5 == 0));
      awaitBaseline("after " + cycles + " cycles", baseline);

      long before = availableMemory();
      List<SandboxSession> crowd = new CopyOnWriteArrayList<>();
      sideBySide(atOnce, i -> crowd.add(sandboxes.open(spec)));
      // Three in ten use the network and an interpreter.
      sideBySide(atOnce, i -> work(crowd.get(i), i % 10 < 3));
      long taken = before - availableMemory();

      // Once they are frozen, only the timer and the warden's two threads are left.
      awaitOwnThreads(3);
      System.out.printf(
          "with %d open: %d MiB, %d processes, %s%n",
          crowd.size(), taken >> 20, ProcessHandle.current().descendants().count(), Use.now());
      assertThat(taken).isLessThan(16L << 30);
      sideBySide(atOnce, i -> work(crowd.get(i), i % 10 < 3));
      sideBySide(atOnce, i -> close(crowd.get(i)));
      crowd.clear();
      // The JDK's cache of certificates keeps the keys of collected entries until its next use.
      Use.now();
      cycle(sandboxes, spec, true);
      awaitBaseline("after " + atOnce + " at once", baseline);
    }
  }

  private static void awaitOwnThreads(int most) {
    await()
        .pollInSameThread()
        .atMost(Duration.ofMinutes(2))
        .untilAsserted(
            () ->
                assertThat(Thread.getAllStackTraces().keySet())
                    .filteredOn(thread -> thread.getName().startsWith("cordon-"))
                    .hasSizeLessThanOrEqualTo(most));
  }

  /** The whole host's, since page tables and the like belong to no process's own figure. */
  private static long availableMemory() {
    return Long.parseLong(Site.read("/proc/meminfo").split("MemAvailable: +| kB\nBuffers")[1])
        << 10;
  }

  private static void sideBySide(int count, IntConsumer task) {
    ExecutorService threads = Executors.newFixedThreadPool(20);
    try {
      IntStream.range(0, count)
          .mapToObj(i -> CompletableFuture.runAsync(() -> task.accept(i), threads))
          .toList()
          .forEach(CompletableFuture::join);
    } finally {
      threads.shutdown();
    }
  }

  private static void cycle(Sandboxes sandboxes, SandboxSpec spec, boolean inFull) {
    SandboxSession session = sandboxes.open(spec);
    work(session, inFull);
    close(session);
  }

  private static void work(SandboxSession session, boolean inFull) {
    session.files().write("file", "ok");
    String line = inFull ? "curl -sS -H \"Authorization: Bearer $TOKEN\" $URL" : "cat file";
    ExecResult result = session.exec(line);
    assertThat(result.stdout()).as("%s", result).isEqualTo("ok");
    if (inFull) {
      assertThat(session.runCode("open('file').read()").text()).isEqualTo("'ok'");
    }
  }

  private static void close(SandboxSession session) {
    session.close();
    assertThat(session.teardown().orElseThrow().failures()).isEmpty();
  }

  private static void awaitBaseline(String when, Use baseline) {
    await()
        .pollInSameThread()
        .pollInterval(Duration.ofMillis(500))
        .atMost(Duration.ofMinutes(2))
        .untilAsserted(
            () -> {
              Use now = Use.now();
              assertThat(now.threads).as("%s", now).isLessThanOrEqualTo(baseline.threads);
              assertThat(now.descriptors).as("%s", now).isLessThanOrEqualTo(baseline.descriptors);
              assertThat(now.wardenDescriptors).as("%s", now).isEqualTo(baseline.wardenDescriptors);
              assertThat(now.direct).as("%s", now).isLessThanOrEqualTo(baseline.direct);
              assertThat(now.heap).as("%s", now).isLessThan(baseline.heap + HEAP_SLACK);
            });
    System.out.println(when + ": " + Use.now());
  }
}
