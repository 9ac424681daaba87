package dev.cordon.sandbox.cli;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.cordon.sandbox.Approval;
import dev.cordon.sandbox.SandboxSpec;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import picocli.CommandLine;

class LearnOptionsTest {
  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      textBlock =
          """
          # Ceiling             | Public | Asks  | Let through unasked
                                | true   | false | <public>, http://<public>
                                | false  | true  | ''
          a.test, GET <public>  | false  | false | a.test
          a.test, GET <public>  | true   | false | a.test, GET <public>
          a.test, GET <public>  | false  | true  | ''
          a.test, GET <public>  | true   | true  | GET <public>
          """)
  void everyPublicHostTakesItsOwnFlag(
      String ceiling, boolean everyHost, boolean asks, String opened, @TempDir Path folder)
      throws IOException {
    PolicyOptions policy = new PolicyOptions();
    if (ceiling != null) {
      Path file = Files.writeString(folder.resolve("ceiling.yaml"), "allow: [" + ceiling + "]");
      CommandLine.populateCommand(policy, "--ceiling=" + file);
    }
    SandboxSpec.Builder spec = SandboxSpec.builder().agent("a");
    if (asks) {
      spec.approver(request -> Approval.deny());
    }
    LearnOptions learning =
        CommandLine.populateCommand(
            new LearnOptions(), "--learn=" + folder.resolve("p"), "--learn-public=" + everyHost);
    assertThat(String.join(", ", learning.prepare(spec.build(), policy, List.of()).allowlist()))
        .isEqualTo(opened);
  }

  @Test
  void withNothingToLetThroughItSaysWhatToAdd(@TempDir Path folder) {
    LearnOptions learning =
        CommandLine.populateCommand(new LearnOptions(), "--learn=" + folder.resolve("p"));
    SandboxSpec spec = SandboxSpec.builder().agent("a").build();
    assertThatThrownBy(() -> learning.prepare(spec, new PolicyOptions(), List.of()))
        .hasMessageContainingAll("--ceiling FILE", "--ask", "--learn-public");
    assertThat(folder).isEmptyDirectory();
  }
}
