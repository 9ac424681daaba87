package dev.cordon.sandbox.gvisor;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.awaitility.Awaitility.await;

import dev.cordon.sandbox.AuditEvent;
import dev.cordon.sandbox.AuditEvent.Type;
import dev.cordon.sandbox.Command;
import dev.cordon.sandbox.Denial;
import dev.cordon.sandbox.ExecResult;
import dev.cordon.sandbox.Limit;
import dev.cordon.sandbox.Limits;
import dev.cordon.sandbox.SandboxProcess;
import dev.cordon.sandbox.SandboxSession;
import dev.cordon.sandbox.SandboxSpec;
import dev.cordon.sandbox.Selector;
import dev.cordon.sandbox.conformance.internal.SocketCanary;
import dev.cordon.sandbox.core.Sandboxes;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.attribute.PosixFilePermissions;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Queue;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.concurrent.locks.LockSupport;
import java.util.stream.Stream;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.ExtendWith;
import org.junit.jupiter.api.io.TempDir;

@ExtendWith(NeedsGvisor.class)
@Tag("gvisor")
class TraceTest {
  private final Queue<AuditEvent> events = new ConcurrentLinkedQueue<>();
  private final SandboxSpec.Builder spec = SandboxSpec.builder().agent("test");
  private Sandboxes sandboxes = Sandboxes.builder(Gvisor.local()).audit(events::add).build();

  @AfterEach
  void close() {
    sandboxes.close();
  }

  private List<Map<String, String>> details(Type type) {
    return events.stream().filter(event -> event.type() == type).map(AuditEvent::details).toList();
  }

  private static ExecResult python(SandboxSession session, String program) {
    ExecResult result = session.exec(Command.argv("python3", "-B", "-c", program).build());
    assertThat(result.succeeded()).as("%s", result).isTrue();
    return result;
  }

  @Test
  void everyWayOfOpeningForWritingIsRecordedAndReadsAreNot() {
    python(
        sandboxes.open(spec.build()),
        """
        import ctypes, os, platform
        os.mkdir("folder")
        open("relative", "w")
        open("relative").read()
        os.open("inner", os.O_RDONLY | os.O_CREAT, dir_fd=os.open("folder", os.O_RDONLY))
        call = ctypes.CDLL(None).syscall
        if platform.machine() == "x86_64":
            call(2, b"/tmp/by-open", os.O_RDWR | os.O_CREAT, 0o600)
            call(85, b"by-creat", 0o600)
        else:
            os.open("/tmp/by-open", os.O_RDWR | os.O_CREAT), open("by-creat", "w")
        try: open("/usr/planted", "a")
        except OSError: pass
        """);
    assertThat(details(Type.FILE_OPENED))
        .map(open -> open.get("path") + " " + open.get("flags") + " " + open.containsKey("error"))
        .containsExactly(
            "/workspace/relative O_WRONLY|O_CREAT|O_TRUNC false",
            "/workspace/folder/inner O_RDONLY|O_CREAT false",
            "/tmp/by-open O_RDWR|O_CREAT false",
            "/workspace/by-creat O_WRONLY|O_CREAT|O_TRUNC false",
            "/usr/planted O_WRONLY|O_CREAT|O_APPEND true");
  }

  @Test
  void aProgramThatPrefersOpenat2FallsBackToACallThatNamesTheFile() {
    python(
        sandboxes.open(spec.build()),
        """
        import ctypes, errno, os, struct
        how = struct.pack("3Q", os.O_WRONLY | os.O_CREAT, 0o600, 0)
        if ctypes.CDLL(None, use_errno=True).syscall(437, -100, b"made", how, len(how)) < 0:
            assert ctypes.get_errno() == errno.ENOSYS
            os.open("made", os.O_WRONLY | os.O_CREAT)
        """);
    assertThat(details(Type.FILE_OPENED))
        .map(open -> open.get("path"))
        .containsExactly("/workspace/made");
  }

