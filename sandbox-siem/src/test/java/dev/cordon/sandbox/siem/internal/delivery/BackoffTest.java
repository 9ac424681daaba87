package dev.cordon.sandbox.siem.internal.delivery;

import static org.assertj.core.api.Assertions.assertThat;

import java.time.Duration;
import java.time.Instant;
import java.util.List;
import java.util.Set;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class BackoffTest {
  @Test
  void waitsGrowToACapAndKeepTheirJitter() {
    Backoff backoff = new Backoff();
    List<Long> waits =
        Stream.generate(() -> backoff.after(new Reply(Reply.Kind.LATER, "")).toMillis())
            .limit(200)
            .toList();
    assertThat(waits.get(0)).isBetween(50L, 151L);
    assertThat(Set.copyOf(waits.subList(8, 200)))
        .hasSizeGreaterThan(1)
        .allMatch(wait -> wait >= 12_800 && wait <= 38_401);
  }

  @Test
  void theServersOwnWaitIsHonoured() {
    Duration asked = Duration.ofMinutes(2);
    assertThat(new Backoff().after(new Reply(Reply.Kind.LATER, "", asked))).isEqualTo(asked);
  }

  @ParameterizedTest
  @CsvSource({
    "7, 7",
    "999999999999, 3600",
    "-1, 0",
    "soon, 0",
    "'Wed, 04 Mar 2026 05:07:00 GMT', 60",
    "'Wed, 04 Mar 2026 05:00:00 GMT', 0"
  })
  void retryAfterIsSecondsOrADateAndAtMostAnHour(String header, long seconds) {
    assertThat(Backoff.retryAfter(header, Instant.parse("2026-03-04T05:06:00Z")))
        .hasSeconds(seconds);
  }
}
