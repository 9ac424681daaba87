package dev.cordon.sandbox.microvm;

import dev.cordon.sandbox.AuditSink;
import dev.cordon.sandbox.SandboxProvider;
import dev.cordon.sandbox.conformance.BackendContract;
import dev.cordon.sandbox.core.Sandboxes;
import dev.cordon.sandbox.core.internal.store.MemoryStore;
import java.time.Clock;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.extension.ExtendWith;

@ExtendWith(Emulated.class)
@Tag("emulated")
class MicroVmContractTest extends BackendContract {
  @Override
  protected SandboxProvider newProvider(AuditSink audit) {
    return Sandboxes.builder(Emulated.backend().build())
        .store(new MemoryStore(Clock.systemUTC()).asStore())
        .audit(audit)
        .build();
  }
}
