package dev.cordon.sandbox.gvisor.internal;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.cordon.sandbox.SandboxException;
import dev.cordon.sandbox.SandboxSpec;
import dev.cordon.sandbox.core.Sandboxes;
import dev.cordon.sandbox.gvisor.Gvisor;
import dev.cordon.sandbox.gvisor.internal.Doctor.Finding;
import dev.cordon.sandbox.gvisor.internal.Doctor.Verdict;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.LocalDate;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.condition.EnabledOnOs;
import org.junit.jupiter.api.condition.OS;
import org.junit.jupiter.api.io.TempDir;

@EnabledOnOs(OS.LINUX)
class DoctorTest {
  @TempDir Path folder;

  private Path runscSaying(String version) throws IOException {
    Path program =
        Files.writeString(
            folder.resolve("runsc"), "#!/bin/sh\necho runsc version " + version + "\n");
    assertThat(program.toFile().setExecutable(true)).isTrue();
    return program;
  }

  private Finding finding(String subject, Path runsc, LocalDate today) {
    return Doctor.examine(new Options(runsc, folder.resolve("s")), today).stream()
        .filter(finding -> finding.subject().equals(subject))
        .findFirst()
        .orElseThrow();
  }

  @Test
  void aRunscThatIsTooOldOrUndatedIsRefusedWithTheSameAdviceAsOpeningGives() throws IOException {
    for (String version :
        new String[] {"0.0~20221219.0", "release-20240728.0", "VERSION_MISSING"}) {
      Path runsc = runscSaying(version);
      Finding finding = finding("runsc", runsc, LocalDate.of(2026, 1, 1));
      assertThat(finding.verdict()).isEqualTo(Verdict.FAIL);
      assertThat(finding.detail()).contains("Install runsc 20240729 or newer");
      try (Sandboxes sandboxes = Sandboxes.builder(Gvisor.builder().runsc(runsc).build()).build()) {
        assertThatThrownBy(() -> sandboxes.open(SandboxSpec.builder().agent("test").build()))
            .hasFieldOrPropertyWithValue("code", SandboxException.Code.BACKEND_UNAVAILABLE)
            .hasMessage(finding.detail());
      }
    }
  }

  @Test
  void aRunscOfSixMonthsIsAWarning() throws IOException {
    Path runsc = runscSaying("release-20260112.0");
    assertThat(finding("runsc", runsc, LocalDate.of(2026, 7, 11)).verdict()).isEqualTo(Verdict.OK);
    Finding old = finding("runsc", runsc, LocalDate.of(2026, 7, 12));
    assertThat(old.verdict()).isEqualTo(Verdict.WARN);
    assertThat(old.detail()).contains("6 months old", "Upgrade");
  }

  @Test
  void theTrialDoesNotPassOnARunscThatOnlyNamesItsVersion() throws IOException {
    assertThat(
            finding("trial sandbox", runscSaying("release-20260112.0"), LocalDate.of(2026, 2, 1))
                .verdict())
        .isIn(Verdict.FAIL, Verdict.SKIP);
  }
}
