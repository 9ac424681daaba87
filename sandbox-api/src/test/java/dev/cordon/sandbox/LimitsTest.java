package dev.cordon.sandbox;

import static dev.cordon.sandbox.Refusals.assertInvalid;
import static org.assertj.core.api.Assertions.assertThat;

import java.time.Duration;
import java.util.List;
import org.junit.jupiter.api.Test;

class LimitsTest {
  @Test
  void everyLimitButIdleIsOnByDefault() {
    Limits limits = Limits.builder().build();

    assertThat(limits)
        .hasToString(
            "{memory: 1GiB, cpus: 1, disk: 1GiB, processes: 256, bandwidth: 50MiB/s,"
                + " connections: 128, dnsQuestions: 200, output: 1MiB, audit: 1GiB,"
                + " commandTimeout: 1m, lifetime: 30m, idle: off}");
    assertThat(List.of(limits.functionRate(), limits.functionConcurrency()))
        .containsExactly(5000, 16);
    assertThat(limits.functionPayload()).isEqualTo(1 << 20);
    assertThat(Limits.builder().functionRate(9).build().toString()).endsWith("functionRate: 9}");
    assertThat(Limit.values()).noneMatch(limits::isSet);
  }

  @Test
  void eachLimitKeepsItsOwnValue() {
    Limits limits =
        Limits.builder()
            .memory(64L << 20)
            .cpus(0.25)
            .disk(3L << 40)
            .processes(4)
            .bandwidth(5000)
            .connections(6)
            .dnsQuestions(7)
            .output(800)
            .commandTimeout(Duration.ofMillis(900))
            .lifetime(Duration.ofHours(10))
            .idle(Duration.ofSeconds(11))
            .build();

    assertThat(limits)
        .returns(64L << 20, Limits::memory)
        .returns(0.25, Limits::cpus)
        .returns(3L << 40, Limits::disk)
        .returns(4, Limits::processes)
        .returns(5000L, Limits::bandwidth)
        .returns(6, Limits::connections)
        .returns(7, Limits::dnsQuestions)
        .returns(800L, Limits::output)
        .returns(Duration.ofMillis(900), Limits::commandTimeout)
        .returns(Duration.ofHours(10), Limits::lifetime)
        .isEqualTo(limits.toBuilder().build());
    assertThat(limits.idle()).contains(Duration.ofSeconds(11));
  }

  @Test
  void noValueTurnsALimitOff() {
    Limits.Builder builder = Limits.builder();

    assertInvalid(() -> builder.memory(0)).contains("memory", "32MiB");
    assertInvalid(() -> builder.disk(Long.MAX_VALUE)).contains("disk");
    assertInvalid(() -> builder.bandwidth(-1)).contains("bandwidth");
    assertInvalid(() -> builder.cpus(Double.NaN)).contains("cpus");
    assertInvalid(() -> builder.processes(0)).contains("processes");
    assertInvalid(() -> builder.commandTimeout(Duration.ofNanos(1))).contains("commandTimeout");
    assertInvalid(() -> builder.lifetime(Duration.ofSeconds(Long.MAX_VALUE))).contains("365 days");
  }

  @Test
  void builtLimitsIgnoreLaterChangesToTheBuilder() {
    Limits.Builder builder = Limits.builder().processes(1);
    Limits built = builder.build();
    builder.processes(2);

    assertThat(built.processes()).isEqualTo(1);
  }
}
