package dev.cordon.sandbox.daytona;

import static dev.cordon.sandbox.client.MockedProvider.refused;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import dev.cordon.sandbox.Capabilities.Isolation;
import dev.cordon.sandbox.SandboxException.Code;
import dev.cordon.sandbox.SandboxSession;
import dev.cordon.sandbox.SandboxSpec;
import dev.cordon.sandbox.TeardownReport;
import dev.cordon.sandbox.client.NeedsRoot;
import dev.cordon.sandbox.core.Sandboxes;
import dev.cordon.sandbox.core.spi.Boot;
import dev.cordon.sandbox.core.spi.Driver;
import dev.cordon.sandbox.core.spi.Machine;
import java.io.DataOutputStream;
import java.io.IOException;
import java.io.InputStream;
import java.time.Duration;
import java.util.Arrays;
import java.util.Random;
import java.util.concurrent.FutureTask;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.ExtendWith;

/** What a terminal, a daemon that is not root and a container of a fixed size bring with them. */
@ExtendWith(NeedsRoot.class)
@Tag("e2b")
class DaytonaSandboxTest {
  private static final SandboxSpec SPEC = SandboxSpec.builder().agent("test").build();

  private TestEndpoint endpoint;
  private Sandboxes sandboxes;

  @BeforeEach
  void start() throws IOException {
    endpoint = new TestEndpoint(1);
    sandboxes = Sandboxes.builder(endpoint.backend().build()).build();
  }

  @AfterEach
  void noSandboxIsLeft() {
    try (TestEndpoint used = endpoint) {
      sandboxes.close();
      assertThat(used.sandboxes()).isEmpty();
    }
  }

  @Test
  void everyByteCrossesTheTerminalInOrderAndAReaderWhoStallsHoldsUpTheWriter() throws Exception {
    byte[] sent = new byte[8 << 20];
    new Random(1).nextBytes(sent);
    // In place of the supervisor, the loader gets a module that echoes.
    byte[] echo = "echo\0import os\ndef main(): os.execv('/bin/cat', ['cat'])".getBytes(UTF_8);
    try (Driver driver = endpoint.backend().build().newDriver()) {
      Machine machine = driver.boot(new Boot("sbx-1", SPEC, () -> false, why -> {}, time -> {}));
      try {
        FutureTask<Boolean> writing =
            new FutureTask<>(
                () -> {
                  DataOutputStream to = new DataOutputStream(machine.input());
                  to.writeInt(echo.length);
                  to.write(echo);
                  to.write(sent);
                  return true;
                });
        Thread writer = new Thread(writing);
        writer.start();
        InputStream from = machine.output();
        assertThat((byte) from.read()).isEqualTo(sent[0]);
        await()
            .atMost(Duration.ofMinutes(1))
            .until(() -> writer.getState() == Thread.State.WAITING);
        assertThat(writing).isNotDone();

        byte[] back = sent.clone();
        Arrays.fill(back, 1, back.length, (byte) 0);
        assertThat(from.readNBytes(back, 1, back.length - 1)).isEqualTo(back.length - 1);
        assertThat(Arrays.mismatch(back, sent)).isEqualTo(-1);
        assertThat(writing.get()).isTrue();
      } finally {
        machine.destroy();
      }
    }
  }

  @Test
  void theWorkloadHasTheUidOfTheDaemonsUserButNeitherItsSudoNorItsPipes() {
    SandboxSession session = sandboxes.open(SPEC);

    assertThat(session.exec("id -u; ls -A /home/daytona").stdout())
        .startsWith("1000\n")
        .contains(".daytona");
    assertThat(session.exec("/opt/sudo/sudo -n -- id -u").stderr()).contains("not permitted");
    assertThat(session.exec("echo >/home/daytona/.daytona/sessions/entrypoint/input.pipe").stderr())
        .contains("Permission denied");
  }

  @Test
  void commandsGetTheImagesVariablesAndNeitherDaytonasNorTheShells() {
    assertThat(sandboxes.open(SPEC).exec("env").stdout())
        .contains("FROM_THE_IMAGE=1", "/opt/venv/bin")
        .doesNotContain("DAYTONA_", "CORDON_RELAY", "/opt/sudo");
  }

  @Test
  void aSnapshotNeedsRootOrSudo() {
    assertThat(sandboxes.open(SPEC.toBuilder().image("root").build()).exec("id -u").stdout())
        .isEqualTo("1000\n");
    assertThat(
            refused(
                Code.START_FAILED, () -> sandboxes.open(SPEC.toBuilder().image("no-sudo").build())))
        .contains("setpriv", "not permitted");
  }

  @Test
  void aContainerKeepsItsFilesInMemoryAndAVirtualMachineOnItsDisk() {
    String kind = "stat -f -c %T /workspace";
    assertThat(sandboxes.open(SPEC).exec(kind).stdout()).isEqualTo("tmpfs\n");

    Daytona machines =
        endpoint.backend().snapshot("vm").isolation(Isolation.VIRTUAL_MACHINE).build();
    try (Sandboxes others = Sandboxes.builder(machines).build()) {
      assertThat(others.open(SPEC).exec(kind).stdout()).startsWith("ext");
    }
  }

  @Test
  void aSandboxThatTheProviderDestroysEndsItsSessionWithTheReason() {
    SandboxSession session = sandboxes.open(SPEC);

    endpoint.sandboxes().forEach(endpoint::kill);

    await().atMost(Duration.ofMinutes(1)).until(() -> session.teardown().isPresent());
    TeardownReport report = session.teardown().orElseThrow();
    assertThat(report.reason()).isEqualTo(TeardownReport.Reason.SANDBOX_FAILED);
    assertThat(report.explanation()).contains("The stream from the sandbox dropped");
    assertThat(report.isClean()).isTrue();
  }
}
