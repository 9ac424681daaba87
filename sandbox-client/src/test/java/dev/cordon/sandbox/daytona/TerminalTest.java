package dev.cordon.sandbox.daytona;

import static dev.cordon.sandbox.daytona.ScriptedTerminal.CREDIT;
import static dev.cordon.sandbox.daytona.ScriptedTerminal.DATA;
import static dev.cordon.sandbox.daytona.ScriptedTerminal.END;
import static dev.cordon.sandbox.daytona.ScriptedTerminal.number;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.awaitility.Awaitility.await;

import dev.cordon.sandbox.SandboxException.Code;
import dev.cordon.sandbox.conformance.internal.TestAuthority;
import dev.cordon.sandbox.core.spi.Machine;
import java.io.IOException;
import java.io.OutputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.security.KeyStore;
import java.time.Duration;
import java.util.Properties;
import java.util.concurrent.FutureTask;
import mockwebserver3.MockWebServer;
import okio.Buffer;
import okio.ByteString;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.api.parallel.Isolated;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** The stream, against a terminal that misbehaves. */
@Isolated("It changes the JVM's trust store.")
class TerminalTest extends MockedDaytona {
  private static byte[] bytes(String text) {
    return text.getBytes(UTF_8);
  }

  private void assertEnds(Machine machine, String output, String why) throws IOException {
    assertThat(machine.output().readAllBytes()).asString(UTF_8).isEqualTo(output);
    assertThat(losses).singleElement().asString().contains(why).doesNotContain(KEY);
  }

  @Test
  void framesAreJoinedHoweverTheyAreSplitAndTheEndComesAfterThem() throws IOException {
    Machine machine = boot();
    Buffer all = new Buffer().write(terminal.frame(DATA, bytes("one ")));
    all.write(terminal.frame(DATA, bytes("two")));
    all.write(terminal.frame(END, bytes("\0\0\0\7it broke on " + KEY)));
    while (!all.exhausted()) {
      terminal.socket.send(all.readByteString(Math.min(5, all.size())));
    }

    assertEnds(machine, "one two", "exited with code 7");
    assertThatThrownBy(() -> machine.input().write(1)).isInstanceOf(IOException.class);
    assertThat(machine.destroy().lastWords()).isEqualTo("it broke on [hidden]");
  }

  @Test
  void nothingThatFollowsAGapIsDelivered() throws IOException {
    Machine machine = boot();
    terminal.send(DATA, bytes("kept"));
    terminal.frame(DATA, bytes("dropped"));
    terminal.send(DATA, bytes("late"));

    assertEnds(machine, "kept", "lost or changed some output");
  }

  @Test
  void outputIsCreditedAsItIsRead() throws Exception {
    Machine machine = boot();
    for (int i = 0; i < 128; i++) {
      terminal.send(DATA, bytes("x"));
    }

    assertThat(machine.output().readNBytes(32)).hasSize(32);
    assertThat(terminal.take(CREDIT).readInt()).isEqualTo(32);
    assertThat(losses).isEmpty();
  }

  @Test
  void outputBeyondTheWindowEndsTheStream() throws IOException {
    Machine machine = boot();
    for (int i = 0; i < 129; i++) {
      terminal.send(DATA, bytes("x"));
    }
    // Reading would make room, so the end is first seen from the other direction.
    assertThatThrownBy(() -> machine.input().write(new byte[2 << 20]))
        .isInstanceOf(IOException.class);

    assertEnds(machine, "x".repeat(128), "more than its window");
  }

  @Test
  void inputWaitsForCredit() throws Exception {
    Machine machine = boot();
    FutureTask<Boolean> writing =
        new FutureTask<>(
            () -> {
              machine.input().write(new byte[32 * 32 * 1024]);
              return true;
            });
    Thread writer = new Thread(writing);
    writer.start();
    for (int i = 0; i < 31; i++) {
      assertThat(terminal.take(DATA).size()).isEqualTo(32 * 1024);
    }
    await().until(() -> writer.getState() == Thread.State.WAITING);

    terminal.send(CREDIT, number(64));

    assertThat(writing.get()).isTrue();
    assertThat(terminal.take(DATA).size()).isEqualTo(32 * 1024);
  }

  @ParameterizedTest
  @CsvSource({"2,1", "2,-1", "9,0"})
  void creditThatIsNotOwedOrAnUnknownFrameEndsTheStream(int kind, int value) throws IOException {
    Machine machine = boot();
    terminal.send(kind, number(value));

    assertEnds(machine, "", "or an unknown frame");
  }

