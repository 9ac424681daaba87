package dev.cordon.sandbox.core;

import dev.cordon.sandbox.AuditSink;
import dev.cordon.sandbox.Capabilities;
import dev.cordon.sandbox.Ceiling;
import dev.cordon.sandbox.SandboxProvider;
import dev.cordon.sandbox.SandboxSession;
import dev.cordon.sandbox.SandboxSpec;
import dev.cordon.sandbox.Selector;
import dev.cordon.sandbox.SessionInfo;
import dev.cordon.sandbox.TeardownReport;
import dev.cordon.sandbox.core.internal.egress.HostNetwork;
import dev.cordon.sandbox.core.internal.lifecycle.Fleet;
import dev.cordon.sandbox.core.internal.lifecycle.Settings;
import java.util.ArrayList;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * Opens sandboxes on a backend, and enforces their policies in this JVM.
 *
 * <pre>{@code
 * try (Sandboxes sandboxes = Sandboxes.builder(Gvisor.local()).build();
 *     SandboxSession session = sandboxes.open(SandboxSpec.builder().agent("analyst").build())) {
 *   System.out.print(session.exec("python3 -c 'print(6 * 7)'").stdout());
 * }
 * }</pre>
 *
 * <p>Build one for the application and share it. Its ceiling, quotas and kill switch cover the
 * sessions that it opened, and no others.
 */
public final class Sandboxes implements SandboxProvider {
  private final Fleet fleet;

  private Sandboxes(Fleet fleet) {
    this.fleet = fleet;
  }

  /** Starts a provider on that backend. */
  public static Builder builder(Backend backend) {
    return new Builder(backend);
  }

  @Override
  public SandboxSession open(SandboxSpec spec) {
    return fleet.open(spec);
  }

  @Override
  public List<SessionInfo> list(Selector selector) {
    return fleet.list(selector);
  }

  @Override
  public List<TeardownReport> destroy(Selector selector) {
    return fleet.destroy(selector);
  }

  /**
   * The kill switch: destroys the matching sessions, and refuses new ones until {@link #release}.
   */
  public List<TeardownReport> halt(Selector selector) {
    return fleet.halt(selector);
  }

  /**
   * Lifts the {@link #halt} that was given an equal selector.
   *
   * @return whether there was one
   */
  public boolean release(Selector selector) {
    return fleet.release(selector);
  }

  @Override
  public Capabilities capabilities() {
    return fleet.capabilities();
  }

  @Override
  public void close() {
    fleet.close();
  }

  /** Builds {@link Sandboxes}. */
  public static final class Builder {
    private final Backend backend;
    private final List<AuditSink> sinks = new ArrayList<>();
    private final List<Quota> quotas = new ArrayList<>();
    private boolean hashesOnly;
    private @Nullable Ceiling ceiling;
    private @Nullable UpstreamProxy proxy;

    private Builder(Backend backend) {
      this.backend = backend;
    }

    /** Adds a sink for audit events. It is closed with the provider. */
    public Builder audit(AuditSink sink) {
      sinks.add(sink);
      return this;
    }

    /** Records code and command lines by their SHA-256 hashes only, without their text. */
    public Builder auditHashesOnly() {
      hashesOnly = true;
      return this;
    }

    /** Refuses any spec or live change that asks for more than this. */
    public Builder ceiling(Ceiling ceiling) {
      this.ceiling = ceiling;
      return this;
    }

    /** Adds a quota. A session has to fit every quota that selects it. */
    public Builder quota(Quota quota) {
      quotas.add(quota);
      return this;
    }

    /** Sends allowed traffic through a corporate proxy. The JVM's proxy settings are not used. */
    public Builder upstreamProxy(UpstreamProxy proxy) {
      this.proxy = proxy;
      return this;
    }

    /** Returns the provider. The backend is first touched when it is needed. */
    public Sandboxes build() {
      return new Sandboxes(
          new Fleet(
              backend.newDriver(),
              new Settings(
                  List.copyOf(sinks),
                  hashesOnly,
                  ceiling,
                  quotas.stream().map(Quota::allowance).toList(),
                  proxy == null ? null : proxy.route(),
                  HostNetwork.SYSTEM)));
    }
  }
}
