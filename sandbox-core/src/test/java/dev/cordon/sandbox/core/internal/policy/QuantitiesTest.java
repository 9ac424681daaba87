package dev.cordon.sandbox.core.internal.policy;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.cordon.sandbox.SandboxException;
import java.time.Duration;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class QuantitiesTest {
  @ParameterizedTest
  @ValueSource(
      strings = {
        "512MiB",
        "512Mi",
        "512 MB",
        "512\u00a0mb",
        "512m",
        "512M",
        "0.5g",
        ".5Gi",
        "524288k",
        "536870912",
        "536870912 B"
      })
  void everyPrefixIsAPowerOf1024(String text) {
    assertThat(Quantities.size(text)).isEqualTo(512L << 20);
  }

  @ParameterizedTest
  @ValueSource(strings = {"1,5g", "1.000", "-1", "0512m", "1e9", "0x10", "MiB", "1GiB/s", "none"})
  void anUnclearSizeIsRefused(String text) {
    assertThatThrownBy(() -> Quantities.size(text)).hasMessageContaining("is not a size");
  }

  @Test
  void aHugeSizeDoesNotWrapAround() {
    assertThat(Quantities.size("16385PiB")).isEqualTo(Long.MAX_VALUE);
  }

  @ParameterizedTest
  @ValueSource(strings = {"50MiB/s", "50 MB/s", "50mb/s", "50m", "50MiB / sec"})
  void aRateIsInBytesASecond(String text) {
    assertThat(Quantities.rate(text)).isEqualTo(50L << 20);
  }

  @ParameterizedTest
  @ValueSource(strings = {"50Mbps", "50MBps", "50Mb/s", "50Mib", "50 Mbit/s", "50MiB/min"})
  void aBitRateIsRefused(String text) {
    assertThatThrownBy(() -> Quantities.rate(text)).hasMessageContaining("bytes a second");
  }

  @ParameterizedTest
  @ValueSource(
      strings = {
        "90m",
        "1h30m",
        "1h 30m 00s",
        "1.5H",
        "5400s",
        "5400000ms",
        "90 minutes",
        "PT90M",
        "pt1h30m"
      })
  void everySpellingOfADurationIsTheSame(String text) {
    assertThat(Quantities.duration(text)).isEqualTo(Duration.ofMinutes(90));
  }

  @ParameterizedTest
  @ValueSource(
      strings = {
        "",
        "90",
        "1h30",
        "1:30",
        "30m1h",
        "1m1m",
        "-5s",
        "0s",
        "0.1ms",
        "P1M",
        "PT1H-5M",
        "1,5h",
        "1y",
        "366d",
        "999999999999d",
        "forever"
      })
  void anUnclearOrEndlessDurationIsRefused(String text) {
    assertThatThrownBy(() -> Quantities.duration(text))
        .isInstanceOf(SandboxException.class)
        .hasMessageContaining("duration");
  }

  @Test
  void cpusComeWholeOrInThousandths() {
    assertThat(Quantities.cores("500m")).isEqualTo(0.5);
    assertThat(Quantities.cores("1.5")).isEqualTo(1.5);
    assertThatThrownBy(() -> Quantities.cores("50%")).hasMessageContaining("500m");
  }

  @ParameterizedTest
  @ValueSource(strings = {"1.5", "1.000", "1,000", "0256", "4294967297"})
  void anUnclearCountIsRefused(String text) {
    assertThatThrownBy(() -> Quantities.count(text)).hasMessageContaining("whole number");
  }
}
