package dev.cordon.sandbox.gvisor;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import dev.cordon.sandbox.gvisor.internal.Doctor;
import dev.cordon.sandbox.gvisor.internal.Options;
import java.io.IOException;
import java.nio.file.Path;
import java.time.LocalDate;
import org.junit.jupiter.api.Assumptions;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.ExtendWith;

/** Runs the doctor under the confinements that container runtimes apply, made with util-linux. */
@ExtendWith(NeedsGvisor.class)
class ContainerTest {
  // What Docker leaves to root.
  private static final String FEW_CAPABILITIES =
      "setpriv"
          + " --bounding-set=-all,+chown,+dac_override,+fowner,+fsetid,+kill,+setgid,+setuid,+setpcap,"
          + "+net_bind_service,+net_raw,+sys_chroot,+mknod,+audit_write,+setfcap";

  private static String doctorAfter(String confinement) throws IOException {
    Assumptions.assumeTrue(ChildJvm.IS_ROOT, "Only root can confine a process as a runtime does");
    try (Site site = new Site()) {
      ProcessBuilder builder =
          new ProcessBuilder(
              "unshare",
              "--mount",
              "sh",
              "-ec",
              confinement + " \"$@\"",
              "sh",
              Path.of(System.getProperty("java.home"), "bin", "java").toString(),
              "-XX:TieredStopAtLevel=1",
              "-cp",
              System.getProperty("java.class.path"),
              ContainerTest.class.getName());
      builder.environment().put("CORDON_STATE", site.folder.toString());
      return new String(
          builder.redirectErrorStream(true).start().getInputStream().readAllBytes(), UTF_8);
    }
  }

  public static void main(String[] args) {
    Doctor.examine(Options.DEFAULTS, LocalDate.of(2024, 8, 1))
        .forEach(
            finding ->
                System.out.println(
                    finding.verdict() + " " + finding.subject() + ": " + finding.detail()));
  }

  @Test
  void rootNeedsNoMoreThanTheDefaultCapabilities() throws IOException {
    assertThat(doctorAfter("exec " + FEW_CAPABILITIES))
        .contains("OK trial sandbox")
        .doesNotContain("FAIL");
  }

  @Test
  void aMaskedProcIsFoundAndItsCureNamed() throws IOException {
    assertThat(doctorAfter("mount --bind /dev/null /proc/cmdline; exec " + FEW_CAPABILITIES))
        .contains("FAIL user namespaces", "systempaths=unconfined", "SKIP trial sandbox");
  }
}
