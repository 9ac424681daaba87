package dev.cordon.sandbox.gvisor;

import static org.awaitility.Awaitility.await;

import dev.cordon.sandbox.AuditSink;
import dev.cordon.sandbox.Capabilities;
import dev.cordon.sandbox.SandboxProvider;
import dev.cordon.sandbox.SandboxSession;
import dev.cordon.sandbox.SandboxSpec;
import dev.cordon.sandbox.Selector;
import dev.cordon.sandbox.SessionInfo;
import dev.cordon.sandbox.TeardownReport;
import dev.cordon.sandbox.Workspaces;
import dev.cordon.sandbox.conformance.SandboxContract;
import dev.cordon.sandbox.core.Pool;
import dev.cordon.sandbox.core.Sandboxes;
import dev.cordon.sandbox.core.internal.store.MemoryStore;
import java.time.Clock;
import java.time.Duration;
import java.util.List;
import java.util.Optional;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.extension.ExtendWith;

@ExtendWith(NeedsGvisor.class)
@Tag("gvisor")
class GvisorContractTest extends SandboxContract {
  // Through a pool, except when OrdinaryUserTest runs it.
  static boolean pooled = true;

  @Override
  protected SandboxProvider newProvider(AuditSink audit) {
    Sandboxes.Builder sandboxes =
        Sandboxes.builder(Gvisor.local())
            .store(new MemoryStore(Clock.systemUTC()).asStore())
            .audit(audit);
    return pooled ? new Pooled(sandboxes.pool(Pool.builder(1).build()).build()) : sandboxes.build();
  }

  /** Waits for the pool before each opening, so that no session that fits it starts cold. */
  private record Pooled(Sandboxes sandboxes) implements SandboxProvider {
    @Override
    public synchronized SandboxSession open(SandboxSpec spec) {
      await()
          .pollDelay(Duration.ZERO)
          .pollInterval(Duration.ofMillis(10))
          .atMost(Duration.ofMinutes(2))
          .until(() -> sandboxes.pooled() > 0);
      return sandboxes.open(spec);
    }

    @Override
    public List<SessionInfo> list(Selector selector) {
      return sandboxes.list(selector);
    }

    @Override
    public List<TeardownReport> destroy(Selector selector) {
      return sandboxes.destroy(selector);
    }

    @Override
    public Optional<SandboxSession> find(String id) {
      return sandboxes.find(id);
    }

    @Override
    public List<TeardownReport> halt(Selector selector) {
      return sandboxes.halt(selector);
    }

    @Override
    public boolean release(Selector selector) {
      return sandboxes.release(selector);
    }

    @Override
    public Workspaces workspaces() {
      return sandboxes.workspaces();
    }

    @Override
    public Capabilities capabilities() {
      return sandboxes.capabilities();
    }

    @Override
    public void close() {
      sandboxes.close();
    }
  }
}
