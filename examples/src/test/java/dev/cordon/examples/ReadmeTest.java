package dev.cordon.examples;

import static org.assertj.core.api.Assertions.assertThat;

import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.regex.Pattern;
import org.junit.jupiter.api.Test;

class ReadmeTest {
  private static List<String> blocks(String language) throws Exception {
    return Pattern.compile("(?s)```" + language + "\n(.*?)```")
        .matcher(Files.readString(Path.of("../README.md")))
        .results()
        .map(block -> block.group(1))
        .toList();
  }

  @Test
  void itsExampleIsTheOneThatIsCompiled() throws Exception {
    assertThat(blocks("java")).hasSize(1);
    assertThat(Files.readString(Path.of("src/main/java/dev/cordon/examples/QuickStart.java")))
        .containsIgnoringWhitespaces(blocks("java").get(0));
  }

  @Test
  void itsDependencyIsTheOneThatTheConsumerProjectBuildsWith() throws Exception {
    assertThat(blocks("xml")).hasSize(1);
    assertThat(Files.readString(Path.of("consumer/pom.xml")))
        .containsIgnoringWhitespaces(blocks("xml").get(0));
  }
}
