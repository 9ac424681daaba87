package dev.cordon.sandbox.kubernetes;

import static dev.cordon.sandbox.kubernetes.TestCluster.admin;
import static dev.cordon.sandbox.kubernetes.TestCluster.eventually;
import static dev.cordon.sandbox.kubernetes.TestCluster.pods;
import static org.assertj.core.api.Assertions.assertThat;

import dev.cordon.sandbox.SandboxSession;
import dev.cordon.sandbox.SandboxSpec;
import dev.cordon.sandbox.core.Sandboxes;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.ExtendWith;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.api.parallel.Execution;
import org.junit.jupiter.api.parallel.ExecutionMode;

@Tag("cluster")
@ExtendWith(TestCluster.class)
@Execution(ExecutionMode.CONCURRENT)
class KilledJvmTest {
  private static final String NAMESPACE = "killed";
  private static final String SLEEP = "601.5";

  @Test
  void noPodKeepsRunningAndSweepsDeleteThemButNotALiveOne(@TempDir Path folder) throws Exception {
    Kubernetes backend = TestCluster.backendIn(NAMESPACE).build();
    SandboxSpec spec = SandboxSpec.builder().agent("bystander").build();
    try (Sandboxes sandboxes = Sandboxes.builder(backend).build();
        SandboxSession bystander = sandboxes.open(spec)) {
      Path log = folder.resolve("log");
      Process victim = startVictim(log);
      try {
        eventually()
            .failFast(() -> assertThat(victim.isAlive()).as(Files.readString(log)).isTrue())
            .until(() -> workloadRuns() && named("Pending").size() == 1);
        assertThat(backend.sweep()).isEmpty();
        assertThat(pods(NAMESPACE)).hasSize(3);
      } finally {
        victim.destroyForcibly().waitFor();
      }

      eventually().until(() -> named("Succeeded").size() == 1);
      assertThat(workloadRuns()).isFalse();
      List<String> finished = named("Succeeded");
      assertThat(backend.sweep()).isEqualTo(finished);
      eventually().until(() -> pods(NAMESPACE).size() == 2);

      // The other pod now starts, with no JVM to send it a supervisor.
      admin()
          .nodes()
          .withName("127.0.0.1")
          .patch("{\"metadata\": {\"labels\": {\"example.com/orphans\": \"yes\"}}}");
      eventually().until(() -> named("Failed").size() == 1);
      assertThat(admin().pods().inNamespace(NAMESPACE).withName(named("Failed").get(0)).getLog())
          .contains("No supervisor came.");
      try (Sandboxes restarted = Sandboxes.builder(backend).build()) {
        restarted.open(spec).close();
        eventually().until(() -> pods(NAMESPACE).size() == 1);
      }

      assertThat(named("Running")).containsExactly("cordon-" + bystander.id());
      assertThat(bystander.exec("echo alive").stdout()).isEqualTo("alive\n");
    }
  }

  private static Process startVictim(Path log) throws IOException {
    return new ProcessBuilder(
            Path.of(System.getProperty("java.home"), "bin", "java").toString(),
            "-XX:TieredStopAtLevel=1",
            "-XX:+UseSerialGC",
            "-cp",
            System.getProperty("java.class.path"),
            Victim.class.getName(),
            NAMESPACE,
            SLEEP)
        .redirectErrorStream(true)
        .redirectOutput(log.toFile())
        .start();
  }

  /** Looks for itself, since the node's processes are in this PID namespace. */
  private static boolean workloadRuns() {
    return ProcessHandle.allProcesses()
        .anyMatch(process -> process.info().commandLine().orElse("").endsWith("sleep " + SLEEP));
  }

  private static List<String> named(String phase) {
    return pods(NAMESPACE).stream()
        .filter(pod -> pod.getStatus().getPhase().equals(phase))
        .map(pod -> pod.getMetadata().getName())
        .toList();
  }
}
