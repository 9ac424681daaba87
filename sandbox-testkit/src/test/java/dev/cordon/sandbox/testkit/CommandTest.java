package dev.cordon.sandbox.testkit;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.time.Duration.ofHours;
import static java.time.Duration.ofMinutes;
import static java.time.Duration.ofSeconds;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIOException;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.cordon.sandbox.AuditEvent;
import dev.cordon.sandbox.Command;
import dev.cordon.sandbox.ExecResult;
import dev.cordon.sandbox.ExecResult.Ending;
import dev.cordon.sandbox.Limit;
import dev.cordon.sandbox.Limits;
import dev.cordon.sandbox.SandboxException.Code;
import dev.cordon.sandbox.SandboxProcess;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.io.OutputStream;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.Callable;
import java.util.concurrent.Future;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;

class CommandTest extends Fixture {
  @Test
  void givesTheScriptedResultAndRecordsTheCall() {
    sandboxes.onCommand("build").exit(3).stdout("out").stderr("err").writeFile("log", "done");
    FakeSession session = open();
    ExecResult result = session.exec(Command.shell("build").cwd("/tmp").stdin("in").build());
    session.close();
    assertThat(List.of(result.exitCode(), result.stdout(), result.stderr(), result.explanation()))
        .containsExactly(3, "out", "err", "Exited with code 3.");
    assertThat(session.file("/tmp/log")).asString().isEqualTo("done");
    assertThat(session.calls().get(0).stdin()).asString().isEqualTo("in");
    assertThat(sandboxes.events())
        .extracting(AuditEvent::type)
        .containsExactly(
            AuditEvent.Type.SESSION_OPENED,
            AuditEvent.Type.COMMAND_STARTED,
            AuditEvent.Type.COMMAND_ENDED,
            AuditEvent.Type.SESSION_ENDED);
  }

  @Test
  void outputIsStreamedAtItsTimeInWholeCharacters() {
    sandboxes
        .onCommand("go")
        .stdout(new byte[] {'a', (byte) 0xc3})
        .delay(ofSeconds(5))
        .stdout(new byte[] {(byte) 0xa9, (byte) 0xc3});
    Instant start = clock.instant();
    List<String> heard = new ArrayList<>();
    ByteArrayOutputStream copy = new ByteArrayOutputStream();
    ExecResult result =
        open()
            .exec(
                Command.shell("go")
                    .stdoutTo(copy)
                    .onStdout(
                        text ->
                            heard.add(text + Duration.between(start, clock.instant()).toSeconds()))
                    .build());
    assertThat(heard).containsExactly("a0", "é5", "\ufffd5");
    assertThat(copy.toByteArray()).isEqualTo(result.stdoutBytes()).hasSize(4);
    assertThat(result.duration()).hasSeconds(5);
  }

  @Test
  void aListenerThatThrowsStopsTheCommandAndReachesTheCaller() {
    sandboxes.onCommand("go").stdout("a").writeFile("later", "");
    FakeSession session = open();
    Command command = Command.shell("go").onStdout(text -> Integer.parseInt(text)).build();
    assertThat(refused(Code.IO_FAILED, () -> session.exec(command))).contains("NumberFormat");
    assertThat(session.files().exists("later")).isFalse();
  }

  @Test
  void outputOverTheLimitKeepsHeadAndTail() {
    sandboxes.onCommand("yes").stdout("<" + "数".repeat(100) + ">");
    ExecResult result = open(Limits.builder().output(64)).exec("yes");
    assertThat(result.stdout())
        .isEqualTo("<" + "数".repeat(10) + "\n[... 240 bytes cut ...]\n" + "数".repeat(10) + ">");
    assertThat(result.truncated()).isTrue();
  }

  @Test
  void aTimeoutKeepsTheOutputSoFarAndSkipsTheRest() {
    sandboxes.onCommand("slow").stdout("early").delay(ofSeconds(90)).stdout(" late");
    FakeSession session = open();
    ExecResult result = session.exec("slow");
    assertThat(List.of(result.ending(), result.exitCode(), result.stdout(), result.duration()))
        .containsExactly(Ending.TIMED_OUT, 124, "early", ofSeconds(60));
    assertThat(result.explanation()).isEqualTo("Timed out after 1m and was killed.");
    assertThat(session.exec(Command.shell("slow").timeout(ofSeconds(91)).build()).stdout())
        .isEqualTo("early late");
  }

  @Test
  void theLifetimeEndsABusySessionAndTheClockStopsThere() {
    sandboxes.onCommand("loop").hang();
    FakeSession session = open(Limits.builder().lifetime(ofSeconds(10)));
    ExecResult result = session.exec("loop");
    assertThat(result.ending()).isEqualTo(Ending.SESSION_ENDED);
    assertThat(result.endedBy()).contains(Limit.LIFETIME);
    assertThat(clock.instant()).isEqualTo(session.expiresAt());
  }

