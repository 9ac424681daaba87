package dev.cordon.sandbox.core;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.time.Duration.ofMinutes;
import static java.time.Duration.ofSeconds;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.awaitility.Awaitility.await;

import dev.cordon.sandbox.AuditEvent;
import dev.cordon.sandbox.AuditEvent.Type;
import dev.cordon.sandbox.AuditSink;
import dev.cordon.sandbox.SandboxException;
import dev.cordon.sandbox.SandboxException.Code;
import dev.cordon.sandbox.SandboxSession;
import dev.cordon.sandbox.SandboxSpec;
import dev.cordon.sandbox.Selector;
import dev.cordon.sandbox.SessionInfo;
import dev.cordon.sandbox.TeardownReport;
import dev.cordon.sandbox.TeardownReport.Reason;
import dev.cordon.sandbox.core.internal.Threads;
import dev.cordon.sandbox.core.internal.fleet.Journal;
import dev.cordon.sandbox.core.internal.store.MemoryStore;
import dev.cordon.sandbox.core.internal.store.Records.Entry;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.function.Consumer;
import java.util.stream.Stream;
import org.assertj.core.api.ThrowableAssert.ThrowingCallable;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;

/** Providers on one store, with a clock that the test moves. */
class FleetTest {
  private static final Selector ACME = Selector.tenant("acme");
  private static final byte[] LATER = "{\"format\": 2}".getBytes(UTF_8);
  private static final SandboxSpec SPEC =
      SandboxSpec.builder().agent("analyst").tenant("acme").user("u").label("k", "v").build();

  private final ClockedBackend backend = new ClockedBackend();
  private final Shared store = new Shared();
  private final List<Sandboxes> providers = new ArrayList<>();

  private final class Shared extends MemoryStore {
    volatile boolean down;
    volatile boolean full;
    volatile CompletableFuture<Boolean> thawed = CompletableFuture.completedFuture(true);
    volatile Runnable beforeClaim = () -> {};

    Shared() {
      super(backend.clock);
    }

    private void requireUp() throws IOException {
      if (down) {
        throw new IOException("Connection refused");
      }
    }

    @Override
    public boolean isShared() {
      return true;
    }

    @Override
    public Optional<Entry> read(String key) throws IOException {
      requireUp();
      return super.read(key);
    }

    @Override
    public void scan(String folder, Consumer<Entry> visitor) throws IOException {
      requireUp();
      super.scan(folder, visitor);
    }

    @Override
    public boolean write(String key, String revision, byte[] value) throws IOException {
      requireUp();
      thawed.join();
      if (full) {
        throw new IOException("No space left on device");
      }
      if (key.equals("claims")) {
        Runnable once = beforeClaim;
        beforeClaim = () -> {};
        once.run();
      }
      return super.write(key, revision, value);
    }
  }

  private Sandboxes provider(Quota... quotas) {
    return provider(backend, quotas);
  }

  private Sandboxes provider(ClockedBackend on, Quota... quotas) {
    Sandboxes.Builder builder = on.provider().store(Store.of(store, store, List.of()));
    Stream.of(quotas).forEach(builder::quota);
    providers.add(builder.build());
    return providers.get(providers.size() - 1);
  }

  @AfterEach
  void close() {
    store.down = false;
    store.full = false;
    store.thawed.complete(true);
    providers.forEach(Sandboxes::close);
  }

  private static void assertRefused(Code code, ThrowingCallable call) {
    assertThatThrownBy(call)
        .isInstanceOfSatisfying(SandboxException.class, e -> assertThat(e.code()).isEqualTo(code));
  }

  @Test
  void listAndDestroyCoverEveryProviderWhileFindAndCloseDoNot() {
    Sandboxes one = provider();
    Sandboxes two = provider();
    SandboxSession first = two.open(SPEC);
    backend.advance(ofSeconds(1));
    SandboxSession second = one.open(SPEC);
    SandboxSession other = two.open(ClockedBackend.SPEC);
    first.extend(ofMinutes(5));
    first.pause();
    backend.advance(ofSeconds(1));

    assertThat(one.list(ACME)).isEqualTo(two.list(ACME));
    assertThat(one.list(ACME)).map(SessionInfo::id).containsExactly(first.id(), second.id());
    assertThat(one.list(Selector.id(first.id())).get(0).state()).isEqualTo(first.state());
    assertThat(one.find(first.id())).isEmpty();
    assertThat(provider().drain(Duration.ZERO)).isEmpty();

    assertThat(one.destroy(Selector.label("k", "v")))
        .containsExactlyInAnyOrder(first.teardown().orElseThrow(), second.teardown().orElseThrow());
    one.close();
    assertThat(provider().list(Selector.all())).map(SessionInfo::id).containsExactly(other.id());
  }

