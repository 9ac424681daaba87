package dev.cordon.examples.langchain4j;

import static org.assertj.core.api.Assertions.assertThat;

import dev.cordon.examples.scripted.ScriptedModel;
import dev.cordon.sandbox.conformance.internal.Availability;
import dev.cordon.sandbox.core.Sandboxes;
import dev.cordon.sandbox.gvisor.Gvisor;
import java.nio.file.Files;
import java.nio.file.Path;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

@Tag("gvisor")
class BugFixerTest {
  @Test
  void findsTheBugRunsTheTestsAndAServerAndReturnsADiffThatGitApplies(@TempDir Path folder)
      throws Exception {
    Availability.require(Sandboxes.builder(Gvisor.local()).build());
    Path shop = BugFixer.shop(folder);
    String diff;
    try (ScriptedModel model = BugFixer.script()) {
      diff = BugFixer.fix(Analyst.model(model.url(), "scripted", "unused"), shop, BugFixer.TASK);
      assertThat(model.requests()).hasSize(13).last().asString().contains("Ran 3 tests");
    }

    assertThat(diff.lines().filter(line -> line.startsWith("+++")))
        .containsExactly("+++ b/prices.py", "+++ b/test_prices.py");
    assertThat(shop.resolve("prices.py")).content().contains("count > BULK");
    Files.writeString(shop.resolve("fix.patch"), diff);
    BugFixer.git(shop, "apply", "--index", "fix.patch");
    assertThat(shop.resolve("prices.py")).content().contains("count >= BULK");
    assertThat(shop.resolve("test_prices.py")).content().contains("test_eleven");
  }
}
