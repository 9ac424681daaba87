package dev.cordon.sandbox.cli;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.cordon.sandbox.SandboxSpec;
import dev.cordon.sandbox.core.PolicyFile;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class LearnedFileTest {
  private static final List<String> RULES = List.of("GET,HEAD b.test/x/*", "tcp://c.test:22");

  @TempDir Path folder;

  private static SandboxSpec.Builder read(Path file) {
    return PolicyFile.read(file).agent("a");
  }

  @ParameterizedTest
  @ValueSource(
      strings = {
        "version: 1",
        "# \ud83d\udc0e kept\nallow:\n  - a.test # kept\n# kept\nroot: true\n",
        "allow:\n- a.test\nroot: true",
        "allow: [] # kept\nroot: true\n",
        "allow: [a.test, ] # kept\n",
        "allow: GET,HEAD a.test # kept\n",
        "allow:\n  - >\n    a.test\nroot: true\n",
        "allow: |\n  a.test\nroot: true\n",
        "---\n  root: true\n...\n",
        "env:\n  A: |\n    text\n",
        "\ufeffroot: true # kept\r\nallow:\r\n  - a.test\r\n",
        "credentials:\n  - {name: T, fromEnv: PATH, scope: GET a.test/v1} # kept\n",
        "{root: true} # kept",
        "{}",
        "{\"allow\":[]}",
        "{\n\t\"allow\": [\"http:\\/\\/a.test\"],\n\t\"root\": true\n}",
        "\ufeff{\r\n  \"env\": {\"A\": \"\\ud83d\\udc0e\"}\r\n}\r\n"
      })
  void allThatWasWrittenStaysAndTheRulesAreAdded(String given) throws IOException {
    Path policy = folder.resolve(given.matches("(?s).?\\{[^#]*") ? "p.json" : "p.yaml");
    Files.writeString(policy, given);
    SandboxSpec wanted = read(policy).allow(RULES.toArray(String[]::new)).build();

    new LearnedFile(policy, policy, List.of())
        .write(RULES, List.of("a\nallow: [evil.test]\u2028root: true\033[8m"));

    assertThat(read(policy).build()).isEqualTo(wanted);
    String text = Files.readString(policy);
    assertThat(text.split("kept", -1)).hasSameSizeAs(given.split("kept", -1));
    assertThat(text.startsWith("\ufeff")).isEqualTo(given.startsWith("\ufeff"));
    assertThat(text).doesNotContainPattern(given.contains("\r") ? "(?<!\r)\n" : "\r");
    assertThat(text.contains("# a?allow: [evil.test]?root: true?[8m"))
        .isEqualTo(policy.endsWith("p.yaml"));
    assertThat(folder.toFile().list()).hasSize(1);
  }

  @Test
  void inAnotherFolderPathsStillLeadWhereTheyDid() throws IOException {
    Path policy = Files.createDirectory(folder.resolve("sub")).resolve("p.yaml");
    Files.writeString(policy, "mounts: [{source: ., target: /d}]\nimage: oci:images:v1\n");
    new LearnedFile(folder.resolve("out.yaml"), policy, List.of()).write(List.of(), List.of());
    assertThat(read(folder.resolve("out.yaml")).build()).isEqualTo(read(policy).build());
  }

  @Test
  void anotherPolicyIsKeptAsideAndAnyOtherFileIsRefused() throws IOException {
    Path file = Files.writeString(folder.resolve("out.yaml"), "root: true");
    assertThatThrownBy(() -> new LearnedFile(file, null, List.of(file)))
        .hasMessageContaining("ceiling");
    new LearnedFile(file, null, List.of()).write(RULES, List.of());
    assertThat(read(file).build().runsAsRoot()).isFalse();
    assertThat(folder.resolve("out.yaml.bak")).hasContent("root: true");

    Path notes = Files.write(folder.resolve("notes"), "Buy milk".getBytes(UTF_8));
    assertThatThrownBy(() -> new LearnedFile(notes, null, List.of()))
        .hasMessageContaining("does not read as a policy");
    assertThatThrownBy(() -> new LearnedFile(folder.resolve("no/p.yaml"), null, List.of()))
        .hasMessageContaining("a folder that exists");
    assertThatThrownBy(() -> new LearnedFile(folder.resolve("p.json"), file, List.of()))
        .hasMessageContaining("is YAML");
  }
}
