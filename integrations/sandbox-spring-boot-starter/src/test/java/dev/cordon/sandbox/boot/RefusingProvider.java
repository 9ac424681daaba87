package dev.cordon.sandbox.boot;

import dev.cordon.sandbox.Capabilities;
import dev.cordon.sandbox.SandboxException;
import dev.cordon.sandbox.SandboxProvider;
import dev.cordon.sandbox.SandboxSession;
import dev.cordon.sandbox.SandboxSpec;
import dev.cordon.sandbox.Selector;
import dev.cordon.sandbox.SessionInfo;
import dev.cordon.sandbox.TeardownReport;
import java.util.List;
import java.util.concurrent.CopyOnWriteArrayList;

/** Records what it is asked to open, and opens nothing. */
final class RefusingProvider implements SandboxProvider {
  final List<SandboxSpec> asked = new CopyOnWriteArrayList<>();
  final SandboxException refusal =
      new SandboxException(
          SandboxException.Code.QUOTA_EXCEEDED, "The tenant globex is over quota.");

  @Override
  public SandboxSession open(SandboxSpec spec) {
    asked.add(spec);
    throw refusal;
  }

  @Override
  public List<SessionInfo> list(Selector selector) {
    return List.of();
  }

  @Override
  public List<TeardownReport> destroy(Selector selector) {
    return List.of();
  }

  @Override
  public Capabilities capabilities() {
    throw refusal;
  }

  @Override
  public void close() {}
}
