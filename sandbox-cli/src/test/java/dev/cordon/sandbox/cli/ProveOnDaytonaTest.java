package dev.cordon.sandbox.cli;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import dev.cordon.sandbox.client.NeedsRoot;
import dev.cordon.sandbox.daytona.TestEndpoint;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.ExtendWith;
import org.junit.jupiter.api.io.TempDir;

/** Runs the command against the test endpoint of sandbox-client, which it finds by variables. */
@ExtendWith(NeedsRoot.class)
@Tag("e2b")
class ProveOnDaytonaTest {
  private static final String[] LACK_AN_AUDIT = {
    "unlisted-address", "dns-exfiltration", "cloud-metadata", "workload-trail"
  };

  @TempDir Path folder;
  private TestEndpoint endpoint;

  @BeforeEach
  void start() throws IOException {
    endpoint = new TestEndpoint(1);
  }

  @AfterEach
  void stop() {
    endpoint.close();
  }

  private JsonNode prove(int code, String... options) throws Exception {
    // The JVM resolves no name, be it the real service's or one that a probe could use.
    Files.writeString(folder.resolve("hosts"), "");
    List<String> command = ChildCordon.java(Cordon.class, "-Djdk.net.hosts.file=hosts");
    command.addAll(List.of("prove", "--backend", "daytona"));
    command.addAll(List.of(options));
    ProcessBuilder builder = new ProcessBuilder(command).directory(folder.toFile());
    builder.environment().putAll(endpoint.variables());

    Process process = builder.redirectErrorStream(true).start();
    String output = new String(process.getInputStream().readAllBytes(), UTF_8);

    assertThat(process.waitFor()).as(output).isEqualTo(code);
    assertThat(endpoint.sandboxes()).isEmpty();
    return new ObjectMapper().readTree(folder.resolve("cordon-proof/report.json").toFile());
  }

  private static List<String> probes(JsonNode report, String verdict) {
    return report
        .get("probes")
        .valueStream()
        .filter(probe -> probe.get("verdict").asText().equals(verdict))
        .map(probe -> probe.get("id").asText())
        .toList();
  }

  @Test
  void containersUnderGvisorPassOnceThatIsStated() throws Exception {
    endpoint.useGvisor(Files.createDirectory(folder.resolve("runsc")));
    assertThat(probes(prove(1, "--only", "kernel"), "failed")).containsExactly("kernel");

    JsonNode report = prove(0, "--isolation", "user-space-kernel");
    assertThat(probes(report, "passed")).contains("kernel", "internal-address");
    assertThat(probes(report, "not-measured")).containsExactly(LACK_AN_AUDIT);
  }

  @Test
  void containersOnASharedKernelFailThatProbeAloneWhateverIsStated() throws Exception {
    JsonNode report = prove(1, "--isolation", "user-space-kernel");
    assertThat(probes(report, "failed")).containsExactly("kernel");
    assertThat(report.toString()).contains("have the same boot id");
    assertThat(probes(report, "not-measured")).containsExactly(LACK_AN_AUDIT);
  }
}
