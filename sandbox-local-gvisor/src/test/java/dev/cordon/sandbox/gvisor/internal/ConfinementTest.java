package dev.cordon.sandbox.gvisor.internal;

import static org.assertj.core.api.Assertions.assertThat;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class ConfinementTest {
  @Test
  void seccompAndAppArmorAreNamedOnlyWhenTheyAreOn(@TempDir Path process) throws IOException {
    Path status = Files.writeString(process.resolve("status"), "Name:\tjava\nSeccomp:\t0\n");
    Path profile =
        Files.writeString(
            Files.createDirectory(process.resolve("attr")).resolve("current"), "unconfined\n");
    assertThat(Confinement.obstacles(process)).isEmpty();
    Files.writeString(status, "Name:\tjava\nSeccomp:\t2\n");
    Files.writeString(profile, "docker-default (enforce)\n");
    assertThat(Confinement.obstacles(process))
        .hasSize(2)
        .asString()
        .contains("seccomp=unconfined", "apparmor=unconfined");
  }
}
