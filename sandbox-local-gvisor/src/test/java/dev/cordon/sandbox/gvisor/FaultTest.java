package dev.cordon.sandbox.gvisor;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.awaitility.Awaitility.await;

import dev.cordon.sandbox.Capabilities;
import dev.cordon.sandbox.Command;
import dev.cordon.sandbox.ExecResult;
import dev.cordon.sandbox.SandboxException;
import dev.cordon.sandbox.SandboxProcess;
import dev.cordon.sandbox.SandboxSession;
import dev.cordon.sandbox.Selector;
import dev.cordon.sandbox.TeardownReport;
import dev.cordon.sandbox.core.Sandboxes;
import java.io.IOException;
import java.io.InputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.attribute.PosixFilePermissions;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.TimeUnit;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.api.extension.ExtendWith;
import org.junit.jupiter.api.io.TempDir;

/** Teardown when the JVM cannot do it. Every test ends with a search of the host. */
@ExtendWith(NeedsGvisor.class)
@Tag("gvisor")
class FaultTest {
  private static final Duration PATIENCE = Duration.ofSeconds(60);

  private final Site site = new Site();

  @AfterEach
  void nothingIsLeft() throws IOException {
    site.close();
  }

  private ChildJvm victimWithASession(int lifetimeSeconds) throws IOException {
    ChildJvm child = new ChildJvm(site, false, "128m", Victim.class, "hold", lifetimeSeconds);
    child.awaitLine("open");
    site.watch(child.process.toHandle());
    return child;
  }

  private static ProcessHandle wardenOf(ProcessHandle jvm) {
    return jvm.children()
        .filter(child -> Site.read("/proc/" + child.pid() + "/cmdline").contains("cordon-warden"))
        .max(Comparator.comparing(child -> child.info().startInstant().orElseThrow()))
        .orElseThrow();
  }

  private record Kill(String moment, long millisToClear) {}

  @Test
  @Tag("slow")
  @Timeout(value = 3, unit = TimeUnit.HOURS)
  void nothingOutlivesAJvmKilledAtARandomMoment() {
    int[] pauses =
        new Random(20_240_729).ints(Integer.getInteger("cordon.kills", 12), 0, 1000).toArray();
    ExecutorService lanes = Executors.newFixedThreadPool(2);
    List<Kill> kills;
    try {
      kills =
          IntStream.range(0, pauses.length)
              .mapToObj(n -> CompletableFuture.supplyAsync(() -> kill(n, pauses[n]), lanes))
              .toList()
              .stream()
              .map(CompletableFuture::join)
              .sorted(Comparator.comparing(Kill::millisToClear))
              .toList();
    } finally {
      lanes.shutdownNow();
    }
    Map<String, Long> moments =
        kills.stream().collect(Collectors.groupingBy(Kill::moment, Collectors.counting()));
    System.out.printf(
        "%d kills, last step %s: nothing left after a median of %d ms, and at most %d ms%n",
        kills.size(),
        moments,
        kills.get(kills.size() / 2).millisToClear,
        kills.get(kills.size() - 1).millisToClear);
    assertThat(moments).containsKey("opening");
  }

  private static Kill kill(int round, int pause) {
    try (Site own = new Site();
        ChildJvm child = new ChildJvm(own, round % 2 == 1, "128m", Victim.class, "churn", 600)) {
      // On a busy machine, no pause from the start would reach as far as the later steps.
      String from = List.of("starting", "opening", "running").get(round % 3);
      child.awaitLine(from);
      // The pause is the fault's timing, and no assertion rests on it.
      Thread.sleep(pause);
      own.watch(child.process.toHandle());
      assertThat(child.process.isAlive()).isTrue();
      long killedAt = System.nanoTime();
      child.kill();
      own.awaitNothingLeft(Duration.ofSeconds(5));
      long millis = (System.nanoTime() - killedAt) / 1_000_000;
      String moment = child.lastOf("opening", "running", "closing");
      return new Kill(moment.isEmpty() ? from : moment, millis);
    } catch (IOException | InterruptedException | RuntimeException | AssertionError e) {
      throw new IllegalStateException("Kill " + round + " failed", e);
    }
  }

