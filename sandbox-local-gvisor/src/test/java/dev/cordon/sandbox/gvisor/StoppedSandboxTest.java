package dev.cordon.sandbox.gvisor;

import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import dev.cordon.sandbox.SandboxSession;
import dev.cordon.sandbox.SessionUsage;
import dev.cordon.sandbox.TeardownReport;
import dev.cordon.sandbox.core.Pool;
import dev.cordon.sandbox.core.Sandboxes;
import java.io.IOException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.EnumMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.stream.Stream;
import org.assertj.core.api.SoftAssertions;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.ExtendWith;

/** A sandbox that is stopped on the host cannot notice that a part of it was killed. */
@ExtendWith(NeedsGvisor.class)
@Tag("slow")
@Tag("gvisor")
class StoppedSandboxTest {
  private static final Duration PATIENCE = Duration.ofSeconds(60);

  private enum Part {
    LAUNCHER,
    SHELL,
    CAT,
    GOFER,
    KERNEL,
    STUB
  }

  private final Site site = new Site();

  @AfterEach
  void nothingIsLeft() throws IOException {
    site.close();
  }

  private static String commandOf(ProcessHandle process) {
    return Site.read("/proc/" + process.pid() + "/cmdline");
  }

  private static ProcessHandle named(Stream<ProcessHandle> among, String pattern) {
    return among
        .filter(process -> commandOf(process).matches("(?s)" + pattern + ".*"))
        .findFirst()
        .orElseThrow();
  }

  private static ProcessHandle find(Part part, String id) {
    ProcessHandle launcher = named(ProcessHandle.current().descendants(), "\\S*unshare\0.*" + id);
    return switch (part) {
      case LAUNCHER -> launcher;
      case SHELL -> named(launcher.children(), "/bin/sh");
      case CAT -> named(launcher.descendants(), "cat");
      case GOFER -> named(launcher.descendants(), "runsc-gofer");
      case KERNEL -> named(find(Part.SHELL, id).children(), "runsc-sandbox");
      case STUB ->
          find(Part.KERNEL, id)
              .descendants()
              .filter(stub -> Site.isRunning(stub) && stub.children().findAny().isEmpty())
              .findFirst()
              .orElseThrow();
    };
  }

  private static void awaitStopped(String id) {
    await()
        .atMost(PATIENCE)
        .until(
            () ->
                find(Part.LAUNCHER, id)
                    .descendants()
                    .allMatch(each -> isStopped("/proc/" + each.pid() + "/stat")));
  }

  private static CompletableFuture<TeardownReport> endOf(SandboxSession session) {
    CompletableFuture<TeardownReport> end = new CompletableFuture<>();
    session.onEnd(end::complete);
    return end;
  }

  @Test
  void askingForUsageNeitherKeepsASandboxAwakeNorWakesIt() {
    try (Sandboxes sandboxes = site.sandboxes().build();
        SandboxSession session = sandboxes.open(Site.SPEC)) {
      session.runCode("open('file', 'wb').write(bytes(4 << 20))");
      String kernel = "/proc/" + find(Part.KERNEL, session.id()).pid() + "/stat";
      await()
          .atMost(PATIENCE)
          .until(() -> session.usage().processes().isPresent() && isStopped(kernel));

      SessionUsage frozen = session.usage();

      assertThat(isStopped(kernel)).isTrue();
      assertThat(frozen.processes()).hasValue(1);
      assertThat(frozen.disk().orElseThrow()).isGreaterThanOrEqualTo(4 << 20);
      assertThat(frozen.memory().orElseThrow()).isPositive();
      session.exec("rm file");
      session.pause();
      assertThat(session.usage().disk().orElseThrow()).isLessThan(4 << 20);
    }
  }

  private static boolean isStopped(String stat) {
    return Site.read(stat).matches("(?s).*\\) [TtZ] .*");
  }