  @Test
  void aHaltOutlastsItsProviderAndIsRecordedWithWhoAsked() throws IOException {
    Sandboxes victim = provider();
    SandboxSession session = victim.open(SPEC);
    Sandboxes halter = provider();
    assertThat(halter.halt(ACME.and(Selector.user("u")))).containsExactly(session.teardown().get());
    halter.close();

    assertRefused(Code.HALTED, () -> victim.open(SPEC));
    assertRefused(Code.HALTED, () -> provider().open(SPEC));
    victim.open(ClockedBackend.SPEC);
    assertThat(victim.release(ACME)).isFalse();
    assertThat(provider().release(Selector.user("u").and(ACME))).isTrue();
    victim.open(SPEC);

    String user = System.getProperty("user.name") + "@";
    assertThat(session.teardown().get().explanation()).contains("kill switch").doesNotContain(user);
    List<AuditEvent> events =
        List.of(backend.events(Type.HALT_SET).get(0), backend.events(Type.HALT_RELEASED).get(0));
    assertThat(events).allSatisfy(e -> assertThat(e.details().get("askedBy")).startsWith(user));
    assertThat(Journal.lines(store))
        .containsExactlyInAnyOrderElementsOf(events.stream().map(AuditEvent::toJson).toList());
  }

  @Test
  void aHaltWithNoStoreIsAuditedAndASinkMayHaltOnEveryEvent() {
    Sandboxes[] self = new Sandboxes[1];
    self[0] = backend.provider().audit(event -> self[0].halt(Selector.tenant("x"))).build();
    try (Sandboxes alone = self[0]) {
      alone.halt(ACME);
      alone.release(ACME);
      alone.release(ACME);
    }
    assertThat(backend.events)
        .map(AuditEvent::type)
        .containsExactly(Type.HALT_SET, Type.HALT_RELEASED);
  }

  @Test
  void aSinkThatHaltsUnderItsOwnLockHearsOfThat() {
    List<Type> heard = new ArrayList<>();
    AuditSink locking =
        new AuditSink() {
          @Override
          public synchronized void record(AuditEvent event) {
            heard.add(event.type());
          }
        };
    try (Sandboxes alone = backend.provider().audit(locking).build()) {
      synchronized (locking) {
        alone.halt(ACME);
        assertThat(heard).containsExactly(Type.HALT_SET);
      }
    }
  }

  @Test
  void ofTwoOpensThatRaceForTheLastPlaceOneWins() {
    Quota quota = Quota.concurrentSessions(ACME, 2);
    Sandboxes one = provider(quota);
    Sandboxes two = provider(quota);
    SandboxSession uncapped = provider().open(SPEC);
    store.beforeClaim = () -> two.open(SPEC);

    assertRefused(Code.QUOTA_EXCEEDED, () -> one.open(SPEC));
    assertThat(one.list(ACME)).hasSize(2);
    one.open(ClockedBackend.SPEC);
    uncapped.close();
    one.open(SPEC);
    assertRefused(Code.QUOTA_EXCEEDED, () -> two.open(SPEC));
  }

  @Test
  void aFailedOpenGivesItsPlaceBackAndTheWarningComesOnce() {
    Quota quota = Quota.concurrentSessions(ACME, 5);
    backend.down = true;
    assertRefused(Code.BACKEND_FAILED, () -> provider(quota).open(SPEC));
    backend.down = false;
    List<String> ids = Stream.generate(() -> provider(quota).open(SPEC).id()).limit(5).toList();
    assertThat(backend.events(Type.QUOTA_WARNING))
        .map(AuditEvent::sessionId)
        .containsExactly(ids.get(3));
  }

  @Test
  void aSilentProviderStopsCountingIsSweptAndComesBackIfItWakes() throws IOException {
    ClockedBackend frozen = new ClockedBackend();
    Quota quota = Quota.concurrentSessions(ACME, 1);
    SandboxSession session = provider(frozen, quota).open(SPEC);
    Sandboxes live = provider(quota);
    backend.advance(ofSeconds(9));
    assertRefused(Code.QUOTA_EXCEEDED, () -> live.open(SPEC));

    backend.advance(ofSeconds(2));
    assertThat(live.list(ACME)).isEmpty();
    live.open(SPEC).close();
    backend.advance(ofSeconds(100));
    assertThat(store.list("sessions")).hasSize(1);
    assertThat(store.list("replicas")).hasSize(1);

    frozen.advance(ofSeconds(3));
    assertThat(live.list(ACME)).map(SessionInfo::id).containsExactly(session.id());
    providers.forEach(Sandboxes::close);
    assertThat(store.list("sessions")).isEmpty();
    assertThat(store.list("replicas")).isEmpty();
  }

