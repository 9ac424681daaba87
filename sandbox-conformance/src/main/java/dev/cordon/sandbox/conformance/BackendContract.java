package dev.cordon.sandbox.conformance;

import org.junit.jupiter.api.Nested;

/**
 * What a backend can get wrong: its stream, isolation, mounts, workspaces, limits and teardown. It
 * includes the {@link ProviderContract}.
 *
 * <pre>{@code
 * class MyContractTest extends BackendContract {
 *   protected SandboxProvider newProvider(AuditSink audit) {
 *     return Sandboxes.builder(MyDriver::new).audit(audit).build();
 *   }
 * }
 * }</pre>
 *
 * <p>The backend needs the feature {@code PRIVATE_NETWORKS}, since the suite's servers are on the
 * JVM's loopback. The image needs Python, Bash, coreutils, findutils, grep and util-linux. Later
 * releases add tests.
 */
public abstract class BackendContract extends ProviderContract {
  /** Creates the suite. */
  protected BackendContract() {}

  @Nested
  final class Streams extends StreamContract {}

  @Nested
  final class Isolation extends IsolationContract {}

  @Nested
  final class Mounts extends MountContract {}

  @Nested
  final class LastingWorkspaces extends WorkspaceContract {}

  @Nested
  final class Limits extends LimitContract {}

  @Nested
  final class Lifecycle extends LifecycleContract {}
}
