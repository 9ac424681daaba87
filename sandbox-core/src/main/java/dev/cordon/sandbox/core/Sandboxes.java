package dev.cordon.sandbox.core;

import dev.cordon.sandbox.AuditSink;
import dev.cordon.sandbox.Capabilities;
import dev.cordon.sandbox.Ceiling;
import dev.cordon.sandbox.ProviderHealth;
import dev.cordon.sandbox.SandboxException;
import dev.cordon.sandbox.SandboxProvider;
import dev.cordon.sandbox.SandboxSession;
import dev.cordon.sandbox.SandboxSpec;
import dev.cordon.sandbox.Selector;
import dev.cordon.sandbox.SessionInfo;
import dev.cordon.sandbox.TeardownReport;
import dev.cordon.sandbox.Workspaces;
import dev.cordon.sandbox.core.internal.audit.AuditTrail;
import dev.cordon.sandbox.core.internal.audit.SigningKeys;
import dev.cordon.sandbox.core.internal.engine.Admission;
import dev.cordon.sandbox.core.internal.engine.Engine;
import dev.cordon.sandbox.core.internal.engine.HeapPlan;
import dev.cordon.sandbox.core.internal.engine.Launcher;
import dev.cordon.sandbox.core.internal.engine.Platform;
import dev.cordon.sandbox.core.internal.engine.Settings;
import dev.cordon.sandbox.core.internal.machine.MachineLauncher;
import dev.cordon.sandbox.core.internal.machine.PoolPlan;
import dev.cordon.sandbox.core.internal.observe.Observations;
import dev.cordon.sandbox.core.internal.observe.ObservedStore;
import dev.cordon.sandbox.core.internal.store.Replica;
import dev.cordon.sandbox.core.spi.Driver;
import dev.cordon.sandbox.internal.Require;
import dev.cordon.sandbox.internal.Text;
import java.security.PrivateKey;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.OptionalLong;
import java.util.stream.Stream;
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
 * sessions that it opened. With a {@link Store}, the last two cover every provider that shares it.
 */
public final class Sandboxes implements SandboxProvider {
  private final Engine engine;

  private final boolean hasShell;

  private Sandboxes(Engine engine, boolean hasShell) {
    this.hasShell = hasShell;
    this.engine = engine;
  }

  /** Starts a provider on that backend. */
  public static Builder builder(Backend backend) {
    return new Builder(backend);
  }

  @Override
  public SandboxSession open(SandboxSpec spec) {
    return engine.open(spec);
  }

  @Override
  public List<SessionInfo> list(Selector selector) {
    return engine.list(selector);
  }

  @Override
  public List<TeardownReport> destroy(Selector selector) {
    return engine.destroy(selector);
  }

  @Override
  public Optional<SandboxSession> find(String id) {
    return engine.find(id);
  }

  @Override
  public List<TeardownReport> halt(Selector selector) {
    return engine.halt(selector);
  }

  @Override
  public boolean release(Selector selector) {
    return engine.release(selector);
  }

  /** Counts the sandboxes that are ready in the pools, as for a readiness check. */
  public int pooled() {
    return engine.pooled();
  }

  /** Checks the backends and the store, within 5 seconds. It starts no sandbox. */
  @Override
  public ProviderHealth health() {
    return engine.health();
  }

  /** Describes the first backend that is set up and has not just failed. */
  @Override
  public Capabilities capabilities() {
    return engine.capabilities();
  }

  /**
   * Carries no promise.
   *
   * @hidden
   */
  public boolean hasShell() {
    return hasShell;
  }

  @Override
  public Workspaces workspaces() {
    return engine.workspaces();
  }

  @Override
  public List<TeardownReport> drain(Duration patience) {
    return engine.drain(patience);
  }