  @Test
  void timeIsSummedOverProvidersAndRestartsAndSlidesOut() throws IOException {
    Quota quota = Quota.sandboxTime(ACME, ofSeconds(100), ofMinutes(10));
    Sandboxes earlier = provider(quota, Quota.sandboxTime(ACME, ofSeconds(500), ofMinutes(10)));
    earlier.open(SPEC);
    backend.advance(ofSeconds(40));
    earlier.close();

    List<SandboxSession> both = List.of(provider(quota).open(SPEC), provider(quota).open(SPEC));
    backend.advance(ofSeconds(29));
    assertThat(both).allMatch(session -> session.teardown().isEmpty());
    assertThat(backend.events(Type.QUOTA_WARNING)).hasSize(1);
    backend.advance(ofSeconds(3));
    assertThat(both).allMatch(session -> session.teardown().get().reason() == Reason.QUOTA);
    assertRefused(Code.QUOTA_EXCEEDED, () -> provider(quota).open(SPEC));

    backend.clock.advance(ofMinutes(11));
    assertThat(store.list("usage")).isEmpty();
    provider(quota).open(SPEC);
  }

  @Test
  void sessionsRideOutABlipButNotAnOutage() {
    Sandboxes sandboxes = provider();
    SandboxSession session = sandboxes.open(SPEC);
    for (int blips = 0; blips < 2; blips++) {
      store.down = true;
      assertRefused(Code.STORE_UNAVAILABLE, () -> sandboxes.open(SPEC));
      assertRefused(Code.STORE_UNAVAILABLE, () -> sandboxes.list(ACME));
      backend.advance(ofSeconds(29));
      store.down = false;
      backend.advance(ofSeconds(1));
      assertThat(provider().list(ACME)).hasSize(1);
    }
    store.down = true;
    backend.advance(ofSeconds(31));
    assertThat(session.teardown().map(TeardownReport::reason)).contains(Reason.STORE_LOST);
    assertThat(backend.boots).hasValue(1);
  }

  @Test
  void aStoreThatTakesNoWritesIsDownOnceTheLeaseHasLapsed() {
    Sandboxes sandboxes = provider();
    SandboxSession session = sandboxes.open(SPEC);
    store.full = true;
    assertThatThrownBy(() -> sandboxes.open(SPEC)).hasMessageContaining("No space left");
    backend.advance(ofSeconds(35));
    assertThat(session.teardown()).isEmpty();
    backend.advance(ofSeconds(6));
    assertThat(session.teardown().map(TeardownReport::reason)).contains(Reason.STORE_LOST);
  }

  @Test
  void aReleaseThatCannotBeRecordedLiftsNothing() {
    provider().halt(ACME);
    store.full = true;
    try (Sandboxes unaudited =
        Sandboxes.builder(() -> backend).store(Store.of(store, store, List.of())).build()) {
      assertThatThrownBy(() -> unaudited.release(ACME)).hasMessageContaining("record who asked");
    }
    assertThat(provider().release(ACME)).isTrue();
    assertThat(backend.events(Type.HALT_RELEASED)).hasSize(1);
  }

  @Test
  void aMachineWhoseClockIsADayAheadCountsAndIsCounted() {
    ClockedBackend ahead = new ClockedBackend();
    ahead.clock.advance(Duration.ofDays(1));
    Quota[] quotas = {
      Quota.concurrentSessions(ACME, 2), Quota.sandboxTime(ACME, ofSeconds(100), ofMinutes(10))
    };
    List<Sandboxes> both = List.of(provider(quotas), provider(ahead, quotas));
    both.forEach(each -> each.open(SPEC));
    for (int second = 1; second <= 55; second++) {
      backend.advance(ofSeconds(1));
      ahead.advance(ofSeconds(1));
      if (second == 45) {
        assertThat(both).allSatisfy(each -> assertThat(each.list(ACME)).hasSize(2));
        both.forEach(each -> assertRefused(Code.QUOTA_EXCEEDED, () -> each.open(SPEC)));
      }
    }
    assertThat(List.of(backend, ahead))
        .map(each -> each.events(Type.SESSION_ENDED).get(0).details().get("reason"))
        .containsOnly("QUOTA");
  }

  @Test
  void aHaltedOpenLeavesItsWorkspaceAlone() throws IOException {
    provider().halt(ACME);
    assertRefused(Code.HALTED, () -> provider().open(SPEC.toBuilder().workspace("chat").build()));
    assertThat(store.list("workspaces")).isEmpty();
  }