  @Test
  void anOpenat2ThatGetsPastTheFilterIsRecordedIfTheKernelHasTheCall() {
    // gVisor filters a call before a debugger sees it, and the debugger may then renumber it.
    SandboxSession session = sandboxes.open(spec.build());
    ExecResult result =
        python(
            session,
            """
            import ctypes, os, platform, signal, struct
            libc, word = ctypes.CDLL(None), ctypes.c_long
            getppid, register = (110, 15) if platform.machine() == "x86_64" else (173, 8)
            how = struct.pack("3Q", os.O_WRONLY | os.O_CREAT, 0o600, 0)
            if (child := os.fork()) == 0:
                libc.ptrace(0, 0, None, None)
                os.kill(os.getpid(), signal.SIGSTOP)
                libc.syscall(getppid, -100, b"made", how, len(how))
                os._exit(0)
            registers = (word * 34)()
            vector = lambda: (word * 2)(ctypes.addressof(registers), ctypes.sizeof(registers))
            while os.WIFSTOPPED(os.wait()[1]):
                assert libc.ptrace(0x4204, child, word(1), vector()) == 0
                if registers[register] == getppid:
                    registers[register] = 437
                    assert libc.ptrace(0x4205, child, word(1), vector()) == 0
                    print("renumbered")
                libc.ptrace(24, child, None, None)
            """);
    assertThat(result.stdout()).isEqualTo("renumbered\n");
    assertThat(details(Type.FILE_OPENED))
        .map(open -> open.get("systemCall") + " " + open.get("unreadable"))
        .isEqualTo(session.files().exists("made") ? List.of("openat2 true") : List.of());
  }

  @Test
  void rootOfAUserNamespaceIsNotTakenForTheSupervisor() {
    sandboxes.open(spec.build()).exec("unshare -Ur sh -c 'id -u >/dev/null'");
    assertThat(details(Type.FILE_OPENED))
        .map(open -> open.get("uid") + " " + open.get("path"))
        .contains("1000 /dev/null");
  }

  @Test
  void forksAndProgramsAreRecordedWithTheirParentsAndThreadsAreNot() {
    String[] pids =
        python(
                sandboxes.open(spec.build()),
                """
                import os, threading
                thread = threading.Thread(target=print, args=[os.getpid()])
                thread.start(), thread.join()
                if (child := os.fork()) == 0:
                    os.execvp("true", ["disguise", "two words"])
                print(os.wait()[0])
                """)
            .stdout()
            .split("\n");
    assertThat(details(Type.PROCESS_STARTED))
        .map(
            process ->
                Stream.of("how", "pid", "parentPid", "uid").map(process::get).toList().toString())
        .containsExactly(
            "[exec, %s, null, 1000]".formatted(pids[0]),
            "[fork, %s, %s, 1000]".formatted(pids[1], pids[0]),
            "[exec, %s, %s, 1000]".formatted(pids[1], pids[0]));
    assertThat(details(Type.PROCESS_STARTED).get(2))
        .containsAllEntriesOf(
            Map.of(
                "executable",
                "/usr/bin/true",
                "command",
                "disguise 'two words'",
                "cwd",
                "/workspace"));
  }

  @Test
  void whatGvisorCannotSendIsStillAccountedFor() {
    python(
        sandboxes.open(spec.build()),
        """
        import subprocess
        open(b"caf\\xe9", "w").close()
        subprocess.run(["/bin/true"], env={b"STRAY": b"\\xff"})
        subprocess.run(["/bin/true", *["x" * 100_000] * 5])
        """);
    assertThat(details(Type.FILE_OPENED))
        .singleElement()
        .matches(open -> open.containsKey("unreadable"));
    assertThat(details(Type.PROCESS_STARTED))
        .filteredOn(process -> process.containsKey("unreadable"))
        .hasSize(2);
    assertThat(details(Type.EVENTS_DROPPED)).containsExactly(Map.of("count", "1"));
  }

  @Test
  void anAttemptThatNeverReachesTheGatewayIsRecordedAndTheResultSaysWhy() throws IOException {
    try (SocketCanary allowed = new SocketCanary(null, socket -> {});
        SocketCanary other = new SocketCanary(null, socket -> {})) {
      SandboxSession session =
          sandboxes.open(
              spec.host("db.example.com", "127.0.0.1")
                  .allow("tcp://db.example.com:" + allowed.port())
                  .build());
      ExecResult result =
          python(
              session,
              """
              import socket
              socket.create_connection(("db.example.com", %1$d)).recv(1)
              assert socket.socket().connect_ex(("127.0.0.1", %2$d))
              assert socket.socket().connect_ex(("db.example.com", %2$d))
              """
                  .formatted(allowed.port(), other.port()));

      assertThat(List.of(allowed.acceptedConnections(), other.acceptedConnections()))
          .containsExactly(1, 0);
      assertThat(result.denials())
          .singleElement()
          .extracting(Denial::rule)
          .isEqualTo(Optional.of("tcp://db.example.com:" + other.port()));
      assertThat(details(Type.CONNECTION_ATTEMPTED))
          .map(
              attempt ->
                  attempt.get("decision")
                      + " "
                      + attempt.getOrDefault("host", attempt.get("address"))
                      + " "
                      + attempt.get("error"))
          .containsExactly(
              "relayed db.example.com null",
              "local 127.0.0.1 ECONNREFUSED",
              "denied db.example.com ECONNREFUSED");
    }
  }

