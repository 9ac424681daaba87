package dev.cordon.sandbox.testkit;

import dev.cordon.sandbox.AuditSink;
import dev.cordon.sandbox.SandboxProvider;
import dev.cordon.sandbox.conformance.ProviderContract;
import java.time.Duration;

class FakeContractTest extends ProviderContract {
  @Override
  protected SandboxProvider newProvider(AuditSink audit) {
    return FakeSandboxes.builder().audit(audit).build();
  }

  @Override
  protected void letTimePass(SandboxProvider provider, Duration time) {
    ((FakeSandboxes) provider).clock().advance(time);
  }
}