  @Test
  void aWriteThatDoesNotFitFailsTheCommandAgainstTheDiskLimit() {
    sandboxes.onCommand("fill").writeFile("big", new byte[2 << 20]).stdout("never");
    ExecResult result = open(Limits.builder().disk(1 << 20)).exec("fill");
    assertThat(result.endedBy()).contains(Limit.DISK);
    assertThat(result.stderr()).contains("No space left");
    assertThat(result.stdout()).isEmpty();
  }

  @Test
  void aProcessMayDieAloneOrWithItsSandbox() {
    sandboxes.onCommand("go").crash().then().runOutOfMemory().then().crashSandbox();
    FakeSession session = open();
    assertThat(session.exec("go").exitCode()).isEqualTo(139);
    assertThat(session.exec("go").explanation())
        .isEqualTo("Killed by signal 9 after reaching the sandbox's limit (memory: 1GiB).");
    assertThat(session.exec("go").ending()).isEqualTo(Ending.SESSION_ENDED);
    assertThat(refused(Code.SESSION_ENDED, () -> session.exec("go"))).contains("died");
  }

  @Test
  void aBlockedCallWaitsForTheTestToAdvanceTheClock() throws Exception {
    sandboxes.onCommand("go").block(ofSeconds(5)).stdout("done");
    FakeSession session = open();
    Future<ExecResult> result = blocked(() -> session.exec("go"));
    clock.advance(ofSeconds(4));
    assertThat(sandboxes.events(AuditEvent.Type.COMMAND_ENDED)).isEmpty();
    clock.advance(ofSeconds(1));
    assertThat(result.get().stdout()).isEqualTo("done");
  }

  @Test
  void interruptingABlockedCallKillsItsCommand() throws Exception {
    sandboxes.onCommand("go").block(ofSeconds(5));
    FakeSession session = open();
    Future<Boolean> flagged =
        blocked(
            () -> {
              refused(Code.INTERRUPTED, () -> session.exec("go"));
              return Thread.interrupted();
            });
    threads.shutdownNow();
    assertThat(flagged.get()).isTrue();
    assertThat(sandboxes.events(AuditEvent.Type.COMMAND_ENDED).get(0).details())
        .containsEntry("ending", "KILLED");
  }

  @Test
  void callsThatMoveTheClockAtOnceDoNotTimeEachOtherOut() throws Exception {
    sandboxes
        .onCommand("go")
        .stdout("a")
        .delay(ofSeconds(29))
        .stdout("b")
        .delay(ofSeconds(29))
        .stdout("c");
    FakeSession session = open(Limits.builder().lifetime(ofHours(100)));
    Callable<String> call = () -> session.exec("go").stdout();
    List<Callable<String>> calls = Stream.generate(() -> call).limit(200).toList();
    for (Future<String> output : threads.invokeAll(calls)) {
      assertThat(output.get()).isEqualTo("abc");
    }
  }

  @Test
  void aServerRunsPastTheDefaultTimeoutUntilItIsSignalled() throws IOException {
    sandboxes.onCommand("serve").delay(ofSeconds(2)).stdout("up").hang();
    SandboxProcess server = open().start(command("serve"));
    assertThat(server.stdout().available()).isZero();
    assertThat(server.stdout().readNBytes(2)).asString().isEqualTo("up");
    assertThat(server.waitFor(ofMinutes(5))).isEmpty();
    server.signal(SandboxProcess.Signal.TERM);
    assertThat(server.waitFor().exitCode()).isEqualTo(143);
    assertThat(server.waitFor().duration()).hasSeconds(302);
    assertThat(server.stdout().read()).isEqualTo(-1);
  }

  @Test
  void aProcessAnswersOnceItsInputIsClosed() throws IOException {
    sandboxes.onCommand("cat").awaitInput().answer((call, reply) -> reply.stdout(call.stdin()));
    FakeSession session = open();
    SandboxProcess cat = session.start(command("cat"));
    try (OutputStream in = cat.stdin()) {
      in.write("text".getBytes(UTF_8));
      assertThat(cat.isAlive()).isTrue();
    }
    assertThat(cat.stdout()).hasContent("text");
    assertThatIOException().isThrownBy(() -> cat.stdin().write(1));
    assertThat(session.exec("cat").succeeded()).isTrue();
  }

  @Test
  void aReaderIsToldWhenTheSessionEndsUnderIt() throws Exception {
    sandboxes.onCommand("serve").hang();
    FakeSession session = open();
    SandboxProcess server = session.start(command("serve"));
    Future<Integer> reader = blocked(() -> server.stdout().read());
    session.close();
    assertThatThrownBy(reader::get).hasCauseInstanceOf(IOException.class);
    assertThat(server.waitFor().exitCode()).isEqualTo(137);
  }
}
