package dev.cordon.sandbox.cli;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.cordon.sandbox.SandboxException;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import picocli.CommandLine;

class BackendOptionTest {
  @ParameterizedTest
  @CsvSource({
    "--isolation=virtual-machine, --isolation needs --backend kubernetes",
    "--backend=docker --isolation=virtual-machine, --isolation needs --backend kubernetes",
    "--backend=microvm --emulate --isolation=virtual-machine, know their own isolation",
    "--backend=e2b --isolation=webassembly, There is no isolation",
    "--backend=daytona --runtime-class=kata, --runtime-class needs --backend kubernetes",
    "--backend=kubernetes --isolation=virtual-machine, Give both",
    "--backend=kubernetes --runtime-class=kata, Give both"
  })
  void anOptionThatTheBackendDoesNotTakeIsRefusedByName(String options, String refusal) {
    BackendOption parsed = CommandLine.populateCommand(new BackendOption(), options.split(" "));
    assertThatThrownBy(parsed::backend)
        .isInstanceOf(SandboxException.class)
        .hasMessageContaining(refusal);
  }

  @Test
  void theHelpNamesEveryBackend() {
    assertThat(new CommandLine(new BackendOption()).getUsageMessage().replaceAll("\\s+", " "))
        .contains("gvisor, docker, wasm, microvm, kubernetes, e2b, daytona.");
  }
}