  private static void killEachPart(Sandboxes sandboxes, boolean paused) {
    SandboxSession spared = sandboxes.open(Site.SPEC);
    Map<Part, SandboxSession> victims = new EnumMap<>(Part.class);
    for (Part part : Part.values()) {
      victims.put(part, sandboxes.open(Site.SPEC));
    }
    List<SandboxSession> all = new ArrayList<>(victims.values());
    all.add(spared);
    if (paused) {
      all.forEach(SandboxSession::pause);
    }
    all.forEach(session -> awaitStopped(session.id()));
    Map<Part, CompletableFuture<TeardownReport>> ends = new EnumMap<>(Part.class);
    victims.forEach(
        (part, session) -> {
          ends.put(part, endOf(session));
          find(part, session.id()).destroyForcibly();
        });

    await()
        .atMost(PATIENCE)
        .untilAsserted(() -> assertThat(ends).allSatisfy((part, end) -> assertThat(end).isDone()));
    SoftAssertions.assertSoftly(
        softly ->
            ends.forEach(
                (part, end) -> {
                  softly
                      .assertThat(end.join().reason())
                      .as("%s", part)
                      .isEqualTo(TeardownReport.Reason.SANDBOX_FAILED);
                  softly.assertThat(end.join().failures()).as("%s", part).isEmpty();
                }));
    assertThat(victims.values())
        .extracting(SandboxSession::state)
        .doesNotContain(SandboxSession.State.RUNNING, SandboxSession.State.PAUSED);
    if (paused) {
      spared.resume();
    }
    assertThat(spared.exec("echo alive").stdout()).isEqualTo("alive\n");
  }

  @Test
  void aPausedSessionEndsWhicheverOfItsProcessesIsKilledAndItsNeighbourLives() {
    try (Sandboxes sandboxes = site.sandboxes().build()) {
      killEachPart(sandboxes, true);
    }
  }

  @Test
  void soDoesAFrozenOneUnderTheWatchdog() throws Exception {
    try (ChildJvm child = new ChildJvm(site, true, "128m", StoppedSandboxTest.class)) {
      String printed = child.finish();
      if (ChildJvm.IS_ROOT) {
        assertThat(printed).contains("WATCHDOG");
      }
    }
  }

  public static void main(String[] args) {
    try (Sandboxes sandboxes = Sandboxes.builder(Gvisor.local()).build()) {
      System.out.println(sandboxes.capabilities().enforcement());
      killEachPart(sandboxes, false);
    }
  }

  @Test
  void pausedAndFrozenSessionsEndWithTheirWarden() {
    try (Sandboxes sandboxes = site.sandboxes().build()) {
      SandboxSession frozen = sandboxes.open(Site.SPEC);
      SandboxSession paused = sandboxes.open(Site.SPEC);
      paused.pause();
      awaitStopped(frozen.id());
      List<CompletableFuture<TeardownReport>> ends = List.of(endOf(frozen), endOf(paused));
      ProcessHandle warden = find(Part.LAUNCHER, paused.id()).parent().orElseThrow();
      site.watch(warden);
      warden.destroyForcibly();

      for (CompletableFuture<TeardownReport> end : ends) {
        assertThat(end).succeedsWithin(PATIENCE);
        assertThat(end.join().explanation()).contains("warden was killed");
        assertThat(end.join().failures()).isEmpty();
      }
    }
  }

  @Test
  void aPoolReplacesAFrozenSandboxThatWasKilledBeforeAnyoneAsksForIt() {
    try (Sandboxes sandboxes = site.sandboxes().pool(Pool.builder(1).build()).build()) {
      await().atMost(PATIENCE).until(() -> sandboxes.pooled() == 1);
      String first = site.sandboxFolders().get(0);
      awaitStopped(first);
      find(Part.GOFER, first).destroyForcibly();

      await()
          .atMost(PATIENCE)
          .until(() -> !site.sandboxFolders().contains(first) && sandboxes.pooled() == 1);
    }
  }
}
