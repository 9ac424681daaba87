package dev.cordon.sandbox;

import static dev.cordon.sandbox.Refusals.assertInvalid;
import static java.time.Duration.ofSeconds;
import static org.assertj.core.api.Assertions.assertThat;

import java.time.Duration;
import java.util.function.Consumer;
import org.junit.jupiter.api.Test;

class SnippetTest {
  @Test
  void theDefaultsArePythonInTheDefaultContextWithNoTimeoutOrListener() {
    Snippet snippet = Snippet.python("1 + 1").build();
    assertThat(snippet.language()).isEqualTo(Snippet.Language.PYTHON);
    assertThat(snippet.context()).isEqualTo(Snippet.DEFAULT_CONTEXT);
    assertThat(snippet.timeout()).isEmpty();
    assertThat(snippet.onStdout()).isEmpty();
    assertThat(snippet.onStderr()).isEmpty();
  }

  @Test
  void keepsWhatItWasBuiltWithWhateverTheBuilderDoesLater() {
    Consumer<String> out = text -> {};
    Consumer<String> err = text -> {};
    Snippet.Builder builder =
        Snippet.of(Snippet.Language.BASH, "```sh\nls\n```")
            .context("a")
            .timeout(ofSeconds(2))
            .onStdout(out)
            .onStderr(err);
    Snippet snippet = builder.build();
    builder.context("b").timeout(ofSeconds(9));
    assertThat(snippet.code()).isEqualTo("ls\n");
    assertThat(snippet.context()).isEqualTo("a");
    assertThat(snippet.timeout()).contains(ofSeconds(2));
    assertThat(snippet.onStdout()).containsSame(out);
    assertThat(snippet.onStderr()).containsSame(err);
  }

  @Test
  void aBadValueIsRefusedByTheCallThatGivesIt() {
    assertInvalid(() -> Snippet.python("1").context(" ")).contains("context");
    assertInvalid(() -> Snippet.python("1").context("a\nb")).contains("one line");
    assertInvalid(() -> Snippet.python("1").timeout(Duration.ZERO)).contains("timeout");
    assertInvalid(() -> Snippet.python("x".repeat((4 << 20) + 1))).contains("as a file");
    assertThat(Snippet.python("x".repeat(4 << 20)).build().code()).hasSize(4 << 20);
  }

  @Test
  void printsAsOneShortLine() {
    assertThat(Snippet.python("a\n".repeat(1000)).build().toString())
        .startsWith("PYTHON \"a\\na")
        .hasLineCount(1)
        .hasSizeLessThan(500);
  }
}
