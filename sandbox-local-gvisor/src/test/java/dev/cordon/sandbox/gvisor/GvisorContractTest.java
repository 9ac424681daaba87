package dev.cordon.sandbox.gvisor;

import dev.cordon.sandbox.AuditSink;
import dev.cordon.sandbox.SandboxProvider;
import dev.cordon.sandbox.conformance.SandboxContract;
import dev.cordon.sandbox.core.Sandboxes;
import org.junit.jupiter.api.extension.ExtendWith;

@ExtendWith(NeedsGvisor.class)
class GvisorContractTest extends SandboxContract {
  @Override
  protected SandboxProvider newProvider(AuditSink audit) {
    return Sandboxes.builder(Gvisor.local()).audit(audit).build();
  }
}