  @Test
  void aSlowSinkSlowsTheWorkloadAndLosesNothing() {
    sandboxes =
        Sandboxes.builder(Gvisor.local())
            .audit(event -> LockSupport.parkNanos(500_000))
            .audit(events::add)
            .build();
    python(sandboxes.open(spec.build()), "for n in range(2000): open('/dev/null', 'w').close()");
    assertThat(details(Type.FILE_OPENED)).hasSize(2000);
    assertThat(details(Type.EVENTS_DROPPED)).isEmpty();
  }

  @Test
  void aRunOfOpensIsRecordedThoughNothingFollowsIt() {
    String program =
        "import time\nfor n in range(2000): open('/dev/null', 'w').close()\ntime.sleep(300)";
    // With one CPU the supervisor rewrites /proc/stat as it samples, and that open would follow.
    spec.limits(Limits.builder().cpus(2).build());
    // Several times, since a run's last packets may be too few to be held.
    for (int round = 0; round < 3; round++) {
      // A session that nothing holds ends at the next garbage collection.
      try (SandboxSession session = sandboxes.open(spec.build())) {
        events.clear();
        session.start(Command.argv("python3", "-B", "-c", program).build());
        await().atMost(Duration.ofMinutes(1)).until(() -> details(Type.FILE_OPENED).size() == 2000);
      }
    }
  }

  @Test
  void theBacklogIsRecordedBeforeTheEndAndJudgedByThePolicyThatWasInForce() throws IOException {
    CompletableFuture<Boolean> ended = new CompletableFuture<>();
    sandboxes =
        Sandboxes.builder(Gvisor.local())
            .audit(
                event -> {
                  if (event.type() == Type.FILE_OPENED) {
                    ended.join();
                  }
                })
            .audit(events::add)
            .build();
    try (SocketCanary server = new SocketCanary(null, socket -> {})) {
      SandboxSession session =
          sandboxes.open(
              spec.allow("tcp://db.example.com:" + server.port())
                  .host("db.example.com", "127.0.0.1")
                  .build());
      session.onEnd(report -> ended.complete(true));
      SandboxProcess process =
          session.start(
              Command.argv(
                      "python3",
                      "-B",
                      "-c",
                      """
                      import socket, time
                      address = socket.gethostbyname("db.example.com")
                      for n in range(20): open("file", "w").close()
                      socket.socket(type=socket.SOCK_DGRAM).connect((address, %d))
                      print()
                      time.sleep(300)
                      """
                          .formatted(server.port()))
                  .build());
      assertThat(process.stdout().read()).isEqualTo('\n');
      session.close();
    }
    assertThat(details(Type.FILE_OPENED)).hasSize(20);
    assertThat(details(Type.CONNECTION_ATTEMPTED))
        .singleElement()
        .matches(attempt -> attempt.get("decision").equals("relayed"));
    assertThat(events).last().extracting(AuditEvent::type).isEqualTo(Type.SESSION_ENDED);
  }

  @Test
  void aFloodFromTheWorkloadEndsItsSessionAtTheBudget() {
    SandboxSession session =
        sandboxes.open(spec.limits(Limits.builder().audit(1 << 20).build()).build());
    ExecResult flood = session.exec("for n in {1..200000}; do : >file; done");
    assertThat(flood.endedBy()).contains(Limit.AUDIT);
    assertThat(flood.ending()).isEqualTo(ExecResult.Ending.SESSION_ENDED);
  }

  @Test
  void hashesOnlyCoversWhatTheWorkloadStarts() {
    sandboxes = Sandboxes.builder(Gvisor.local()).audit(events::add).auditHashesOnly().build();
    sandboxes.open(spec.build()).exec("/bin/echo confidential; :");
    assertThat(events.toString()).contains("/bin/echo", "sha256").doesNotContain("confidential");
  }

  @Test
  void openingFailsIfTheTraceDoesNotStart(@TempDir Path folder) throws IOException {
    // The real runsc, less the points that it was asked to trace. It connects all the same.
    Path runsc =
        Files.writeString(
            folder.resolve("runsc"),
            """
            #!/bin/sh
            [ ! -e trace.json ] || sed -i 's/"points":.*/"points":[]}}/' trace.json
            exec %s "$@"
            """
                .formatted(System.getenv().getOrDefault("CORDON_RUNSC", "runsc")));
    Files.setPosixFilePermissions(runsc, PosixFilePermissions.fromString("rwx------"));
    sandboxes = Sandboxes.builder(Gvisor.builder().runsc(runsc).build()).build();

    assertThatThrownBy(() -> sandboxes.open(spec.build()))
        .hasMessageContaining("first event of its trace");
    assertThat(sandboxes.list(Selector.all())).isEmpty();
  }
}