  @Test
  void aTerminalThatClosesSaysWhy() throws IOException {
    Machine machine = boot();
    terminal.socket.close(1008, "slow consumer");

    assertEnds(machine, "", "closed with 1008, \"slow consumer\"");
  }

  @Test
  void aHugeMessageIsNotHeldEvenOverTls(@TempDir Path folder) throws Exception {
    TestAuthority authority = new TestAuthority();
    KeyStore trusted = KeyStore.getInstance("JKS");
    trusted.load(null, null);
    trusted.setCertificateEntry("test", authority.certificate());
    Path store = folder.resolve("trusted.jks");
    try (OutputStream out = Files.newOutputStream(store)) {
      trusted.store(out, "unused".toCharArray());
    }
    toolbox.close();
    toolbox = new MockWebServer();
    toolbox.useHttps(authority.server("localhost").getSocketFactory());
    Servers.start(toolbox, this::answer);
    describeAs(",'toolboxProxyUrl':'https://localhost:" + toolbox.getPort() + "'");
    Properties before = (Properties) System.getProperties().clone();
    System.setProperty("javax.net.ssl.trustStore", store.toString());
    try {
      Machine machine = boot();
      terminal.send(DATA, bytes("small"));
      terminal.socket.send(ByteString.of(new byte[2 << 20]));

      assertEnds(machine, "small", "A message is too long");
    } finally {
      System.setProperties(before);
    }
  }

  @Test
  void compressionIsNeitherOfferedNorAccepted() throws IOException {
    toolboxReplies.add(Servers.reply(201, "{}"));
    toolboxReplies.add(
        upgrade().addHeader("Sec-WebSocket-Extensions", "permessage-deflate").build());
    terminal.shell = far -> far.send(ByteString.encodeUtf8("\0cordon relay\0"));

    assertThat(refused(Code.START_FAILED, this::boot)).contains("rsv1");
    assertThat(toolboxRequests.get(1).getHeaders().get("Sec-WebSocket-Extensions")).isNull();
  }

  @Test
  void theTerminalIsAskedForAgainUntilSomethingIsTyped() {
    toolboxReplies.add(Servers.reply(502, "bad gateway"));
    toolboxReplies.add(Servers.reply(409, "{\"error\":\"already exists\"}"));
    toolboxReplies.add(Servers.reply(503, "busy"));

    boot();

    assertThat(toolboxRequests)
        .extracting(request -> request.getMethod())
        .containsExactly("POST", "POST", "GET", "GET");
  }

  @ParameterizedTest
  @CsvSource({"401,UNAUTHORIZED", "400,START_FAILED", "307,BACKEND_UNAVAILABLE"})
  void aRefusedConnectionIsQuotedAndItsSandboxDestroyed(int status, Code code) {
    toolboxReplies.add(Servers.reply(201, "{}"));
    toolboxReplies.add(Servers.reply(status, "{\"message\":\"not for " + KEY + "\"}"));

    assertThat(refused(code, this::boot)).contains("not for [hidden]");
    assertThat(sent("DELETE", BOX)).hasSize(1);
  }

  @Test
  void aShellWithoutPythonIsQuoted() {
    terminal.shell =
        far -> {
          far.send(ByteString.encodeUtf8("x".repeat(9000) + "python3: not found\r\n"));
          far.close(1011, "{\"exitCode\":127}");
        };

    assertThat(refused(Code.START_FAILED, this::boot)).contains("127", "python3: not found");
    assertThat(sent("DELETE", BOX)).hasSize(1);
  }

  @Test
  void aTerminalThatTheDaemonDeniesFailsTheStart() {
    terminal.shell =
        far -> far.send("{\"type\":\"control\",\"status\":\"error\",\"error\":\"no\"}");

    assertThat(refused(Code.START_FAILED, this::boot)).contains("The daemon said \"no\"");
  }

  @Test
  void aShellThatNeverRunsTheCommandIsGivenUp() {
    boot();
    terminal.socket.close(1000, null);
    terminal.socket = null;
    terminal.shell = far -> {};

    assertThat(
            refused(
                Code.START_FAILED,
                () -> boot(driver(backend().requestTimeout(Duration.ofSeconds(3))))))
        .contains("took too long");
  }
}
