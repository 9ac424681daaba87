package dev.cordon.sandbox.gvisor.internal;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.condition.EnabledOnOs;
import org.junit.jupiter.api.condition.OS;

/** The warden's brake.py, which must not disturb gVisor's own use of SIGSTOP. */
@EnabledOnOs(OS.LINUX)
class BrakeTest {
  @Test
  void theKernelStopsFirstAndGoesOnLastAndItsOwnStopsAreLeftAlone() throws Exception {
    ProcessBuilder builder = new ProcessBuilder("python3", "-B", "src/test/python/brake_check.py");
    builder
        .environment()
        .put("PYTHONPATH", "src/main/python/warden:../sandbox-core/src/main/python/shared");
    Process check = builder.redirectErrorStream(true).start();
    // A process that is slow to stop is told again.
    List<String> lines =
        new String(check.getInputStream().readAllBytes(), UTF_8).lines().distinct().toList();

    assertThat(lines)
        .startsWith("SIGSTOP kernel")
        .endsWith("SIGCONT kernel", "released: stopped")
        .containsOnly(
            "SIGSTOP kernel",
            "SIGSTOP sleeping",
            "SIGSTOP spinning",
            "braked: kernel sleeping spinning stopped",
            "SIGCONT spinning",
            "SIGCONT sleeping",
            "SIGCONT kernel",
            "released: stopped");
    assertThat(check.waitFor()).isZero();
  }
}