  @Override
  public void close() {
    engine.close();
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
    private @Nullable PrivateKey signingKey;
    private @Nullable Store store;
    private boolean shutdownHook = true;
    private @Nullable Telemetry telemetry;
    private Duration syncTimeout = Duration.ofSeconds(15);
    private Platform platform = Platform.SYSTEM;
    private HeapPlan heap = HeapPlan.byDefault();

    private Builder(Backend backend) {
      backends.add(Require.given(backend, "A backend"));
    }

    /**
     * Adds a backend for new sessions that the earlier ones fail to open, or cannot meet the spec
     * of. A session never goes to one that does not meet its spec and the ceiling, and never moves.
     */
    public Builder fallback(Backend backend) {
      backends.add(Require.given(backend, "A backend"));
      return this;
    }

    /** Keeps sandboxes ready on the first backend. Add a pool for each shape of sandbox. */
    public Builder pool(Pool pool) {
      pools.add(Require.given(pool, "A pool"));
      return this;
    }

    /** Keeps workspaces in this store. */
    public Builder store(Store store) {
      this.store = Require.given(store, "A store");
      return this;
    }

    /**
     * Leaves it to the application to {@link Sandboxes#drain} or close the provider when the JVM
     * exits. If it does neither, the sandboxes still die with the JVM, but nothing is saved or
     * synced.
     */
    public Builder withoutShutdownHook() {
      shutdownHook = false;
      return this;
    }

    /** Adds a sink for audit events. It is closed with the provider. */
    public Builder audit(AuditSink sink) {
      sinks.add(Require.given(sink, "An audit sink"));
      return this;
    }

    /** Reports metrics and traces there, and puts the caller's trace id in audit events. */
    public Builder telemetry(Telemetry telemetry) {
      this.telemetry = Require.given(telemetry, "The telemetry");
      return this;
    }

    /** Records code and command lines by their SHA-256 hashes only, without their text. */
    public Builder auditHashesOnly() {
      hashesOnly = true;
      return this;
    }

    /**
     * Signs each session's chain of events with this key, so that whoever can write a log cannot
     * rewrite it unnoticed. {@code cordon audit verify --key} takes the public key.
     */
    public Builder signAudit(PrivateKey key) {
      signingKey = SigningKeys.requireUsable(key);
      return this;
    }

    /**
     * Sets how long the end of a session may spend on fetching the changes in its writable mounts.
     * The default is 15 seconds. What was fetched by then comes back. {@link Sandboxes#destroy} and
     * {@link Sandboxes#halt} do not wait for it.
     */
    public Builder syncTimeout(Duration timeout) {
      Require.that(
          Require.given(timeout, "A sync timeout").compareTo(Duration.ofSeconds(1)) >= 0
              && timeout.compareTo(Duration.ofDays(1)) <= 0,
          "A sync timeout must be from 1 second to 1 day, not " + timeout + ".");
      syncTimeout = timeout;
      return this;
    }

    /**
     * Caps the bytes that workloads can make this JVM hold, for all sessions together and for each.
     * Past it, output is cut and what cannot be cut is refused. The default is a third of the heap
     * in all, and for each session about 128 MiB or two thirds of the total, whichever is less.
     */
    public Builder heapBudget(long total, long perSession) {
      Require.that(
          perSession >= 1 << 20 && perSession <= total,
          "A session's heap budget must be at least 1MiB and at most the total, %s, not %s."
              .formatted(Text.size(total), Text.size(perSession)));
      heap = new HeapPlan(total, OptionalLong.of(perSession));
      return this;
    }

    /** Refuses any spec or live change that asks for more than this. It can be set only once. */
    public Builder ceiling(Ceiling ceiling) {
      Require.that(
          this.ceiling == null,
          "The provider has a ceiling already, which a second would leave unenforced. Set only"
              + " one.");
      this.ceiling = Require.given(ceiling, "A ceiling");
      return this;
    }

    /** Adds a quota. A session has to fit every quota that selects it. */
    public Builder quota(Quota quota) {
      quotas.add(Require.given(quota, "A quota"));
      return this;
    }

    /** Sends allowed traffic through a corporate proxy. The JVM's proxy settings are not used. */
    public Builder upstreamProxy(UpstreamProxy proxy) {
      this.proxy = Require.given(proxy, "An upstream proxy");
      return this;
    }

    /**
     * Carries no promise.
     *
     * @hidden
     */
    public Builder platform(Platform platform) {
      this.platform = Require.given(platform, "A platform");
      return this;
    }

    /** Returns the provider. Pools start to fill, and otherwise no backend is touched yet. */
    public Sandboxes build() {
      if (ceiling != null && ceiling.requiresAudit() && sinks.isEmpty()) {
        throw new SandboxException(
            SandboxException.Code.EXCEEDS_CEILING,
            "The ceiling requires an audit sink, and there is none. Add one, such as a file.");
      }
      Require.that(
          signingKey == null || !sinks.isEmpty(),
          "There is a key to sign audit events with, and no sink for them. Add one, such as a"
              + " file.");

      List<AuditSink> all = Stream.concat(platform.ownSinks().stream(), sinks.stream()).toList();
      Observations observations =
          telemetry == null ? Observations.NONE : new Observations(telemetry.observer);
      Settings settings =
          new Settings(
              platform,
              new Admission(ceiling),
              new AuditTrail.Options(all, hashesOnly, signingKey, observations),
              quotas.stream().map(Quota::limit).toList(),
              proxy == null ? null : proxy.route(),
              syncTimeout,
              heap,
              store == null
                  ? null
                  : new Replica(
                      ObservedStore.of(store.settings(), observations), platform.scheduler()),
              shutdownHook);
      List<Launcher> launchers = new ArrayList<>();
      for (Backend backend : backends) {
        List<PoolPlan> plans =
            launchers.isEmpty() ? pools.stream().map(Pool::plan).toList() : List.of();
        launchers.add(
            backend instanceof Launcher.Source source
                ? source.newLauncher()
                : new MachineLauncher(newDriver(backend), plans, settings));
      }
      Engine engine = new Engine(launchers, settings);
      if (!pools.isEmpty()) {
        engine.fillPools();
      }
      return new Sandboxes(
          engine, !(launchers.get(0) instanceof MachineLauncher first && first.isRuntime()));
    }

    private Driver newDriver(Backend backend) {
      Driver driver = backend.newDriver();
      if (proxy != null) {
        driver.useProxy(proxy);
      }
      return driver;
    }
  }
}
