package dev.cordon.sandbox.internal;

import static org.assertj.core.api.Assertions.assertThat;

import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class FencesTest {
  @ParameterizedTest
  @ValueSource(
      strings = {
        "```\nx = 1\n```",
        "```python\nx = 1\n```\n",
        "\n  ``` py \nx = 1\n```",
        "~~~python\nx = 1\n~~~",
        "```{python}\r\nx = 1\n```\r\n",
        "````python\nx = 1\n````",
        "```python\nx = 1\n`````",
        "```python\nx = 1\n```\nThis sets x.",
        "```python\nx = 1\n"
      })
  void takesOffTheFencesThatModelsWrite(String fenced) {
    assertThat(Fences.strip(fenced)).isEqualTo("x = 1\n");
  }

  @ParameterizedTest
  @ValueSource(strings = {"```x = 1```", " ```python x = 1``` \n", "```python\nx = 1```"})
  void takesOffAFenceOnTheCodesOwnLine(String fenced) {
    assertThat(Fences.strip(fenced)).isEqualTo("x = 1");
  }

  @ParameterizedTest
  @ValueSource(strings = {"", "  x = 1\n", "`date`", "``\nx\n``", "s = '''\n```\nx\n```\n'''"})
  void leavesCodeThatDoesNotStartWithAFence(String code) {
    assertThat(Fences.strip(code)).isEqualTo(code);
  }

  @Test
  void keepsFencesInsideTheCode() {
    String code = "s = '''\n```sh\nls\n```\n'''\n";
    assertThat(Fences.strip("```python\n" + code + "```")).isEqualTo(code);
    assertThat(Fences.strip("```python\nprint('```')\n")).isEqualTo("print('```')\n");
  }

  @Test
  void anEmptyFenceIsEmptyCode() {
    assertThat(Fences.strip("```python\n```")).isEmpty();
    assertThat(Fences.strip("```\n````")).isEmpty();
  }

  @Test
  void veryLongInputDoesNotOverflowTheStack() {
    String unclosed = " ".repeat(1 << 20) + "```" + "a ".repeat(1 << 19);
    assertThat(Fences.strip(unclosed)).isSameAs(unclosed);
  }
}
