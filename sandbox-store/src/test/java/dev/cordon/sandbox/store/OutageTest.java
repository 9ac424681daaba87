package dev.cordon.sandbox.store;

import static java.time.Duration.ofMinutes;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.assertj.core.api.Assertions.fail;
import static org.awaitility.Awaitility.await;

import com.zaxxer.hikari.HikariDataSource;
import dev.cordon.sandbox.SandboxException;
import dev.cordon.sandbox.SandboxException.Code;
import dev.cordon.sandbox.SandboxSession;
import dev.cordon.sandbox.SandboxSpec;
import dev.cordon.sandbox.Selector;
import dev.cordon.sandbox.SessionInfo;
import dev.cordon.sandbox.conformance.internal.Availability;
import dev.cordon.sandbox.conformance.internal.PostgresServer;
import dev.cordon.sandbox.core.Sandboxes;
import dev.cordon.sandbox.core.Store;
import dev.cordon.sandbox.gvisor.Gvisor;
import dev.cordon.sandbox.store.internal.PostgresStore;
import java.nio.file.Path;
import java.util.List;
import org.assertj.core.api.ThrowableAssert.ThrowingCallable;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** Real sandboxes, whose database stops and hangs. */
@Tag("postgres")
@Tag("gvisor")
class OutageTest {
  private static final Selector ACME = Selector.tenant("acme");
  private static final SandboxSpec SPEC =
      SandboxSpec.builder().agent("test").tenant("acme").build();

  private static Sandboxes provider(HikariDataSource pool) {
    Store store =
        PostgresStore.openOrCreate(pool, "work", "app")
            .withLazyClient(() -> fail("Control needs no S3."), List.of());
    // No sandbox may end here just because a restart is slow.
    return Sandboxes.builder(Gvisor.local()).store(store.withLease(ofMinutes(5))).build();
  }

  private static void assertUnavailable(ThrowingCallable call) {
    assertThatThrownBy(call)
        .isInstanceOfSatisfying(
            SandboxException.class, e -> assertThat(e.code()).isEqualTo(Code.STORE_UNAVAILABLE));
  }

  @Test
  void opensAreRefusedSessionsGoOnAndAHaltSpreadsOnceItIsBack(@TempDir Path folder)
      throws Exception {
    Availability.require(Sandboxes.builder(Gvisor.local()).build());
    try (PostgresServer server = new PostgresServer(folder);
        HikariDataSource pool = Pools.database(server.url());
        Sandboxes here = provider(pool);
        Sandboxes there = provider(pool);
        SandboxSession near = here.open(SPEC);
        SandboxSession far = there.open(SPEC)) {
      assertThat(here.list(ACME)).map(SessionInfo::id).containsExactly(near.id(), far.id());

      server.freeze();
      assertUnavailable(() -> here.open(SPEC));
      assertThat(near.exec("echo alive").stdout()).isEqualTo("alive\n");

      server.stop();
      assertUnavailable(() -> here.open(SPEC));
      assertUnavailable(() -> here.halt(ACME));
      assertThat(near.teardown().orElseThrow().isClean()).isTrue();
      assertThat(far.exec("echo alive").stdout()).isEqualTo("alive\n");
      try (Sandboxes late = provider(pool)) {
        server.restart();
        await().atMost(ofMinutes(2)).until(() -> far.teardown().isPresent());
        assertThat(far.teardown().orElseThrow().explanation()).contains("kill switch");
        assertThatThrownBy(() -> late.open(SPEC)).hasMessageContaining("kill switch");
        assertThat(late.release(ACME)).isTrue();
      }
      here.open(SPEC).close();
    }
  }
}
