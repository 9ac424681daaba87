package dev.cordon.sandbox.e2b;

import static org.assertj.core.api.Assertions.assertThat;

import dev.cordon.sandbox.AuditSink;
import dev.cordon.sandbox.SandboxProvider;
import dev.cordon.sandbox.client.NeedsRoot;
import dev.cordon.sandbox.conformance.SandboxContract;
import dev.cordon.sandbox.core.Sandboxes;
import dev.cordon.sandbox.core.internal.store.MemoryStore;
import java.io.IOException;
import java.time.Clock;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.extension.ExtendWith;

/** The whole contract, for the supervisor's own enclosure. */
@ExtendWith(NeedsRoot.class)
@Tag("e2b")
class E2bContractTest extends SandboxContract {
  private static TestEndpoint endpoint;

  @BeforeAll
  static void start() throws IOException {
    endpoint = new TestEndpoint(4096);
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
