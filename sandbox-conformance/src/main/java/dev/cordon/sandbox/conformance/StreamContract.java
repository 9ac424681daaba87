package dev.cordon.sandbox.conformance;

import static org.assertj.core.api.Assertions.assertThat;

import dev.cordon.sandbox.Command;
import dev.cordon.sandbox.ExecResult;
import dev.cordon.sandbox.HostFunction;
import dev.cordon.sandbox.SandboxProcess;
import dev.cordon.sandbox.SandboxSession;
import dev.cordon.sandbox.conformance.internal.Probes;
import dev.cordon.sandbox.conformance.internal.SocketCanary;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.time.Duration;
import java.util.List;
import java.util.Random;
import java.util.concurrent.CompletableFuture;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;

/** What a backend's one byte stream must carry: order, bulk, backpressure and many uses at once. */
abstract class StreamContract extends ContractPart {
  @Test
  void holdsAConversation() throws IOException {
    SandboxProcess process =
        start(open(), Command.shell("while read x; do echo got $x; done; echo bye >&2"));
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
  void bothStreamsAreApartAndCompleteWhenTheExitCodeIsVisible() {
    SandboxSession session = open();
    for (int i = 0; i < 10; i++) {
      ExecResult result =
          session.exec("head -c 700000 /dev/zero; printf err >/dev/stderr; printf '!'; exit 3");
      assertThat(result.exitCode()).isEqualTo(3);
      assertThat(result.stdout()).hasSize(700_001).endsWith("!");
      assertThat(result.stderr()).isEqualTo("err");
      assertThat(result.truncated()).isFalse();
      assertThat(result.endedBy()).isEmpty();
    }
  }

  @Test
  void largeInputAndOutputStreamThroughWhole() {
    byte[] data = new byte[8 << 20];
    new Random(1).nextBytes(data);
    ByteArrayOutputStream copy = new ByteArrayOutputStream();
    ExecResult result = exec(open(), Command.argv("cat").stdin(data).stdoutTo(copy));
    assertThat(copy.toByteArray()).isEqualTo(data);
    assertThat(result.truncated()).isTrue();
  }

  @Test
  void aCommandMayStopReadingItsInput() {
    Command head = Command.argv("head", "-c", "2").stdin("hi".repeat(4 << 20)).build();
    assertThat(output(open().exec(head))).isEqualTo("hi");
  }

  @Test
  void aReaderGetsEveryByte() throws IOException {
    SandboxProcess process = start(open(), Command.shell("head -c 20000000 /dev/zero"));
    assertThat(process.stdout().readAllBytes()).hasSize(20_000_000);
  }

  @Test
  void commandsRunAtOnceAndKeepTheirOwnOutput() {
    SandboxSession session = open();
    // Each waits for all the others, so they cannot have run in turn.
    String meet =
        "touch /tmp/m%1$s; until [ $(ls /tmp | wc -l) = 8 ]; do sleep .1; done; echo %1$s";
    List<CompletableFuture<ExecResult>> results =
        IntStream.range(0, 8).mapToObj(i -> session.execAsync(meet.formatted(i))).toList();
    for (int i = 0; i < 8; i++) {
      assertThat(output(results.get(i).join())).isEqualTo(i + "\n");
    }
  }

  @Test
  void aListenerThatBlocksStallsOnlyItsOwnCommand() {
    SandboxSession session = open();
    CompletableFuture<Boolean> reached = new CompletableFuture<>();
    CompletableFuture<Boolean> release = new CompletableFuture<>();
    SandboxProcess stalled =
        start(
            session,
            Command.shell("head -c 20000000 /dev/zero")
                .onStdout(
                    text -> {
                      reached.complete(true);
                      release.join();
                    }));
    reached.join();
    assertThat(output(session, "head -c 900000 /dev/zero")).hasSize(900_000);
    assertThat(stalled.isAlive()).isTrue();
    release.complete(true);
    assertThat(stalled.waitFor().exitCode()).isZero();
  }

  @Test
  void hostFunctionsAreCalledWithNoNetwork() {
    HostFunction echo =
        HostFunction.of("echo", "Returns its arguments", "{}", HostFunction.Call::arguments);
    String calls =
        "cordon echo '{\"n\": 1}'; python3 -c 'from cordon import echo; print(echo(n=2))'";
    assertThat(output(open(spec().function(echo)), calls)).isEqualTo("{\"n\":1}\n{'n': 2}\n");
  }

  @Test
  void rawTcpLetsTheServerSpeakFirstAndSurvivesAHalfClose() {
    SocketCanary server =
        tcp(
            socket -> {
              SocketCanary.send(socket, "hello\n");
              SocketCanary.send(socket, "got " + socket.getInputStream().readAllBytes().length);
            });
    SandboxSession session = open(spec().allow("tcp://" + api(server)));
    assertThat(output(session, Probes.network("converse", "api.example.com", server.port())))
        .isEqualTo("hello\ngot 3000000");
  }
}
