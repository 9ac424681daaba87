package dev.cordon.sandbox.testkit;

import static org.assertj.core.api.Assertions.assertThat;

import dev.cordon.sandbox.Command;
import dev.cordon.sandbox.ForwardedPort;
import dev.cordon.sandbox.SandboxException.Code;
import dev.cordon.sandbox.SandboxProcess;
import dev.cordon.sandbox.TerminalSize;
import java.io.IOException;
import org.junit.jupiter.api.Test;

class TerminalsAndPortsTest extends Fixture {
  @Test
  void aTerminalMergesTheOutputKeepsItsSizeAndTakesControlC() throws IOException {
    sandboxes.onCommand("top").stdout("out\n").stderr("err\n").awaitInput();
    FakeSession session = open();
    SandboxProcess top = session.start(Command.shell("top").terminal(80, 24).build());
    Call call = session.calls().get(0);
    assertThat(call.terminal()).contains(TerminalSize.of(80, 24));
    top.resize(100, 30);
    top.stdin().write(3);
    top.resize(1, 1);
    assertThat(call.terminal()).contains(TerminalSize.of(100, 30));
    assertThat(top.waitFor().stdout()).isEqualTo("out\r\nerr\r\n");
    assertThat(top.waitFor().exitCode()).isEqualTo(130);

    SandboxProcess plain = session.start(command("top"));
    plain.stdin().write(3);
    assertThat(plain.isAlive()).isTrue();
    assertThat(refused(Code.INVALID_ARGUMENT, () -> plain.resize(80, 24))).contains("no terminal");
  }

  @Test
  void aForwardedPortLeadsToTheServerThatAScriptPutBehindIt() {
    sandboxes.onCommand("serve").listen(8000, 45_678).hang();
    FakeSession session = open();
    ForwardedPort web = session.forward(8000);
    assertThat(web.address().getPort()).isZero();
    session.start(command("serve"));
    assertThat(web.address().getPort()).isEqualTo(45_678);
    assertThat(session.forward(9000, 19_000).address().getPort()).isEqualTo(19_000);
  }
}
