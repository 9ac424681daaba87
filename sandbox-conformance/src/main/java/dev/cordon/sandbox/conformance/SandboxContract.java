package dev.cordon.sandbox.conformance;

import org.junit.jupiter.api.Nested;

/**
 * What every backend must do: the {@link ProviderContract}, and all that takes a real process.
 *
 * <pre>{@code
 * class GvisorContractTest extends SandboxContract {
 *   protected SandboxProvider newProvider(AuditSink audit) {
 *     return Sandboxes.builder(Gvisor.local()).audit(audit).build();
 *   }
 * }
 * }</pre>
 *
 * <p>It needs JUnit 5, AssertJ and Awaitility, and git on the machine that runs it. The sandbox's
 * image needs Bash, Python with pip, requests, pandas and matplotlib, curl, git, openssl, Node and
 * a JDK. Later releases add tests.
 */
public abstract class SandboxContract extends ProviderContract {
  /** Creates the suite. */
  protected SandboxContract() {}

  @Nested
  final class Commands extends CommandContract {
    Commands() {
      super(SandboxContract.this);
    }
  }

  @Nested
  final class Processes extends ProcessContract {
    Processes() {
      super(SandboxContract.this);
    }
  }

  @Nested
  final class Terminals extends TerminalContract {
    Terminals() {
      super(SandboxContract.this);
    }
  }

  @Nested
  final class ForwardedPorts extends ForwardingContract {
    ForwardedPorts() {
      super(SandboxContract.this);
    }
  }

  @Nested
  final class Files extends FileContract {
    Files() {
      super(SandboxContract.this);
    }
  }

  @Nested
  final class Python extends InterpreterPythonContract {
    Python() {
      super(SandboxContract.this);
    }
  }

  @Nested
  final class OtherLanguages extends InterpreterLanguagesContract {
    OtherLanguages() {
      super(SandboxContract.this);
    }
  }

  @Nested
  final class Interpreters extends InterpreterLifeContract {
    Interpreters() {
      super(SandboxContract.this);
    }
  }

  @Nested
  final class Audit extends AuditContract {
    Audit() {
      super(SandboxContract.this);
    }
  }

  @Nested
  final class Isolation extends IsolationContract {
    Isolation() {
      super(SandboxContract.this);
    }
  }

  @Nested
  final class Egress extends EgressContract {
    Egress() {
      super(SandboxContract.this);
    }
  }

  @Nested
  final class Http extends HttpContract {
    Http() {
      super(SandboxContract.this);
    }
  }

  @Nested
  final class Credentials extends CredentialContract {
    Credentials() {
      super(SandboxContract.this);
    }
  }

  @Nested
  final class Scrubbing extends ScrubbingContract {
    Scrubbing() {
      super(SandboxContract.this);
    }
  }

  @Nested
  final class Clients extends ClientContract {
    Clients() {
      super(SandboxContract.this);
    }
  }

  @Nested
  final class LivePolicy extends LivePolicyContract {
    LivePolicy() {
      super(SandboxContract.this);
    }
  }

  @Nested
  final class Limits extends LimitContract {
    Limits() {
      super(SandboxContract.this);
    }
  }

  @Nested
  final class Lifecycle extends LifecycleContract {
    Lifecycle() {
      super(SandboxContract.this);
    }
  }
}
