package dev.cordon.sandbox.core.internal.lifecycle;

import static org.assertj.core.api.Assertions.assertThat;

import dev.cordon.sandbox.Selector;
import java.time.Duration;
import org.junit.jupiter.api.Test;

class LedgerTest {
  private final Ledger ledger =
      new Ledger(new Allowance(Selector.all(), 1000, Duration.ofSeconds(10)));

  @Test
  void timeIsSummedOverSessionsAndSlidesOutOfTheWindow() {
    ledger.opened("a", 0);
    ledger.opened("b", 200);
    ledger.ended("a", 600);
    assertThat(ledger.isUsedUp(600)).isTrue();
    ledger.ended("b", 600);
    assertThat(ledger.used(10_000)).isEqualTo(1000);
    assertThat(ledger.used(10_300)).isEqualTo(600);
    assertThat(ledger.used(10_600)).isZero();
  }

  @Test
  void warnsOnceForEachRiseToFourFifths() {
    ledger.opened("a", 0);
    assertThat(ledger.shouldWarn(799)).isFalse();
    assertThat(ledger.shouldWarn(800)).isTrue();
    assertThat(ledger.shouldWarn(900)).isFalse();
    ledger.ended("a", 900);
    ledger.opened("b", 20_000);
    assertThat(ledger.shouldWarn(20_100)).isFalse();
    assertThat(ledger.shouldWarn(20_800)).isTrue();
  }
}
