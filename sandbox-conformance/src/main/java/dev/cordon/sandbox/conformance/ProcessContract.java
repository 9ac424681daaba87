package dev.cordon.sandbox.conformance;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIOException;

import dev.cordon.sandbox.Command;
import dev.cordon.sandbox.ExecResult;
import dev.cordon.sandbox.ExecResult.Ending;
import dev.cordon.sandbox.Limits;
import dev.cordon.sandbox.SandboxProcess;
import dev.cordon.sandbox.SandboxProcess.Signal;
import dev.cordon.sandbox.SandboxSession;
import dev.cordon.sandbox.conformance.internal.Probes;
import java.io.IOException;
import java.io.InputStream;
import java.time.Duration;
import org.junit.jupiter.api.Test;

abstract class ProcessContract extends ContractPart {
  ProcessContract(SandboxContract suite) {
    super(suite);
  }

  @Test
  void holdsAConversation() throws IOException {
    SandboxProcess process =
        open().start(Command.shell("while read x; do echo got $x; done; echo bye >&2").build());
    tell(process, "one");
    assertThat(line(process)).isEqualTo("got one");
    tell(process, "two");
    assertThat(line(process)).isEqualTo("got two");
    assertThat(process.waitFor(Duration.ofMillis(10))).isEmpty();
    process.stdin().close();
    assertThat(output(process.waitFor())).isEqualTo("got one\ngot two\n");
    assertThat(process.stderr()).hasContent("bye");
    assertThat(process.isAlive()).isFalse();
  }

  @Test
  void takesSignals() throws IOException {
    SandboxProcess process =
        open()
            .start(
                Command.shell("trap 'echo usr1' USR1; echo ready; while :; do sleep .05; done")
                    .build());
    assertThat(line(process)).isEqualTo("ready");
    process.signal(Signal.USR1);
    assertThat(line(process)).isEqualTo("usr1");
    process.signal(Signal.TERM);
    assertThat(process.waitFor().exitCode()).isEqualTo(143);
  }

  @Test
  void aBackgroundServerOutlivesTheDefaultTimeout() throws IOException {
    SandboxSession session = open(Limits.builder().commandTimeout(Duration.ofSeconds(1)));
    SandboxProcess server = session.start(Probes.network("serve", "127.0.0.1", 8000).build());
    assertThat(line(server)).isEqualTo("listening");
    assertThat(session.exec("sleep 300").ending()).isEqualTo(Ending.TIMED_OUT);
    Command fetch = Command.shell("curl -sS 127.0.0.1:8000").timeout(Duration.ofMinutes(1)).build();
    assertThat(output(session.exec(fetch))).isEqualTo("own server");
  }

  @Test
  void aBackgroundProcessKeepsATimeoutOfItsOwn() {
    Command command = Command.argv("sleep", "300").timeout(Duration.ofMillis(200)).build();
    assertThat(open().start(command).waitFor().ending()).isEqualTo(Ending.TIMED_OUT);
  }

  @Test
  void aReaderGetsEveryByte() throws IOException {
    SandboxProcess process = open().start(Command.shell("head -c 20000000 /dev/zero").build());
    assertThat(process.stdout().readAllBytes()).hasSize(20_000_000);
  }

  @Test
  void outputThatNobodyAsksForDoesNotStallAndALateReaderIsTold() {
    SandboxProcess process = open().start(Command.shell("head -c 20000000 /dev/zero").build());
    assertThat(process.waitFor().truncated()).isTrue();
    assertThatIOException()
        .isThrownBy(() -> process.stdout().read())
        .withMessageContaining("limit");
  }

  @Test
  void closingKillsEveryDescendantEvenAfterTheExit() {
    SandboxSession session = open();
    SandboxProcess process = session.start(Command.shell("setsid sleep 306 &").build());
    process.waitFor();
    await(() -> sleepers(session, 306) == 1);
    process.close();
    await(() -> sleepers(session, 306) == 0);
  }

  @Test
  void writingToAProcessThatHasExitedFails() {
    SandboxProcess process = open().start(Command.argv("true").build());
    process.waitFor();
    assertThatIOException().isThrownBy(() -> process.stdin().write(new byte[4 << 20]));
  }

  @Test
  void killAndCloseAnswerUnderACpuHog() throws IOException {
    SandboxSession session = open(Limits.builder().cpus(0.5));
    Command hog =
        Command.shell("for i in $(seq 6); do while :; do :; done & done; echo up; wait").build();
    SandboxProcess first = session.start(hog);
    SandboxProcess second = session.start(hog);
    assertThat(line(first) + line(second)).isEqualTo("upup");
    first.signal(Signal.KILL);
    assertThat(first.waitFor().ending()).isEqualTo(Ending.KILLED);
    InputStream pending = second.stdout();
    session.close();
    ExecResult result = second.waitFor();
    assertThat(result.ending()).isEqualTo(Ending.SESSION_ENDED);
    assertThatIOException().isThrownBy(pending::read).withMessageContaining("closed it");
  }
}
