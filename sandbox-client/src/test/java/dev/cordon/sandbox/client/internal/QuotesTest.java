package dev.cordon.sandbox.client.internal;

import static org.assertj.core.api.Assertions.assertThat;

import dev.cordon.sandbox.internal.Text;
import org.junit.jupiter.api.Test;

class QuotesTest {
  @Test
  void everyCharacterIsQuotedAsTheEngineQuotesIt() {
    for (int first = 0; first <= Character.MAX_CODE_POINT; first += 100) {
      StringBuilder text = new StringBuilder();
      for (int point = first; point < first + 100 && point <= Character.MAX_CODE_POINT; point++) {
        text.appendCodePoint(point);
      }
      assertThat(Quotes.of(text.toString())).isEqualTo(Text.quote(text.toString()));
    }
  }

  @Test
  void longTextIsCutShort() {
    assertThat(Quotes.of("x".repeat(301))).isEqualTo('"' + "x".repeat(300) + "...\"");
  }
}
