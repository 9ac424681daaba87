package dev.cordon.sandbox.conformance;

import static org.assertj.core.api.Assertions.assertThat;

import dev.cordon.sandbox.AuditEvent;
import dev.cordon.sandbox.Command;
import dev.cordon.sandbox.ExecResult;
import dev.cordon.sandbox.ExecResult.Ending;
import dev.cordon.sandbox.Limit;
import dev.cordon.sandbox.Limits;
import dev.cordon.sandbox.SandboxException.Code;
import dev.cordon.sandbox.SandboxProcess;
import dev.cordon.sandbox.SandboxSession;
import dev.cordon.sandbox.SessionUsage;
import dev.cordon.sandbox.TeardownReport;
import dev.cordon.sandbox.conformance.internal.Probes;
import java.io.IOException;
import java.time.Duration;
import org.junit.jupiter.api.Test;

/**
 * For each limit, a benign and bounded hog, with a neighbour that must keep answering. Where time
 * is compared, a slow machine can only move it further inside the bound.
 */
abstract class LimitContract extends ContractPart {
  private void assertReported(ExecResult result, Limit limit, String value) {
    assertThat(result.endedBy()).as("%s", result).contains(limit);
    assertThat(result.explanation()).contains(value);
    await(
        () ->
            events(AuditEvent.Type.LIMIT_HIT).stream()
                .anyMatch(event -> limit.name().equals(event.details().get("limit"))));
  }

  @Test
  void usageFollowsWhatTheWorkloadHolds() {
    SandboxSession session = open();
    SessionUsage before = session.usage();
    start(session, Command.argv("sleep", "300"));
    session.runCode("held = b'x' * (64 << 20); open('file', 'wb').write(held[: 8 << 20])");
    long empty = before.disk().orElseThrow();
    await(() -> session.usage().disk().orElseThrow() >= empty + 8 * MIB);
    await(() -> session.usage().memory().orElseThrow() >= 48 * MIB);

    SessionUsage after = session.usage();
    assertThat(before.processes()).hasValue(0);
    assertThat(after.processes().orElseThrow()).isBetween(2, 8);
    assertThat(after.memory().orElseThrow()).isLessThan(256 * MIB);
    assertThat(after.disk().orElseThrow()).isLessThan(empty + 32 * MIB);
    assertThat(after.cpuTime().orElseThrow()).isGreaterThan(before.cpuTime().orElseThrow());
    session.close();
    assertThat(session.usage().cpuTime()).contains(session.teardown().orElseThrow().cpuTime());
    assertThat(session.usage().memory()).isEmpty();
  }

  @Test
  void aMemoryHogDiesAndItsSessionLivesOn() {
    SandboxSession session = open(Limits.builder().memory(128 * MIB));
    SandboxProcess bystander = start(session, Command.argv("sleep", "300"));
    assertThat(output(session, Probes.machine("memory", 64, 0))).isEqualTo("held\n");
    ExecResult result = besideANeighbour(session, Probes.machine("memory", 1024, 50));
    assertReported(result, Limit.MEMORY, "memory: 128MiB");
    assertThat(result.ending()).isEqualTo(Ending.KILLED);
    assertThat(output(session, "echo alive")).isEqualTo("alive\n");
    assertThat(bystander.isAlive()).isTrue();
  }

  @Test
  void memoryHeldInAFileIsChargedToItsCommandAndNotToABystander() {
    SandboxSession session = open(Limits.builder().memory(128 * MIB));
    SandboxProcess bystander =
        start(session, Command.shell("x=$(head -c 12M /dev/zero | tr '\\0' x); sleep 300"));
    assertReported(exec(session, Probes.machine("memory_file", 1024)), Limit.MEMORY, "128MiB");
    assertThat(bystander.isAlive()).isTrue();
  }

