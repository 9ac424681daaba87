package dev.cordon.sandbox.e2b;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.awaitility.Awaitility.await;

import dev.cordon.sandbox.Command;
import dev.cordon.sandbox.Desktop;
import dev.cordon.sandbox.Limit;
import dev.cordon.sandbox.Limits;
import dev.cordon.sandbox.SandboxSession;
import dev.cordon.sandbox.SandboxSpec;
import dev.cordon.sandbox.TeardownReport;
import dev.cordon.sandbox.client.Machines;
import dev.cordon.sandbox.client.NeedsRoot;
import dev.cordon.sandbox.core.Sandboxes;
import java.io.IOException;
import java.time.Duration;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.ExtendWith;

/** What only a whole machine of a fixed size, in someone else's hands, brings with it. */
@ExtendWith(NeedsRoot.class)
@Tag("e2b")
class HostedMachineTest {
  private static final SandboxSpec SPEC = SandboxSpec.builder().agent("test").build();

  private TestEndpoint endpoint;
  private Sandboxes sandboxes;

  @BeforeEach
  void start() throws IOException {
    endpoint = new TestEndpoint(512);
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
  void theWorkloadGetsNeitherTheMachinesNetworkNorItsSudo() throws IOException {
    String interfaces = "grep -o 'eth0\\|lo:' /proc/net/dev | sort; ";
    assertThat(Machines.run(interfaces + "setpriv --reuid 1000 /opt/sudo-id -u"))
        .isEqualTo("eth0\nlo:\n0\n");

    SandboxSession session = sandboxes.open(SPEC);

    assertThat(session.exec(interfaces + "/opt/sudo-id -u").stdout()).isEqualTo("lo:\n1000\n");
    assertThat(session.exec("cat /proc/self/status").stdout()).contains("NoNewPrivs:\t1");
  }

  @Test
  void aDesktopAndItsViewerRunInTheEnclosure() {
    SandboxSession session = sandboxes.open(SPEC);
    Desktop desktop = session.desktop(640, 480);
    byte[] empty = desktop.screenshot();

    desktop.launch("touch note && l3afpad note");
    desktop.type("世界");
    desktop.press("ctrl+s");

    assertThat(session.exec("until test -s note; do sleep .1; done; cat note").stdout())
        .isEqualTo("世界");
    assertThat(desktop.screenshot()).isNotEqualTo(empty);
    assertThat(desktop.watch().isOpen()).isTrue();
  }

  @Test
  void theWorkloadReachesNeitherTheMachinesServicesNorItsVolumes() throws IOException {
    String look =
        "ls -d /volume /var/lib/service/socket 2>/dev/null; python3 -c \"import socket;"
            + " print(socket.socket(socket.AF_UNIX).connect_ex('/var/lib/service/socket'))\"";
    assertThat(Machines.run(look)).isEqualTo("/var/lib/service/socket\n/volume\n0\n");

    // 111 is ECONNREFUSED.
    assertThat(sandboxes.open(SPEC).exec(look).stdout())
        .isEqualTo("/var/lib/service/socket\n111\n");
  }

  @Test
  void theVariablesThatATemplateSavedReachCommandsBeneathTheSpecs() {
    endpoint.saveVariables(
        "PATH=/opt/venv/bin:/usr/bin|A=b=\nc|B=template|HOME=/root|E2B_ID=1|https_proxy=x|");

    SandboxSession session = sandboxes.open(SPEC.toBuilder().env("B", "spec").build());

    assertThat(session.exec("echo \"$A $B $HOME [$E2B_ID$https_proxy] $PATH\"").stdout())
        .startsWith("b=\nc spec /home/sandbox [] ")
        .contains("/opt/venv/bin:/usr/bin");
  }

  @Test
  void savedVariablesInAnotherFormatAreRefused() {
    endpoint.saveVariables("A=b\nC=d\n");

    assertThatThrownBy(() -> sandboxes.open(SPEC))
        .hasMessageContainingAll("/.cordon-environ", "NUL");
  }

  @Test
  void memoryThatOutlastsItsCommandsEndsTheSession() {
    SandboxSession session =
        sandboxes.open(SPEC.toBuilder().limits(Limits.builder().memory(64 << 20).build()).build());
    // Each segment is too small to get its command killed, and belongs to nobody afterwards.
    String leaveASegment =
        "import ctypes; c = ctypes.CDLL(None); c.shmat.restype = ctypes.c_void_p;"
            + " ctypes.memset(c.shmat(c.shmget(0, 20 << 20, 0o600), None, 0), 1, 20 << 20)";
    for (int i = 0; i < 4; i++) {
      session.exec(Command.argv("python3", "-c", leaveASegment).build());
    }

    await().atMost(Duration.ofMinutes(2)).until(() -> session.teardown().isPresent());
    assertThat(session.teardown().orElseThrow().limit()).contains(Limit.MEMORY);
  }

  @Test
  void anUnsetMemoryLimitIsLoweredToTheMachineAndHolds() {
    SandboxSession session = sandboxes.open(SPEC);

    assertThat(session.limits().memory()).isEqualTo(384L << 20);
    assertThat(session.exec("python3 -c 'b\"x\" * (64 << 20)'").succeeded()).isTrue();
    assertThat(session.exec("python3 -c 'b\"x\" * (640 << 20)'").succeeded()).isFalse();
  }

  @Test
  void aSandboxThatTheProviderDestroysEndsItsSessionWithTheReason() {
    SandboxSession session = sandboxes.open(SPEC);

    endpoint.sandboxes().forEach(endpoint::kill);

    await().atMost(Duration.ofMinutes(1)).until(() -> session.teardown().isPresent());
    TeardownReport report = session.teardown().orElseThrow();
    assertThat(report.reason()).isEqualTo(TeardownReport.Reason.SANDBOX_FAILED);
    assertThat(report.explanation()).contains("the provider destroyed it");
    assertThat(report.isClean()).isTrue();
  }
}