  @Test
  void aJvmThatExitsWithoutClosingTearsDownAndRecordsIt() throws Exception {
    try (ChildJvm child = victimWithASession(600)) {
      child.proceed();
      assertThat(child.finish()).contains("reason=JVM_EXIT", "clean=true");
    }
    try (ChildJvm child = victimWithASession(600)) {
      child.process.toHandle().destroy();
      assertThat(child.rest()).contains("reason=JVM_EXIT", "clean=true");
    }
  }

  @Test
  void aSandboxEndsOnTimeWhileItsJvmIsFrozen() throws Exception {
    try (ChildJvm child = victimWithASession(8)) {
      ChildJvm.signal(child.process.toHandle(), "STOP");
      // The supervisor has a backstop too. Freezing it leaves only the warden's.
      for (ProcessHandle runtime : site.runtimes()) {
        ChildJvm.signal(runtime, "STOP");
      }
      assertThat(site.sandboxFolders()).hasSize(1);
      await()
          .atMost(PATIENCE)
          .until(() -> site.sandboxFolders().isEmpty() && site.runtimes().isEmpty());
      ChildJvm.signal(child.process.toHandle(), "CONT");
      child.proceed();
      assertThat(child.rest())
          .contains("reason=LIMIT", "lifetime: 8s", "clean=true")
          .doesNotContain("alive");
    }
  }

  @Test
  void aDroppedSessionIsTornDownButNotWhileItsProcessOrFilesAreHeld() throws IOException {
    try (Sandboxes sandboxes = site.sandboxes().build()) {
      InputStream held = sandboxes.open(Site.SPEC).start(Command.argv("yes").build()).stdout();
      CompletableFuture<TeardownReport> dropped = new CompletableFuture<>();
      sandboxes.open(Site.SPEC).onEnd(dropped::complete);
      await()
          .atMost(PATIENCE)
          .until(
              () -> {
                System.gc();
                return dropped.isDone();
              });
      assertThat(dropped.join().reason()).isEqualTo(TeardownReport.Reason.DROPPED);
      assertThat(dropped.join().isClean()).isTrue();
      assertThat(held.readNBytes(8 << 20)).hasSize(8 << 20);
      assertThat(sandboxes.list(Selector.all())).hasSize(1);
      assertThat(held.read()).isEqualTo('y');
    }
  }

  @Test
  void whenTheWardenDiesItsSandboxesDoAndTheNextSessionGetsANewOne() {
    try (Sandboxes sandboxes = site.sandboxes().build()) {
      SandboxSession session = sandboxes.open(Site.SPEC);
      SandboxProcess sleeper = session.start(Command.argv("sleep", "600").build());
      ProcessHandle warden = wardenOf(ProcessHandle.current());
      site.watch(warden);
      // The search must be able to find them, or it could never fail.
      assertThat(site.cgroups().isEmpty())
          .isEqualTo(session.capabilities().enforcement() == Capabilities.Enforcement.WATCHDOG);
      warden.destroyForcibly();

      assertThat(sleeper.waitFor().explanation()).contains("warden");
      session.close();
      assertThat(session.teardown().orElseThrow().failures()).isEmpty();
      assertThat(site.leftovers()).isEmpty();
      try (SandboxSession next = sandboxes.open(Site.SPEC)) {
        assertThat(next.exec("echo again").stdout()).isEqualTo("again\n");
      }
    }
  }

  @Test
  void whenTheRuntimeIsKilledEveryCallerIsTold() {
    try (Sandboxes sandboxes = site.sandboxes().build();
        SandboxSession session = sandboxes.open(Site.SPEC)) {
      SandboxProcess sleeper = session.start(Command.argv("sleep", "600").build());
      site.runtimes().forEach(ProcessHandle::destroyForcibly);
      assertThat(sleeper.waitFor().ending()).isEqualTo(ExecResult.Ending.SESSION_ENDED);
      assertThatThrownBy(() -> session.exec("true")).hasMessageContaining("The sandbox died");
    }
  }

  @Test
  void theNextStartSweepsUpAfterTheDeadAndSparesTheLiving() throws Exception {
    try (ChildJvm living = victimWithASession(600);
        ChildJvm dead = victimWithASession(600)) {
      ChildJvm.signal(dead.process.toHandle(), "STOP");
      wardenOf(dead.process.toHandle()).destroyForcibly();
      dead.kill();
      assertThat(site.sandboxFolders()).hasSize(2);

      try (Sandboxes third = site.sandboxes().build()) {
        third.capabilities();
        assertThat(site.sandboxFolders()).hasSize(1);
      }
      living.proceed();
      assertThat(living.finish()).contains("alive");
    }
  }

