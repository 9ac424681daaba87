package dev.cordon.sandbox;

import static dev.cordon.sandbox.Refusals.assertInvalid;
import static org.assertj.core.api.Assertions.assertThat;

import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Test;

class SelectorTest {
  private static final Identity FULL = new Identity("a", "t", "u", Map.of("agent", "l"));
  private static final Identity BARE = new Identity("b", null, null, Map.of());

  @Test
  void allPicksEverySession() {
    assertThat(List.of(FULL, BARE)).allMatch(Selector.all()::matches);
  }

  @Test
  void aSelectorPicksOnlySessionsThatHaveItsValue() {
    assertThat(
            List.of(
                Selector.agent("a"),
                Selector.tenant("t"),
                Selector.user("u"),
                Selector.label("agent", "l")))
        .allMatch(selector -> selector.matches(FULL) && !selector.matches(BARE));
  }

  @Test
  void aLabelNeverStandsForTheFieldOfItsName() {
    assertThat(Selector.agent("l").matches(FULL)).isFalse();
    assertThat(Selector.label("agent", "a")).isNotEqualTo(Selector.agent("a"));
  }

  @Test
  void andNeedsBoth() {
    assertThat(Selector.agent("a").and(Selector.tenant("t")).matches(FULL)).isTrue();
    assertThat(Selector.agent("a").and(Selector.agent("b")).matches(FULL)).isFalse();
  }

  @Test
  void orderMakesNoDifference() {
    Selector one = Selector.tenant("t").and(Selector.agent("a"));
    Selector other = Selector.agent("a").and(Selector.all()).and(Selector.tenant("t"));

    assertThat(one).isEqualTo(other).hasSameHashCodeAs(other).hasToString("agent=a and tenant=t");
  }

  @Test
  void aBlankValueIsRefused() {
    assertInvalid(() -> Selector.tenant(" ")).contains("tenant cannot be empty");
  }
}