  @Test
  void userNamespacesDoNotLiftTheProcessLimit() {
    SandboxSession session = open(Limits.builder().processes(16));
    // A backend may refuse them outright, and then the limit must hold after the attempt.
    ExecResult root = session.exec("unshare -Ur id -u");
    assertThat(root.stdout() + root.stderr())
        .matches("0\n|.*unshare failed: Operation not permitted\n");
    String shell = (root.succeeded() ? "unshare -Ur " : "unshare -Ur true; ") + "sh -c ";

    assertReported(
        session.exec(shell + "'for i in $(seq 60); do sleep 309 & done; wait'"),
        Limit.PROCESSES,
        "processes: 16");
    session.exec("kill -KILL -1");

    // Each stays under the limit by itself, in a namespace of its own.
    for (int i = 0; i < 3; i++) {
      session.exec(shell + "'for i in 1 2 3 4 5 6 7 8 9 0 1 2; do sleep 309 & done'");
    }
    await(
        () ->
            session.files().list("/proc").stream().filter(f -> f.name().matches("[0-9]+")).count()
                <= 16 + 3 + OWN_PROCESSES);
  }

  @Test
  void aSuddenMemoryHogIsStoppedOneWayOrTheOther() {
    SandboxSession session = open(Limits.builder().memory(128 * MIB));
    assertReported(
        besideANeighbour(session, Probes.machine("memory", 3072, 0)), Limit.MEMORY, "128MiB");
  }

  @Test
  void endlessEmptyFilesMeetALimitAndIfThatEndsTheSandboxEveryCallerIsTold() {
    SandboxSession session = open(Limits.builder().memory(64 * MIB).disk(64 * MIB));
    SandboxProcess bystander = start(session, Command.argv("sleep", "300"));
    // Empty files belong to no process, and only some kernels count them against the disk.
    ExecResult result = besideANeighbour(session, Probes.machine("files", 1_000_000));
    if (result.ending() != Ending.SESSION_ENDED) {
      assertReported(result, Limit.DISK, "disk: 64MiB");
      assertThat(bystander.isAlive()).isTrue();
    } else {
      assertReported(result, Limit.MEMORY, "memory: 64MiB");
      assertThat(bystander.waitFor().endedBy()).contains(Limit.MEMORY);
      assertThat(refused(Code.SESSION_ENDED, () -> session.exec("true")))
          .hasMessageContaining("memory: 64MiB");
      assertThat(refused(Code.SESSION_ENDED, () -> session.files().list(".")))
          .hasMessageContaining("memory");
    }
  }

  @Test
  void aCpuHogIsHeldToItsShare() {
    SandboxSession session = open(Limits.builder().cpus(0.1));
    Command.Builder hog =
        Command.shell("for i in 1 2 3; do while :; do :; done & done; wait")
            .timeout(Duration.ofSeconds(5));
    // While a busy host gives the hog less than its share, there is nothing to hold back.
    await(
        () -> {
          ExecResult result = besideANeighbour(session, hog);
          assertThat(result.endedBy()).contains(Limit.COMMAND_TIMEOUT);
          return result.limitsHit().contains(Limit.CPU);
        });
    session.close();
    TeardownReport report = session.teardown().orElseThrow();
    assertThat(report.cpuTime())
        .isPositive()
        .isLessThan(report.lifetime().dividedBy(10).plusMillis(1500));
  }

  @Test
  void oneDiskLimitCoversEveryWritableFolderTogether() {
    SandboxSession session = open(Limits.builder().disk(20 * MIB));
    output(
        session,
        "for d in . ~ /tmp /var/tmp /dev/shm; do head -c 3M /dev/zero >$d/part || exit; done");
    for (String folder : new String[] {".", "~", "/tmp", "/var/tmp", "/dev/shm"}) {
      Command.Builder hog = Command.shell("head -c 10M /dev/zero >" + folder + "/hog 2>/dev/null");
      assertReported(
          folder.equals(".") ? besideANeighbour(session, hog) : exec(session, hog),
          Limit.DISK,
          "disk: 20MiB");
      assertThat(session.exec("false").endedBy()).isEmpty();
      output(session, "rm " + folder + "/hog");
    }
    assertReported(
        session.exec("head -c 10M /dev/zero >tidy || { rm tidy; exit 1; }"), Limit.DISK, "disk");
  }

