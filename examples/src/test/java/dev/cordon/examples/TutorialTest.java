package dev.cordon.examples;

import static org.assertj.core.api.Assertions.assertThat;

import dev.cordon.sandbox.conformance.internal.Availability;
import dev.cordon.sandbox.core.Sandboxes;
import dev.cordon.sandbox.gvisor.Gvisor;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.api.parallel.Isolated;

@Tag("gvisor")
@Isolated("It takes over System.out")
class TutorialTest {
  @Test
  void printsWhatThePageShows(@TempDir Path folder) throws IOException {
    Availability.require(Sandboxes.builder(Gvisor.local()).build());
    String printed = Printed.by(() -> Tutorial.main(new String[] {folder.toString()}));

    String shown =
        Pattern.compile("(?s)```text\n(.*?)```")
            .matcher(Files.readString(Path.of("../docs/tutorial.md")))
            .results()
            .map(block -> block.group(1))
            .collect(Collectors.joining());
    assertThat(steady(printed)).isEqualTo(steady(shown));
    assertThat(Files.readString(folder.resolve("audit.jsonl")))
        .contains("CREDENTIAL_USED", "API_TOKEN")
        .doesNotContain(Tutorial.SECRET);
  }

  /** Takes out the port and the stand-in, which differ in each run. */
  private static String steady(String output) {
    return output.replaceAll(":\\d+", ":PORT").replaceAll("cordon_\\S+", "cordon_");
  }
}
