package dev.cordon.sandbox.core;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.cordon.sandbox.Ceiling;
import dev.cordon.sandbox.Limits;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class FunctionFileTest {
  @TempDir Path folder;

  private Path file(String text) throws IOException {
    return Files.writeString(folder.resolve("file.yaml"), text);
  }

  @Test
  void aCeilingNamesFunctionsAndCapsTheirCalls() throws IOException {
    Path file =
        file(
            "functions: [find_order, refund]\n"
                + "limits: {functionRate: 5, functionConcurrency: 6, functionPayload: 7KiB}");
    Limits limits =
        Limits.builder().functionRate(5).functionConcurrency(6).functionPayload(7 << 10).build();

    assertThat(PolicyFile.readCeiling(file))
        .isEqualTo(
            Ceiling.builder().function("find_order").function("refund").limits(limits).build());
  }

  @Test
  void aCeilingTakesNoWildcard() throws IOException {
    Path file = file("version: 1\nfunctions: ['find_*']");

    assertThatThrownBy(() -> PolicyFile.readCeiling(file))
        .hasMessageContainingAll("line 2", "not a function's name");
  }
}
