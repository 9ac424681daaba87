package dev.cordon.sandbox.core;

import static dev.cordon.sandbox.core.internal.time.TestClock.eventually;
import static java.time.Duration.ofMillis;
import static java.time.Duration.ofMinutes;
import static java.time.Duration.ofSeconds;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.cordon.sandbox.AuditEvent.Type;
import dev.cordon.sandbox.Limits;
import dev.cordon.sandbox.SandboxSession;
import dev.cordon.sandbox.Selector;
import dev.cordon.sandbox.core.internal.channel.Kind;
import java.time.Duration;
import java.util.List;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;

/** A warm pool, by a clock that the test moves. */
class PoolClockTest {
  private static final Duration MAX_AGE = ofMinutes(5);

  private final ClockedBackend backend = new ClockedBackend();
  private final List<HonestGuest> guests = backend.guests;
  private Sandboxes sandboxes;

  @AfterEach
  void closingDestroysEveryMachineOnce() {
    sandboxes.close();
    assertThat(guests).allSatisfy(guest -> assertThat(guest.destroyed).hasValue(1));
  }

  private void start(int size) {
    sandboxes = backend.provider().pool(Pool.builder(size).maxAge(MAX_AGE).build()).build();
  }

  private void fill(int size) {
    start(size);
    eventually(() -> sandboxes.pooled() == size);
  }

  private List<String> starts() {
    return backend.events(Type.SESSION_OPENED).stream()
        .map(event -> event.details().get("start"))
        .toList();
  }

  @Test
  void itFillsWithFrozenMachinesThatLeaveNoTrail() {
    fill(3);
    assertThat(guests).hasSize(3).allMatch(guest -> guest.frozen);
    assertThat(backend.events).isEmpty();
  }

  @Test
  void aMachineIsThawedForItsSessionAndReplacedAMomentLater() {
    fill(1);
    SandboxSession session = sandboxes.open(ClockedBackend.SPEC);
    assertThat(starts()).containsExactly("pool");
    assertThat(guests.get(0).log).endsWith("freeze", "thaw", "wake", "lifetime", "bind");
    assertThat(sandboxes.pooled()).isZero();
    assertThat(backend.boots).hasValue(1);

    backend.clock.advance(ofMillis(50));
    eventually(() -> sandboxes.pooled() == 1);
    session.exec("true");
    assertThat(backend.events(Type.COMMAND_STARTED).get(0).details()).containsEntry("call", "1");
    session.close();
    assertThat(guests).extracting(guest -> guest.destroyed.get()).containsExactly(1, 0);
  }

  @Test
  void aSpecOfAnotherSizeBootsItsOwnMachine() {
    fill(1);
    sandboxes.open(
        ClockedBackend.SPEC.toBuilder().limits(Limits.builder().processes(17).build()).build());
    assertThat(starts()).containsExactly("boot");
    assertThat(sandboxes.pooled()).isOne();
  }

  @Test
  void aRefusedCallerTakesNothing() {
    fill(1);
    sandboxes.halt(Selector.all());
    assertThatThrownBy(() -> sandboxes.open(ClockedBackend.SPEC))
        .hasMessageContaining("kill switch");
    assertThat(sandboxes.pooled()).isOne();
  }

  @Test
  void aMachineIsReplacedAtItsMaxAge() {
    fill(1);
    backend.clock.advance(MAX_AGE.minusMillis(1));
    assertThat(sandboxes.pooled()).isOne();
    assertThat(backend.boots).hasValue(1);

    backend.clock.advance(ofMillis(1));
    eventually(() -> guests.get(0).destroyed.get() == 1 && sandboxes.pooled() == 1);
    assertThat(guests).hasSize(2);
  }

  @Test
  void aSessionsLifetimeBeginsWhenItTakesAMachineAndOutlastsTheMaxAge() {
    fill(1);
    backend.clock.advance(MAX_AGE.minusMillis(1));
    SandboxSession session = sandboxes.open(ClockedBackend.SPEC);
    Duration lifetime = session.limits().lifetime();
    assertThat(session.expiresAt()).isEqualTo(backend.clock.instant().plus(lifetime));
    assertThat(guests.get(0).backstop).isEqualTo(lifetime);

    backend.clock.advance(ofMillis(1));
    assertThat(session.exec("true").exitCode()).isZero();
  }

  @Test
  void failedBootsAreRetriedEverMoreSlowlyUntilOneSucceeds() {
    backend.down = true;
    start(1);
    List<Duration> timers = backend.clock.timers;
    int boots = 0;
    for (int seconds : new int[] {1, 3, 7, 15, 31, 60, 60}) {
      eventually(() -> !timers.isEmpty());
      assertThat(timers).containsExactly(ofSeconds(seconds));
      assertThat(backend.boots).hasValue(++boots);
      timers.clear();
      backend.down = boots < 7;
      backend.clock.advance(ofSeconds(seconds));
    }
    eventually(() -> sandboxes.pooled() == 1);

    timers.clear();
    guests.get(0).boot.lost("It was killed.");
    eventually(() -> !timers.isEmpty());
    assertThat(timers).containsExactly(ofSeconds(1));
  }

  @Test
  void aMachineThatDiesInThePoolIsDestroyedAndReplaced() {
    fill(1);
    guests.get(0).boot.lost("It was killed.");
    eventually(() -> guests.get(0).destroyed.get() == 1 && sandboxes.pooled() == 0);

    backend.clock.advance(ofSeconds(1));
    eventually(() -> sandboxes.pooled() == 1);
    assertThat(guests).hasSize(2);
    assertThat(backend.events).isEmpty();
  }

  @Test
  void aMachineThatFailsToBindGivesWayToAFreshOne() {
    fill(1);
    guests.get(0).refused = Kind.BIND;
    SandboxSession session = sandboxes.open(ClockedBackend.SPEC);

    assertThat(starts()).containsExactly("pool", "boot");
    assertThat(guests.get(0).destroyed).hasValue(1);
    assertThat(sandboxes.list(Selector.all())).hasSize(1);
    assertThat(session.exec("true").exitCode()).isZero();
    backend.clock.advance(ofMillis(50));
    eventually(() -> sandboxes.pooled() == 1);
  }
}