  @Test
  void concurrentOpensThatAreInterruptedOrDestroyedHalfwayLeaveNoOrphan() throws Exception {
    Random random = new Random(7);
    ConcurrentLinkedQueue<Object> outcomes = new ConcurrentLinkedQueue<>();
    try (Sandboxes sandboxes = site.sandboxes().build()) {
      sandboxes.capabilities();
      List<Thread> openers = new ArrayList<>();
      for (int i = 0; i < 12; i++) {
        var spec = Site.SPEC.toBuilder().label("fate", "" + i % 3).build();
        Thread opener =
            new Thread(
                () -> {
                  try (SandboxSession session = sandboxes.open(spec)) {
                    outcomes.add("opened");
                  } catch (SandboxException e) {
                    outcomes.add(e.code());
                  }
                });
        opener.start();
        openers.add(opener);
        Thread.sleep(random.nextInt(60));
        if (i % 3 == 0) {
          opener.interrupt();
        }
      }
      sandboxes.destroy(Selector.label("fate", "1"));
      for (Thread opener : openers) {
        opener.join();
      }
      assertThat(outcomes)
          .hasSize(12)
          .contains("opened", SandboxException.Code.INTERRUPTED)
          .isSubsetOf("opened", SandboxException.Code.INTERRUPTED, SandboxException.Code.HALTED);
      assertThat(sandboxes.list(Selector.all())).isEmpty();
      assertThat(site.sandboxFolders()).isEmpty();
      assertThat(site.runtimes()).isEmpty();
    }
  }

  @Test
  void aRuntimeThatFailsToStartIsQuotedAndLeavesNothing(@TempDir Path folder) throws IOException {
    Path broken = folder.resolve("runsc");
    Files.writeString(
        broken,
        "#!/bin/sh\n"
            + "[ $1 = --version ] && echo runsc version release-20260101.0 && exit\n"
            + "echo no luck >&2; exit 1\n");
    assertThat(broken.toFile().setExecutable(true)).isTrue();
    try (Sandboxes sandboxes =
        Sandboxes.builder(Gvisor.builder().runsc(broken).stateFolder(site.folder).build())
            .build()) {
      for (int i = 0; i < 5; i++) {
        assertThatThrownBy(() -> sandboxes.open(Site.SPEC))
            .hasFieldOrPropertyWithValue("code", SandboxException.Code.START_FAILED)
            .hasMessageContaining("no luck");
      }
      assertThat(site.sandboxFolders()).isEmpty();
    }
  }

  @Test
  void aLaunchThatFailsOnTheHostLeavesItsNeighbourAndTheWardenWorking(@TempDir Path folder)
      throws Exception {
    Path unshare = Files.createSymbolicLink(folder.resolve("unshare"), Path.of("/usr/bin/unshare"));
    site.env.put("PATH", folder + ":" + System.getenv("PATH"));
    try (ChildJvm child = new ChildJvm(site, false, "128m", Victim.class, "again", 600)) {
      child.awaitLine("open");
      Files.delete(unshare);
      child.proceed();
      assertThat(child.finish()).contains("START_FAILED", "alive").doesNotContain("clean=false");
    }
  }

  @Test
  void theStateFolderIsPrivateAndHoldsNoneOfTheWorkloadsData() throws IOException {
    try (Sandboxes sandboxes = site.sandboxes().build();
        SandboxSession session = sandboxes.open(Site.SPEC)) {
      session.files().write("data", new byte[8 << 20]);
      assertThat(PosixFilePermissions.toString(Files.getPosixFilePermissions(site.folder)))
          .isEqualTo("rwx------");
      try (var files = Files.walk(site.folder)) {
        assertThat(files.filter(file -> file.toString().contains(session.id())))
            .isNotEmpty()
            .allMatch(file -> file.toFile().length() < 1 << 20);
      }
    }
    Files.setPosixFilePermissions(site.folder, PosixFilePermissions.fromString("rwxr-xr-x"));
    try (Sandboxes sandboxes = site.sandboxes().build()) {
      assertThatThrownBy(() -> sandboxes.open(Site.SPEC)).hasMessageContaining("mode 700");
    }
  }
}
