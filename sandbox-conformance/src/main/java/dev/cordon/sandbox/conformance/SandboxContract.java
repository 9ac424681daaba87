package dev.cordon.sandbox.conformance;

import org.junit.jupiter.api.Nested;

/**
 * The whole contract: the {@link BackendContract}, and all that Cordon itself does with a real
 * process. Extend it to test a new kind of sandbox, or a provider that is not a {@code Sandboxes}.
 *
 * <p>It also needs git on the machine that runs it. The sandbox's image also needs pip, requests,
 * pandas and matplotlib, curl, git, openssl, ps, Node and a JDK. Later releases add tests.
 */
public abstract class SandboxContract extends ProviderContract {
  /** Creates the suite. */
  protected SandboxContract() {}

  // The parts of BackendContract, which cannot become the superclass of a released class.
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

  @Nested
  final class Commands extends CommandContract {}

  @Nested
  final class Processes extends ProcessContract {}

  @Nested
  final class Terminals extends TerminalContract {}

  @Nested
  final class ForwardedPorts extends ForwardingContract {}

  @Nested
  final class Files extends FileContract {}

  @Nested
  final class Python extends InterpreterPythonContract {}

  @Nested
  final class OtherLanguages extends InterpreterLanguagesContract {}

  @Nested
  final class Interpreters extends InterpreterLifeContract {}

  @Nested
  final class Audit extends AuditContract {}

  @Nested
  final class Egress extends EgressContract {}

  @Nested
  final class Http extends HttpContract {}

  @Nested
  final class Credentials extends CredentialContract {}

  @Nested
  final class Scrubbing extends ScrubbingContract {}

  @Nested
  final class Clients extends ClientContract {}

  @Nested
  final class Toolchains extends ToolchainContract {}

  @Nested
  final class LivePolicy extends LivePolicyContract {}
}
