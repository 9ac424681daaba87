package dev.cordon.sandbox.core;

import static org.assertj.core.api.Assertions.assertThat;

import dev.cordon.sandbox.SandboxException;
import dev.cordon.sandbox.SandboxSpec;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import net.jqwik.api.Arbitraries;
import net.jqwik.api.Arbitrary;
import net.jqwik.api.ForAll;
import net.jqwik.api.Property;
import net.jqwik.api.Provide;
import net.jqwik.api.RandomDistribution;
import net.jqwik.api.constraints.IntRange;

class PolicyFilePropertiesTest {
  private static final Path SAMPLES = Path.of("src/test/resources/policy").toAbsolutePath();

  @Property(seed = "1", tries = 2000)
  void aDamagedFileBuildsOrIsRefusedWithALine(
      @ForAll boolean json,
      @ForAll("positions") int position,
      @ForAll @IntRange(max = 6) int removed,
      @ForAll("noise") String inserted)
      throws IOException {
    String name = json ? "policy.json" : "policy.yaml";
    StringBuilder text =
        new StringBuilder(
            Files.readString(SAMPLES.resolve(name)).replaceAll("(?m)^.*ca\\.pem.*\\n", ""));
    int at = position % text.length();
    Path file = Files.createTempFile("damaged", name);
    SandboxSpec.Builder builder;
    try {
      builder = PolicyFile.read(Files.writeString(file, text.replace(at, at + removed, inserted)));
    } catch (SandboxException refusal) {
      assertThat(refusal.getMessage()).matches(".*, line [1-9][0-9]?: .*");
      return;
    } finally {
      Files.delete(file);
    }
    assertThat(builder.agent("analyst").build().credentials()).hasSizeLessThanOrEqualTo(3);
  }

  @Provide
  Arbitrary<Integer> positions() {
    return Arbitraries.integers().between(0, 10_000).withDistribution(RandomDistribution.uniform());
  }

  @Provide
  Arbitrary<String> noise() {
    return Arbitraries.strings().withChars("[]{}:,-*&!|>?#%\"'\\ \t\n\0~0a").ofMaxLength(3);
  }
}