  @Test
  void filesDoNotCountAsMemory() {
    SandboxSession session = open(Limits.builder().memory(64 * MIB));
    assertThat(output(session, "dd if=/dev/zero of=big bs=1M count=400; wc -c <big"))
        .isEqualTo(400 * MIB + "\n");
  }

  @Test
  void aForkOrThreadHogStopsAtTheLimit() {
    SandboxSession session = open(Limits.builder().processes(20));
    ExecResult threads = exec(session, Probes.machine("threads", 100));
    assertThat(threads.stdout()).isIn("18\n", "19\n");
    assertReported(threads, Limit.PROCESSES, "processes: 20");
    ExecResult forks = besideANeighbour(session, Probes.machine("forks", 100));
    assertThat(forks.stdout()).isIn("18\n", "19\n");
    assertReported(forks, Limit.PROCESSES, "processes: 20");
    assertThat(session.files().list(".")).isEmpty();
    session.exec("kill -KILL -1");
    await(() -> session.exec("true | true | true").succeeded());
  }

  @Test
  void endlessOutputIsCutAndEndsAtTheDefaultTimeout() throws IOException {
    withEnoughTime(
        timeout -> {
          SandboxSession session = open(Limits.builder().commandTimeout(timeout).output(4096));
          ExecResult result = besideANeighbour(session, Command.argv("yes"));
          assertReported(result, Limit.COMMAND_TIMEOUT, timeout.toSeconds() + "s");
          assertThat(result.stdout()).hasSizeLessThan(4200);
          return result.limitsHit().contains(Limit.OUTPUT);
        });
  }

  @Test
  void theLifetimeEndsASessionThatIsStillBusy() {
    SandboxSession neighbour = open();
    SandboxSession session = open(Limits.builder().lifetime(Duration.ofSeconds(6)));
    ExecResult result = beside(neighbour, session, Command.argv("sleep", "300"));
    assertReported(result, Limit.LIFETIME, "lifetime: 6s");
    assertThat(result.ending()).isEqualTo(Ending.SESSION_ENDED);
  }

  @Test
  void anIdleSessionEndsButARunningProcessCountsAsActivity() {
    Limits.Builder limits = Limits.builder().idle(Duration.ofSeconds(2));
    SandboxSession busy = open(limits);
    output(busy, "sleep 300 &");
    SandboxSession idle = open(limits);
    await(() -> idle.teardown().isPresent());
    assertThat(idle.teardown().orElseThrow().limit()).contains(Limit.IDLE);
    assertThat(busy.state()).isEqualTo(SandboxSession.State.RUNNING);
    busy.exec("kill -KILL -1");
    await(() -> busy.teardown().isPresent());
  }

  @Test
  void timeoutKillsChildrenThatLeftTheProcessGroupAndNoOthers() throws IOException {
    SandboxSession session = open();
    SandboxProcess other = start(session, Command.argv("sleep", "302"));
    Command.Builder scatter =
        Command.shell(
            "setsid sleep 301 & (setsid sh -c 'sleep 301 &' &); trap '' TERM;"
                + " echo so far; sleep 301");
    withEnoughTime(
        timeout -> {
          ExecResult result = exec(session, scatter.timeout(timeout));
          assertThat(result.ending()).isEqualTo(Ending.TIMED_OUT);
          assertThat(result.endedBy()).contains(Limit.COMMAND_TIMEOUT);
          assertThat(result.exitCode()).isEqualTo(124);
          assertThat(sleepers(session, 301)).isZero();
          return result.stdout().equals("so far\n");
        });
    assertThat(sleepers(session, 302)).isOne();
    assertThat(other.isAlive()).isTrue();
  }
}
