package dev.cordon.sandbox.core;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.cordon.sandbox.Capabilities;
import dev.cordon.sandbox.Ceiling;
import dev.cordon.sandbox.Mount;
import dev.cordon.sandbox.SandboxSpec;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** The keys that say where a sandbox runs, and on what. */
class PolicyFileMachineTest {
  @TempDir Path folder;

  private Path file(String text) throws IOException {
    return Files.writeString(folder.resolve("file.yaml"), text);
  }

  @Test
  void everyKeyMeansWhatItsBuilderTwinDoes() throws IOException {
    Path policy =
        file(
            """
            image: oci:images/python:v1
            mounts:
              - {source: data, target: /data}
              - {source: /srv/repo, target: repo, writable: true}
            require: [workload-audit, MOUNTS]
            isolation: user-space-kernel
            region: eu
            """);
    assertThat(PolicyFile.read(policy).agent("a").build())
        .usingRecursiveComparison()
        .withEqualsForType(Mount::equals, Mount.class)
        .isEqualTo(
            SandboxSpec.builder()
                .agent("a")
                .image("oci:" + folder + "/images/python:v1")
                .mount(Mount.readOnly(folder.resolve("data"), "/data"))
                .mount(Mount.writable(Path.of("/srv/repo"), "/workspace/repo"))
                .require(Capabilities.Feature.WORKLOAD_AUDIT, Capabilities.Feature.MOUNTS)
                .isolation(Capabilities.Isolation.USER_SPACE_KERNEL)
                .region("eu")
                .build());
  }

  @Test
  void aCeilingPermitsWhatItNames() throws IOException {
    Ceiling ceiling =
        PolicyFile.readCeiling(
            file(
                "images: [example.com/a:1]\n"
                    + "mounts: [{source: r}, {source: w, writable: yes}]\n"
                    + "region: eu"));
    SandboxSpec.Builder spec =
        SandboxSpec.builder()
            .agent("a")
            .image("example.com/a:1")
            .mount(Mount.readOnly(folder.resolve("r"), "r"))
            .mount(Mount.writable(folder.resolve("w"), "w"));
    assertThat(ceiling.admit(spec.build()).mounts()).hasSize(2);
    spec.image("example.com/a:2").mount(Mount.writable(folder.resolve("r"), "x"));
    assertThatThrownBy(() -> ceiling.admit(spec.build()))
        .hasMessageContainingAll("a:2", "writing to");
    Capabilities local =
        Capabilities.builder(
                "b", Capabilities.Isolation.SHARED_KERNEL, Capabilities.Enforcement.WATCHDOG)
            .build();
    assertThatThrownBy(() -> ceiling.admit(local)).hasMessageContaining("region eu");
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      textBlock =
          """
          image: [a, b]                                 | single value
          mounts: [data:/data]                          | keys and values
          mounts: {source: a}                           | Add the key "target"
          mounts: {target: a}                           | Add the key "source"
          mounts: {source: ~/a, target: a}              | not expanded
          mounts: {source: a, target: /}                | such as /data
          mounts: {source: a, target: a, writeable: on} | Did you mean "writable"?
          require: [gpu]                                | must be workload-audit,
          isolation: strong                             | user-space-kernel or virtual-machine
          """)
  void mistakesAreRefusedWithTheirLine(String line, String cure) throws IOException {
    Path policy = file("version: 1\n" + line);
    assertThatThrownBy(() -> PolicyFile.read(policy)).hasMessageContainingAll("line 2", cure);
  }
}
