package dev.cordon.sandbox.microvm.internal;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import java.io.IOException;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** What the jail does when it cannot leave the JVM's session keyring. */
@Tag("microvm")
class KeyringTest {
  // 1 is EPERM, 38 is ENOSYS and 122 is EDQUOT.
  @ParameterizedTest
  @CsvSource({
    "38, 38, It goes on.",
    "1, 1, It goes on.",
    "1, 0, Cannot join a new session keyring",
    "38, 0, Cannot join a new session keyring",
    "1, 122, Cannot join a new session keyring",
    "122, 122, Cannot join a new session keyring"
  })
  void itGoesOnOnlyIfThereIsNoKeyctlAtAll(String ofAJoin, String ofTheRest, String outcome)
      throws IOException {
    ProcessBuilder python =
        new ProcessBuilder(
            "python3", "-B", "src/test/python/refused_keyctl.py", ofAJoin, ofTheRest);
    python.environment().put("PYTHONPATH", "src/main/python/microvm");

    assertThat(python.redirectErrorStream(true).start().getInputStream().readAllBytes())
        .asString(UTF_8)
        .startsWith(outcome);
  }
}