  @Test
  void aHaltInAnOutageHoldsHereAndSpreadsAfterwards() {
    Sandboxes here = provider();
    SandboxSession near = here.open(SPEC);
    SandboxSession far = provider().open(SPEC);
    SandboxSession named = here.open(ClockedBackend.SPEC);
    store.down = true;

    assertThat(here.destroy(Selector.id(named.id()))).hasSize(1);
    assertThatThrownBy(() -> here.halt(ACME))
        .hasMessageContainingAll("ended 1 session", "may not have been reached", "refused");
    assertRefused(Code.STORE_UNAVAILABLE, () -> here.release(ACME));
    assertThat(near.teardown()).isPresent();
    assertThat(far.teardown()).isEmpty();

    store.down = false;
    assertRefused(Code.HALTED, () -> here.open(SPEC));
    backend.advance(ofSeconds(1));
    assertThat(far.teardown().map(TeardownReport::reason)).contains(Reason.DESTROYED);
    assertThat(provider().release(ACME)).isTrue();
    here.open(SPEC);
  }

  @Test
  void aHaltThatCannotBeReadRefusesEveryOpen() throws IOException {
    store.put("halts/later", LATER);
    assertThatThrownBy(() -> provider().open(SPEC))
        .hasMessageContainingAll("halts/later", "later release");
    assertThat(provider().health().problems()).singleElement().asString().contains("halts/later");
  }

  /** Both at once, since each waits in real time. */
  @Test
  void aHaltOutwaitsASinkThatHangsAndAnOpenAStoreWhoseWritesDo() {
    store.thawed = new CompletableFuture<>();
    Sandboxes shared = provider();
    Sandboxes alone = backend.provider().audit(event -> store.thawed.join()).build();
    providers.add(alone);
    CompletableFuture<?> halt = CompletableFuture.runAsync(() -> alone.halt(ACME), Threads.POOL);
    CompletableFuture<?> open =
        CompletableFuture.runAsync(
            () -> shared.open(SPEC.toBuilder().workspace("chat").build()), Threads.POOL);

    assertThat(halt).succeedsWithin(ofMinutes(1));
    assertThat(open)
        .failsWithin(ofMinutes(1))
        .withThrowableThat()
        .withMessageContaining("No answer in");
  }

  @Test
  void aProviderWhoseRecordCannotBeReadKeepsNoOtherFromBeingReached() throws IOException {
    Sandboxes victim = provider();
    SandboxSession destroyed = victim.open(SPEC);
    SandboxSession halted = victim.open(ClockedBackend.SPEC);
    long tomorrow = store.now().plus(Duration.ofDays(1)).toEpochMilli();
    store.put("replicas/later", ByteBuffer.allocate(Long.BYTES).putLong(tomorrow).array());
    store.put("sessions/later", LATER);

    assertThatThrownBy(() -> provider().destroy(ACME)).hasMessageContaining("sessions/later");
    await().until(() -> destroyed.teardown().isPresent());
    assertThatThrownBy(() -> provider().halt(Selector.all()))
        .hasMessageContainingAll("The halt is in force", "sessions/later");
    await().until(() -> halted.teardown().isPresent());
    assertThat(Journal.lines(store)).singleElement().asString().contains("HALT_SET");
  }

  @Test
  void recordsThatCannotBeReadStopNoSweepAndNoOtherQuota() throws IOException {
    Quota[] quotas =
        Stream.of(ACME, Selector.user("u"), Selector.agent("analyst"))
            .map(selector -> Quota.sandboxTime(selector, ofSeconds(100), ofMinutes(10)))
            .toArray(Quota[]::new);
    Sandboxes sandboxes = provider(quotas);
    sandboxes.open(SPEC);
    backend.advance(ofSeconds(2));
    for (Entry ledger : store.list("usage")) {
      store.put(ledger.key(), LATER);
      List<String> before = store.list("usage").stream().map(Entry::revision).toList();
      backend.advance(ofSeconds(2));
      assertThat(store.list("usage"))
          .filteredOn(now -> !before.contains(now.revision()))
          .hasSize(2);
      store.put(ledger.key(), ledger.value());
    }

    store.put("answers/later", LATER);
    store.put("usage/later", LATER);
    store.put("replicas/damaged", new byte[3]);
    assertThat(provider().list(ACME)).hasSize(1);
    sandboxes.destroy(ACME);
    backend.clock.advance(ofMinutes(11));
    assertThat(store.list("usage")).map(Entry::key).containsExactly("usage/later");
    assertThat(store.read("replicas/damaged")).isEmpty();
  }
}
