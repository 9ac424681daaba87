package dev.cordon.sandbox.docker;

import dev.cordon.sandbox.AuditSink;
import dev.cordon.sandbox.SandboxProvider;
import dev.cordon.sandbox.conformance.BackendContract;
import dev.cordon.sandbox.core.Sandboxes;
import dev.cordon.sandbox.core.internal.store.MemoryStore;
import java.time.Clock;
import org.junit.jupiter.api.Tag;

@Tag("docker")
class RuntimeContractTest extends BackendContract {
  @Override
  protected SandboxProvider newProvider(AuditSink audit) {
    return Sandboxes.builder(Engines.RUNSC.docker().build())
        .store(new MemoryStore(Clock.systemUTC()).asStore())
        .audit(audit)
        .build();
  }
}
