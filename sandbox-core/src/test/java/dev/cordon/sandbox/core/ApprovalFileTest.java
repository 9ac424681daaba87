package dev.cordon.sandbox.core;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.cordon.sandbox.Approval;
import dev.cordon.sandbox.SandboxSpec;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class ApprovalFileTest {
  @TempDir Path folder;

  private Path file(String text) throws IOException {
    return Files.writeString(folder.resolve("file.yaml"), text);
  }

  @Test
  void aPolicySaysWhatIsAskedAndACeilingPermitsAsking() throws IOException {
    SandboxSpec spec =
        PolicyFile.read(file("askAbout: GET a.test\naskTimeout: 2m\naskLimit: 5"))
            .agent("a")
            .approver(request -> Approval.deny())
            .build();
    assertThat(spec.askTimeout()).hasMinutes(2);
    assertThat(spec.askLimit()).isEqualTo(5);
    assertThat(PolicyFile.readCeiling(file("approver: true\nallow: a.test")).admit(spec).askAbout())
        .containsExactly("GET a.test");
    assertThatThrownBy(() -> PolicyFile.readCeiling(file("allow: a.test")).admit(spec))
        .hasMessageContaining("approver: true");
  }

  @ParameterizedTest
  @CsvSource({
    "askAbout:, remove it for any host",
    "askAbout: [], remove it for any host",
    "askTimeout: 45, a number and a unit",
    "askLimit: 0, from 1 to"
  })
  void aBadValueIsRefusedWithItsCure(String line, String cure) {
    assertThatThrownBy(() -> PolicyFile.read(file(line))).hasMessageContainingAll("line 1", cure);
  }
}
