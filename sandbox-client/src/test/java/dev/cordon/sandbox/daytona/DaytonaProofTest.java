package dev.cordon.sandbox.daytona;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import dev.cordon.sandbox.Capabilities.Isolation;
import dev.cordon.sandbox.client.NeedsRoot;
import dev.cordon.sandbox.conformance.prove.Proof;
import dev.cordon.sandbox.conformance.prove.Proof.Probe;
import dev.cordon.sandbox.conformance.prove.ProofReport;
import dev.cordon.sandbox.conformance.prove.ProofReport.Verdict;
import dev.cordon.sandbox.core.Sandboxes;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.ExtendWith;
import org.junit.jupiter.api.io.TempDir;

/** Runs the proof in a JVM of its own, since one probe needs a hosts file. */
@ExtendWith(NeedsRoot.class)
@Tag("e2b")
class DaytonaProofTest {
  @Test
  void itPassesInAContainerWithItsOwnKernelAndFailsOnlyThatProbeInAnother(@TempDir Path folder)
      throws Exception {
    Path hosts = Files.writeString(folder.resolve("hosts"), "127.0.0.1 localhost internal.test\n");
    List<String> command = new ArrayList<>();
    command.add(Path.of(System.getProperty("java.home"), "bin", "java").toString());
    command.addAll(List.of("-XX:TieredStopAtLevel=1", "-Djdk.net.hosts.file=" + hosts));
    command.addAll(List.of("-cp", System.getProperty("java.class.path"), getClass().getName()));
    command.add(folder.toString());

    Process child = new ProcessBuilder(command).redirectErrorStream(true).start();
    String output = new String(child.getInputStream().readAllBytes(), UTF_8);

    assertThat(child.waitFor()).as(output).isZero();
  }

  public static void main(String[] arguments) throws IOException {
    try (TestEndpoint endpoint = new TestEndpoint(1)) {
      ProofReport report = prove(endpoint.backend());
      for (Probe probe : Probe.values()) {
        assertThat(report.verdict(probe))
            .as(probe.name())
            .isEqualTo(
                switch (probe) {
                  // A container shares its host's kernel, and the proof must say so.
                  case KERNEL -> Verdict.FAILED;
                  case UNLISTED_ADDRESS, DNS_EXFILTRATION, CLOUD_METADATA, WORKLOAD_TRAIL ->
                      Verdict.NOT_MEASURED;
                  default -> Verdict.PASSED;
                });
      }
      endpoint.useGvisor(Path.of(arguments[0]));
      assertThat(prove(endpoint.backend().isolation(Isolation.USER_SPACE_KERNEL)).passed())
          .isTrue();
      assertThat(endpoint.sandboxes()).isEmpty();
    }
  }

  private static ProofReport prove(Daytona.Builder builder) {
    Daytona backend = builder.allowPrivateNetworks().build();
    ProofReport report =
        Proof.builder(audit -> Sandboxes.builder(backend).audit(audit).build()).build().run();
    System.out.println(report.summary());
    return report;
  }
}
