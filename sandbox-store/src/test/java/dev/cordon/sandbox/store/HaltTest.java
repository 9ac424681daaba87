package dev.cordon.sandbox.store;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.time.Duration.ofMillis;
import static java.time.Duration.ofMinutes;
import static java.time.Duration.ofSeconds;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.assertj.core.api.Assertions.fail;
import static org.awaitility.Awaitility.await;

import com.zaxxer.hikari.HikariDataSource;
import dev.cordon.sandbox.SandboxException;
import dev.cordon.sandbox.SandboxSession;
import dev.cordon.sandbox.SandboxSpec;
import dev.cordon.sandbox.Selector;
import dev.cordon.sandbox.TeardownReport;
import dev.cordon.sandbox.conformance.internal.Availability;
import dev.cordon.sandbox.conformance.internal.PostgresServer;
import dev.cordon.sandbox.core.Quota;
import dev.cordon.sandbox.core.Sandboxes;
import dev.cordon.sandbox.core.Store;
import dev.cordon.sandbox.gvisor.Gvisor;
import dev.cordon.sandbox.store.internal.PostgresStore;
import java.io.BufferedReader;
import java.io.IOException;
import java.io.InputStreamReader;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Random;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/**
 * Halts sandboxes in other JVMs, and kills one of those. With {@code -Dcordon.halts=N}, as in
 * bin/soak, it halts N times and holds each to 2 seconds.
 */
@Tag("gvisor")
class HaltTest {
  private static final boolean TIMED = Integer.getInteger("cordon.halts") != null;
  private static final int HALTS = Integer.getInteger("cordon.halts", 1);
  private static final int JVMS = TIMED ? 3 : 1;
  private static final Selector ACME = Selector.tenant("acme");
  private static final SandboxSpec SPEC =
      SandboxSpec.builder().agent("test").tenant("acme").build();

  private final List<Process> jvms = new ArrayList<>();

  @BeforeAll
  static void needsGvisor() {
    Availability.require(Sandboxes.builder(Gvisor.local()).build());
  }

  @AfterEach
  void endAll() {
    jvms.forEach(jvm -> jvm.destroyForcibly().onExit().join());
  }

  @Test
  void throughAFolder(@TempDir Path folder) throws Exception {
    haltAndKill(folder.toString(), inFolder(folder));
  }

  @Test
  @Tag("postgres")
  void throughPostgres(@TempDir Path folder) throws Exception {
    try (PostgresServer server = new PostgresServer(folder);
        HikariDataSource pool = Pools.database(server.url())) {
      haltAndKill(server.url(), inDatabase(pool));
    }
  }

  private static Store inFolder(Path folder) {
    return Stores.folder(folder, StoreContract.KEY);
  }

  private static Store inDatabase(HikariDataSource pool) {
    return PostgresStore.openOrCreate(pool, "work", "app")
        .withLazyClient(() -> fail("Control needs no S3."), List.of());
  }

  private void haltAndKill(String place, Store store) throws Exception {
    while (jvms.size() < JVMS) {
      jvms.add(OtherJvm.start(System.getProperty("java.class.path"), HaltTest.class, place));
    }
    Quota quota = Quota.concurrentSessions(ACME, JVMS);
    try (Sandboxes here = Sandboxes.builder(Gvisor.local()).store(store).quota(quota).build()) {
      List<Long> delays = new ArrayList<>();
      Random random = new Random(1);
      for (int round = 0; round < HALTS; round++) {
        openInEach();
        // So that halts fall anywhere between two polls.
        Thread.sleep(random.nextInt(250));
        long start = System.currentTimeMillis();
        assertThat(here.halt(ACME)).hasSize(JVMS).allMatch(TeardownReport::isClean);
        for (Process jvm : jvms) {
          delays.add(Long.parseLong(jvm.inputReader().readLine()) - start);
        }
        assertThat(ask(jvms.get(0))).isEqualTo("HALTED");
        assertThat(here.release(ACME)).isTrue();
      }
      if (TIMED) {
        System.out.println("Milliseconds from each halt to each cut: " + delays);
        Collections.sort(delays);
        System.out.printf(
            "From a halt to the cut, through %s: median %d ms, longest %d ms, of %d%n",
            store, delays.get(delays.size() / 2), Collections.max(delays), delays.size());
        assertThat(Collections.max(delays)).isLessThan(2000);
      }

      openInEach();
      assertThatThrownBy(() -> here.open(SPEC)).hasMessageContaining("quota");
      jvms.get(0).destroyForcibly();
      await().atMost(ofMinutes(2)).until(() -> here.list(ACME).size() == JVMS - 1);
      here.open(SPEC).close();
    }
  }

  private void openInEach() throws IOException {
    for (Process jvm : jvms) {
      assertThat(ask(jvm)).isEqualTo("open");
    }
  }

  private static String ask(Process jvm) throws IOException {
    jvm.outputWriter().write("open\n");
    jvm.outputWriter().flush();
    return jvm.inputReader().readLine();
  }

  /** Opens a session for each line of input, and prints the time at which it was cut off. */
  public static void main(String[] arguments) throws IOException {
    String place = arguments[0];
    Store store =
        place.startsWith("jdbc:") ? inDatabase(Pools.database(place)) : inFolder(Path.of(place));
    BufferedReader in = new BufferedReader(new InputStreamReader(System.in, UTF_8));
    try (Sandboxes sandboxes =
        Sandboxes.builder(Gvisor.local()).store(store.withLease(ofSeconds(5))).build()) {
      while (in.readLine() != null) {
        try (SandboxSession session = sandboxes.open(SPEC)) {
          System.out.println("open");
          await()
              .pollInterval(ofMillis(5))
              .atMost(ofMinutes(5))
              .until(() -> session.state() != SandboxSession.State.RUNNING);
          System.out.println(System.currentTimeMillis());
        } catch (SandboxException refusal) {
          System.out.println(refusal.code());
        }
      }
    }
  }
}
