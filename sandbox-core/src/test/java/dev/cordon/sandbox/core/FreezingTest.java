package dev.cordon.sandbox.core;

import static dev.cordon.sandbox.core.internal.time.TestClock.eventually;
import static java.time.Duration.ofMinutes;
import static java.time.Duration.ofSeconds;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.cordon.sandbox.AuditEvent.Type;
import dev.cordon.sandbox.SandboxSession;
import dev.cordon.sandbox.SandboxSession.State;
import dev.cordon.sandbox.TeardownReport;
import dev.cordon.sandbox.TeardownReport.Reason;
import dev.cordon.sandbox.core.internal.channel.Kind;
import dev.cordon.sandbox.core.internal.channel.Message;
import java.time.Duration;
import java.util.concurrent.CompletableFuture;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;

/** Heartbeats, and the freezing of an idle or paused machine, by a clock that the test moves. */
class FreezingTest {
  private static final Duration HEARTBEAT = ofSeconds(5);

  private final ClockedBackend backend = new ClockedBackend();
  private final Sandboxes sandboxes = backend.provider().build();
  private final SandboxSession session = sandboxes.open(ClockedBackend.SPEC);
  private final HonestGuest guest = backend.guests.get(0);

  @AfterEach
  void nothingWasSentToAFrozenMachine() {
    sandboxes.close();
    assertThat(guest.log).noneMatch(entry -> entry.endsWith("while frozen"));
  }

  private void freeze() {
    guest.calm = true;
    guest.answersPings = false;
    backend.clock.advance(HEARTBEAT);
    // Only now, since a ping whose sender has yet to return can count as a frame that is waiting.
    eventually(() -> guest.log.contains("ping"));
    guest.echo();
    eventually(() -> guest.frozen);
  }

  @Test
  void aCalmMachineIsFrozenAtItsHeartbeatAndThawedByTheNextCall() {
    freeze();
    assertThat(session.state()).isEqualTo(State.RUNNING);
    backend.clock.advance(ofMinutes(3));

    assertThat(session.exec("true").exitCode()).isZero();
    assertThat(guest.log)
        .startsWith(
            "boot", "bind", "bind", "ping", "rest", "freeze", "thaw", "wake", "pipe", "run");
    assertThat(guest.backstop)
        .isEqualTo(Duration.between(backend.clock.instant(), session.expiresAt()));
  }

  @Test
  void aMachineWhoseWorkloadRunsIsNotFrozen() {
    backend.advance(ofMinutes(2));
    assertThat(guest.log).contains("ping").doesNotContain("rest");
    assertThat(session.state()).isEqualTo(State.RUNNING);
  }

  @Test
  void aMachineIsNotFrozenWhileACallIsUnderWay() {
    guest.calm = true;
    guest.finishesCommands = false;
    CompletableFuture<?> call = session.runCodeAsync("pass");
    eventually(() -> guest.log.contains("run"));
    for (int beat = 0; beat < 4; beat++) {
      backend.advance(HEARTBEAT);
    }
    assertThat(call).isNotDone();
    assertThat(guest.log).contains("ping").doesNotContain("rest");
  }

  @Test
  void aMachineIsNotFrozenJustAfterACall() {
    guest.calm = true;
    for (int second = 0; second < 20; second++) {
      session.closeContext("unused");
      backend.advance(ofSeconds(1));
    }
    assertThat(guest.log).contains("ping").doesNotContain("rest");
  }

  @Test
  void aPausedSessionRefusesCallsAndHoldsChangesBackUntilItIsResumed() {
    session.pause();
    session.pause();
    assertThat(session.state()).isEqualTo(State.PAUSED);
    assertThatThrownBy(() -> session.exec("true")).hasMessageContaining("resume()");
    session.extend(ofMinutes(1));
    backend.clock.advance(ofMinutes(3));
    assertThat(guest.log).containsExactly("boot", "bind", "bind", "rest", "freeze with workload");

    session.resume();
    session.resume();
    assertThat(session.exec("true").exitCode()).isZero();
    assertThat(guest.log).containsSubsequence("thaw", "wake", "lifetime", "run");
    assertThat(backend.events(Type.SESSION_PAUSED)).hasSize(1);
    assertThat(backend.events(Type.SESSION_RESUMED)).hasSize(1);
  }

  @Test
  void aFrozenMachineIsPausedWithoutBeingWoken() {
    freeze();
    session.pause();
    assertThat(guest.log).endsWith("rest", "freeze", "freeze with workload");
    session.resume();
    assertThat(session.exec("true").exitCode()).isZero();
  }

  @Test
  void twelveMissedHeartbeatsEndTheSession() {
    guest.answersPings = false;
    backend.advance(HEARTBEAT.multipliedBy(12));
    assertThat(guest.count("ping")).isEqualTo(12);
    assertThat(session.state()).isEqualTo(State.RUNNING);

    backend.advance(HEARTBEAT);
    TeardownReport report = session.teardown().orElseThrow();
    assertThat(report.reason()).isEqualTo(Reason.SANDBOX_FAILED);
    assertThat(report.explanation()).contains("heartbeats");
  }

  @Test
  void oneEchoMakesUpForMissedHeartbeatsAndAnUnaskedOneDoesNot() {
    guest.answersPings = false;
    backend.advance(HEARTBEAT.multipliedBy(11));
    guest.answersPings = true;
    backend.advance(HEARTBEAT);
    guest.roundTrip();
    guest.answersPings = false;
    backend.advance(HEARTBEAT.multipliedBy(12));
    assertThat(session.state()).isEqualTo(State.RUNNING);

    guest.note(0, Message.of(Kind.PONG).with("nonce", "made up"));
    guest.roundTrip();
    backend.advance(HEARTBEAT);
    assertThat(session.state()).isEqualTo(State.ENDED);
  }
}
