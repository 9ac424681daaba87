package dev.cordon.sandbox.conformance;

import static org.assertj.core.api.Assertions.assertThat;

import dev.cordon.sandbox.AuditEvent;
import dev.cordon.sandbox.ExecResult;
import dev.cordon.sandbox.Limits;
import dev.cordon.sandbox.SandboxException;
import dev.cordon.sandbox.SandboxException.Code;
import dev.cordon.sandbox.SandboxSession;
import dev.cordon.sandbox.SandboxSession.State;
import dev.cordon.sandbox.Selector;
import dev.cordon.sandbox.SessionInfo;
import dev.cordon.sandbox.TeardownReport;
import dev.cordon.sandbox.TeardownReport.Reason;
import java.time.Duration;
import java.time.Instant;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.locks.LockSupport;
import java.util.stream.LongStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;

abstract class LifecycleContract extends ContractPart {
  LifecycleContract(SandboxContract suite) {
    super(suite);
  }

  private List<AuditEvent> endsOf(SandboxSession session) {
    return events(AuditEvent.Type.SESSION_ENDED).stream()
        .filter(e -> e.sessionId().equals(session.id()))
        .toList();
  }

  @Test
  void closingReportsItsChecksAndWhatWasUsed() {
    SandboxSession session = open(token("api.example.com"));
    output(session.exec("true"));
    assertThat(session.state()).isEqualTo(State.RUNNING);
    assertThat(session.teardown()).isEmpty();
    session.close();

    TeardownReport report = session.teardown().orElseThrow();
    assertThat(session.state()).isEqualTo(State.ENDED);
    assertThat(report.reason()).isEqualTo(Reason.CLOSED);
    assertThat(report.cpuTime()).isPositive();
    assertThat(report.peakMemory()).isGreaterThan(MIB);
    assertThat(events())
        .extracting(AuditEvent::type)
        .containsExactly(
            AuditEvent.Type.SESSION_OPENED,
            AuditEvent.Type.CREDENTIAL_GRANTED,
            AuditEvent.Type.COMMAND_STARTED,
            AuditEvent.Type.COMMAND_ENDED,
            AuditEvent.Type.CREDENTIAL_REVOKED,
            AuditEvent.Type.SESSION_ENDED);
    assertThat(events())
        .extracting(AuditEvent::sequence)
        .isEqualTo(LongStream.rangeClosed(1, 6).boxed().toList());
    assertThat(endsOf(session).get(0).details())
        .containsEntry("clean", "true")
        .containsKey("cpuMillis");
  }

  @Test
  void aClosedSessionRefusesEveryCallWithTheReason() {
    SandboxSession session = open();
    session.close();
    Stream.<Runnable>of(
            () -> session.exec("true"),
            () -> session.files().write("a", "b"),
            () -> session.extend(Duration.ofMinutes(1)),
            () -> session.setAllowlist(List.of("example.com")),
            () -> session.grant(token("example.com").build()))
        .forEach(
            call ->
                assertThat(refused(Code.SESSION_ENDED, call::run))
                    .hasMessageContaining("closed it"));
  }

  @Test
  void closeRacingExecAndItselfIsOneTeardown() {
    ExecutorService threads = Executors.newCachedThreadPool();
    for (int round = 0; round < 4; round++) {
      SandboxSession session = open();
      List<TeardownReport> told = new CopyOnWriteArrayList<>();
      session.onEnd(told::add);
      List<CompletableFuture<Void>> callers =
          Stream.generate(() -> CompletableFuture.runAsync(() -> runUntilEnded(session), threads))
              .limit(4)
              .toList();
      output(session.exec("sleep .0" + round * 3));
      Stream.generate(() -> CompletableFuture.runAsync(session::close, threads))
          .limit(3)
          .toList()
          .forEach(CompletableFuture::join);
      session.close();
      callers.forEach(CompletableFuture::join);
      await(() -> !told.isEmpty());
      session.onEnd(told::add);
      assertThat(told).hasSize(2).containsOnly(session.teardown().orElseThrow());
      assertThat(endsOf(session)).hasSize(1);
    }
    threads.shutdown();
  }

  private static void runUntilEnded(SandboxSession session) {
    refused(
        Code.SESSION_ENDED,
        () -> {
          while (true) {
            ExecResult result = session.exec("echo hi");
            assertThat(
                    result.ending() == ExecResult.Ending.SESSION_ENDED
                        || result.stdout().equals("hi\n"))
                .isTrue();
            session.files().write("file", "text");
          }
        });
  }

  @Test
  void closeFinishesOnAnInterruptedThread() {
    SandboxSession session = open();
    Thread.currentThread().interrupt();
    session.close();
    assertThat(Thread.interrupted()).isTrue();
    assertThat(session.state()).isEqualTo(State.ENDED);
  }

  @Test
  void anExtendedSessionOutlivesItsFirstDeadline() {
    SandboxSession session = open(Limits.builder().lifetime(Duration.ofSeconds(5)));
    Instant first = session.expiresAt();
    session.extend(Duration.ofMinutes(5));
    assertThat(session.expiresAt()).isEqualTo(first.plusSeconds(300));
    // Past the backstops outside the JVM too.
    assertThat(output(session.exec("sleep 8; echo alive"))).isEqualTo("alive\n");
  }

  @Test
  void anExtensionRacingExpiryEitherHoldsOrFindsOneTeardown() {
    SandboxSession session = open(Limits.builder().lifetime(Duration.ofSeconds(4)));
    Instant promised = session.expiresAt();
    try {
      // Each buys less than it takes, so one of them meets the deadline.
      while (true) {
        if (Instant.now().isAfter(promised.minusMillis(5))) {
          session.extend(Duration.ofMillis(1));
          promised = session.expiresAt();
        }
        LockSupport.parkNanos(1_500_000);
      }
    } catch (SandboxException e) {
      assertThat(e).hasMessageContaining("lifetime");
    }
    session.close();
    assertThat(session.teardown().orElseThrow().reason()).isEqualTo(Reason.LIMIT);
    assertThat(endsOf(session))
        .singleElement()
        .extracting(AuditEvent::time)
        .matches(promised::isBefore);
  }

  @Test
  void listsAndDestroysByIdentity() {
    SandboxSession first = open(spec().tenant("t1").user("u1").label("job", "a"));
    SandboxSession second = open(spec().tenant("t1").user("u2"));
    SandboxSession third = open(spec().agent("other").tenant("t2"));
    assertThat(provider.list(Selector.tenant("t1")))
        .extracting(SessionInfo::id)
        .containsExactly(first.id(), second.id());
    assertThat(provider.list(Selector.agent("other")))
        .extracting(SessionInfo::id)
        .containsExactly(third.id());
    assertThat(provider.list(Selector.label("job", "a").and(Selector.user("u2")))).isEmpty();

    assertThat(provider.destroy(Selector.user("u1")))
        .extracting(TeardownReport::sessionId)
        .containsExactly(first.id());
    assertThat(first.teardown().orElseThrow().reason()).isEqualTo(Reason.DESTROYED);
    assertThat(provider.list(Selector.all())).hasSize(2);
    assertThat(output(second.exec("echo spared"))).isEqualTo("spared\n");
  }
}
