package dev.cordon.sandbox.daytona;

import static org.assertj.core.api.Assertions.assertThat;

import dev.cordon.sandbox.AuditSink;
import dev.cordon.sandbox.SandboxProvider;
import dev.cordon.sandbox.client.NeedsRoot;
import dev.cordon.sandbox.conformance.BackendContract;
import dev.cordon.sandbox.core.Sandboxes;
import dev.cordon.sandbox.core.internal.store.MemoryStore;
import java.io.IOException;
import java.time.Clock;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.extension.ExtendWith;

/** The backend's contract, over a real terminal and in a user namespace. */
@ExtendWith(NeedsRoot.class)
@Tag("e2b")
class DaytonaContractTest extends BackendContract {
  private static TestEndpoint endpoint;

  @BeforeAll
  static void start() throws IOException {
    endpoint = new TestEndpoint(8);
  }

  @AfterAll
  static void noSandboxIsLeft() {
    try (TestEndpoint used = endpoint) {
      if (used != null) {
        assertThat(used.sandboxes()).isEmpty();
      }
    }
  }

  @Override
  protected SandboxProvider newProvider(AuditSink audit) {
    return Sandboxes.builder(endpoint.backend().allowPrivateNetworks().allowMounts().build())
        .store(new MemoryStore(Clock.systemUTC()).asStore())
        .audit(audit)
        .build();
  }
}
