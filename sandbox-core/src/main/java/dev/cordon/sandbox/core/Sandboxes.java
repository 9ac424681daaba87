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
import dev.cordon.sandbox.internal.Require;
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

  /** Counts the sandboxes that are ready in the pools, as for a readiness check. */
  public int pooled() {
    return fleet.pooled();
  }

  /** Describes the first backend that is set up and has not just failed. */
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
    private final List<Backend> backends = new ArrayList<>();
    private final List<Pool> pools = new ArrayList<>();
    private final List<AuditSink> sinks = new ArrayList<>();
    private final List<Quota> quotas = new ArrayList<>();
    private boolean hashesOnly;
    private @Nullable Ceiling ceiling;
    private @Nullable UpstreamProxy proxy;

    private Builder(Backend backend) {
      backends.add(backend);
    }

    /**
     * Adds a backend for new sessions that the earlier ones fail to open, or cannot meet the spec
     * of. A session never goes to one that does not meet its spec and the ceiling, and never moves.
     */
    public Builder fallback(Backend backend) {
      backends.add(backend);
      return this;
    }

    /** Keeps sandboxes ready on the first backend. Add a pool for each shape of sandbox. */
    public Builder pool(Pool pool) {
      pools.add(pool);
      return this;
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

    /** Refuses any spec or live change that asks for more than this. It can be set only once. */
    public Builder ceiling(Ceiling ceiling) {
      Require.that(
          this.ceiling == null,
          "The provider has a ceiling already, which a second would leave unenforced. Set only"
              + " one.");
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

    /** Returns the provider. Pools start to fill, and otherwise no backend is touched yet. */
    public Sandboxes build() {
      return new Sandboxes(
          new Fleet(
                  backends.stream().map(Backend::newDriver).toList(),
                  new Settings(
                      List.copyOf(sinks),
                      hashesOnly,
                      ceiling,
                      quotas.stream().map(Quota::allowance).toList(),
                      pools.stream().map(Pool::plan).toList(),
                      proxy == null ? null : proxy.route(),
                      HostNetwork.SYSTEM))
              .start());
    }
  }
}
