package dev.cordon.sandbox.gvisor;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.cordon.sandbox.AuditEvent;
import dev.cordon.sandbox.Command;
import dev.cordon.sandbox.ExecResult;
import dev.cordon.sandbox.SandboxException;
import dev.cordon.sandbox.SandboxProcess;
import dev.cordon.sandbox.SandboxSession;
import dev.cordon.sandbox.core.Sandboxes;
import java.io.IOException;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.stream.IntStream;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.ExtendWith;

/** Commands as a thread of the supervisor starts them, or on an older gVisor its spawner. */
@ExtendWith(NeedsGvisor.class)
@Tag("gvisor")
class LauncherTest {
  // Sends signals to every thread of the supervisor, and notes if the kernel accepts one.
  private static final String PESTER =
      """
      import os, signal
      threads = [int(name) for name in os.listdir("/proc/1/task")]
      print(len(threads), flush=True)
      while True:
          for thread in threads:
              for name in "KILL STOP TERM INT SEGV".split():
                  try:
                      os.kill(thread, getattr(signal, "SIG" + name))
                      os.makedirs(name, exist_ok=True)
                  except PermissionError:
                      pass
      """;
  // Stops each newcomer as early as it can.
  private static final String STOPPER =
      """
      import os, signal
      print(flush=True)
      while True:
          try:
              os.kill(-1, signal.SIGSTOP)
          except OSError:
              pass
      """;

  private final Site site = new Site();
  private final List<AuditEvent> events = new CopyOnWriteArrayList<>();
  private final Sandboxes sandboxes = site.sandboxes().audit(events::add).build();
  private final SandboxSession session = sandboxes.open(Site.SPEC);

  @AfterEach
  void nothingIsLeft() throws IOException {
    sandboxes.close();
    site.close();
  }

  @Test
  void aCommandHasNothingOfTheSupervisor() {
    String status = session.exec(Command.argv("cat", "/proc/self/status").build()).stdout();
    assertThat(status)
        .containsPattern("Uid:\t1000\t1000\t1000")
        .containsPattern("Gid:\t1000\t1000\t1000")
        .containsPattern("Groups:\\s*\n")
        .contains("CapPrm:\t0000000000000000", "CapEff:\t0000000000000000");
    String probe =
        """
        import os, signal
        print(sorted(os.listdir("/proc/self/fd")), os.getsid(0) == os.getpid())
        print(signal.pthread_sigmask(signal.SIG_BLOCK, []))
        """;
    assertThat(session.exec(Command.argv("python3", "-c", probe).build()).stdout())
        .isEqualTo("['0', '1', '2', '3'] True\nset()\n");
    assertThat(session.exec("yes | head -1; echo ${PIPESTATUS[0]}").stdout()).isEqualTo("y\n141\n");
  }

  @Test
  void signalsForTheSupervisorHaveNoEffectWhileCommandsStart() throws IOException {
    SandboxProcess pest = session.start(Command.argv("python3", "-c", PESTER).build());
    boolean hasLauncher = pest.stdout().read() == '2';

    // Until each kind has been sent in the moment in which the thread has the workload's uid.
    for (int i = 0; i < 10 || (hasLauncher && session.files().list(".").size() < 5); i++) {
      assertThat(session.exec("echo " + i).stdout()).isEqualTo(i + "\n");
    }

    assertThat(session.files().list(".")).hasSize(hasLauncher ? 5 : 0);
    assertThat(session.exec("echo alive").stdout()).isEqualTo("alive\n");
  }

  @Test
  void commandsThatAreStoppedAsTheyStartStillEndAtTheirTimeout() throws IOException {
    SandboxProcess stopper = session.start(Command.argv("python3", "-c", STOPPER).build());
    assertThat(stopper.stdout().read()).isEqualTo('\n');
    Command sleep = Command.argv("sleep", "600").timeout(Duration.ofSeconds(2)).build();

    List<CompletableFuture<ExecResult>> stopped =
        IntStream.range(0, 4).mapToObj(i -> session.execAsync(sleep)).toList();

    assertThat(stopped).allSatisfy(each -> assertThat(each.join().exitCode()).isEqualTo(124));
    stopper.close();
    assertThat(session.exec("echo again").stdout()).isEqualTo("again\n");
  }

  @Test
  void aCommandThatAsksItsParentToTraceItLeavesTheSandboxAlive() {
    String program =
        """
        import ctypes, os, signal
        assert ctypes.CDLL(None).ptrace(0, 0, 0, 0) == 0
        os.kill(os.getpid(), signal.SIGUSR1)
        """;
    Command traced = Command.argv("python3", "-c", program).timeout(Duration.ofSeconds(2)).build();

    // Exit code 1 is from a kernel that refuses.
    assertThat(session.exec(traced).exitCode()).isIn(124, 1);
    assertThat(session.exec("echo alive").stdout()).isEqualTo("alive\n");
  }

  @Test
  void manyOrphansThatComeAtOnceAreAllReaped() {
    String program =
        """
        import os
        for _ in range(40):
            if (pid := os.fork()) == 0:
                os._exit(0)
            os.waitid(os.P_PID, pid, os.WEXITED | os.WNOWAIT)
        """;
    assertThat(session.exec(Command.argv("python3", "-c", program).build()).exitCode()).isZero();

    String await = "while grep -qs '^State:.Z' /proc/[0-9]*/status; do sleep 0.1; done";
    assertThat(
            session.exec(Command.shell(await).timeout(Duration.ofSeconds(10)).build()).exitCode())
        .isZero();
  }

  @Test
  void commandsThatStartTogetherEachGetTheirOwnStreamsFolderAndExit() {
    List<CompletableFuture<ExecResult>> all =
        IntStream.range(0, 24)
            .mapToObj(
                i ->
                    Command.shell("echo $PWD $N; exit $N")
                        .env("N", "" + i)
                        .cwd(i % 2 == 0 ? "/tmp" : "/usr")
                        .build())
            .map(session::execAsync)
            .toList();

    for (int i = 0; i < all.size(); i++) {
      assertThat(all.get(i).join().stdout()).isEqualTo((i % 2 == 0 ? "/tmp " : "/usr ") + i + "\n");
      assertThat(all.get(i).join().exitCode()).isEqualTo(i);
    }
  }

  @Test
  void programsAndFoldersAreReachedWithTheWorkloadsRights() {
    session.exec(
        "mkdir -p -m 700 ~/.local/bin closed; cp /bin/echo ~/.local/bin/true; chmod 0 closed;"
            + " echo 'echo no first line' >script; chmod +x script");

    assertThat(session.exec(Command.argv("true", "mine").build()).stdout()).isEqualTo("mine\n");
    assertThat(session.exec(Command.argv("./script").build()).stdout())
        .isEqualTo("no first line\n");
    assertThatThrownBy(() -> session.exec(Command.argv("pwd").cwd("closed").build()))
        .hasFieldOrPropertyWithValue("code", SandboxException.Code.PERMISSION_DENIED);
  }

  @Test
  void theTrailHasACommandsProgramAndNothingOfHowItWasStarted() {
    session.exec(Command.argv("true").build());
    session.exec(Command.argv("true").build());

    assertThat(events).noneMatch(event -> event.type() == AuditEvent.Type.FILE_OPENED);
    assertThat(events)
        .filteredOn(event -> event.type() == AuditEvent.Type.PROCESS_STARTED)
        .hasSize(2)
        .allSatisfy(
            event ->
                assertThat(event.details())
                    .containsEntry("how", "exec")
                    .containsEntry("uid", "1000"));
  }
}
