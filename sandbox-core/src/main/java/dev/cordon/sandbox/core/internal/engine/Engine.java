package dev.cordon.sandbox.core.internal.engine;

import dev.cordon.sandbox.AuditEvent;
import dev.cordon.sandbox.AuditSink;
import dev.cordon.sandbox.Capabilities;
import dev.cordon.sandbox.Identity;
import dev.cordon.sandbox.ProviderHealth;
import dev.cordon.sandbox.SandboxException;
import dev.cordon.sandbox.SandboxException.Code;
import dev.cordon.sandbox.SandboxProvider;
import dev.cordon.sandbox.SandboxSession;
import dev.cordon.sandbox.SandboxSpec;
import dev.cordon.sandbox.Selector;
import dev.cordon.sandbox.SessionInfo;
import dev.cordon.sandbox.TeardownReport;
import dev.cordon.sandbox.TeardownReport.Reason;
import dev.cordon.sandbox.Workspace;
import dev.cordon.sandbox.WorkspaceId;
import dev.cordon.sandbox.Workspaces;
import dev.cordon.sandbox.core.internal.HeapBudget;
import dev.cordon.sandbox.core.internal.Threads;
import dev.cordon.sandbox.core.internal.audit.AuditTrail;
import dev.cordon.sandbox.core.internal.fleet.Asker;
import dev.cordon.sandbox.core.internal.fleet.Fleet;
import dev.cordon.sandbox.core.internal.fleet.Halt;
import dev.cordon.sandbox.core.internal.fleet.Journal;
import dev.cordon.sandbox.core.internal.fleet.Listed;
import dev.cordon.sandbox.core.internal.observe.Observations;
import dev.cordon.sandbox.core.internal.observe.Operation;
import dev.cordon.sandbox.core.internal.store.Replica;
import dev.cordon.sandbox.core.internal.time.Scheduler;
import dev.cordon.sandbox.core.internal.workspace.Hold;
import dev.cordon.sandbox.core.internal.workspace.Holds;
import dev.cordon.sandbox.core.internal.workspace.LastingWorkspace;
import dev.cordon.sandbox.internal.Require;
import java.time.Duration;
import java.util.Collections;
import java.util.HashSet;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.function.BooleanSupplier;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * One provider's sessions. A session is let in and listed in one step, before anything starts, so
 * neither the kill switch nor a quota can miss one that is still opening.
 */
public final class Engine implements SandboxProvider {
  private static final Logger LOG = LoggerFactory.getLogger(Engine.class);
  private static final Duration LONGEST_DRAIN = Duration.ofDays(365);
  private static final Set<Code> NOT_THE_SANDBOX =
      Set.of(Code.HALTED, Code.INTERRUPTED, Code.STORE_UNAVAILABLE);

  private final Fallback backends;
  private final Settings settings;
  private final HeapBudget heap;
  private final Quotas quotas;
  private final Journal journal;
  // With a shared store, this keeps the quotas and the halts in place of the fields here.
  private final @Nullable Fleet fleet;
  private final @Nullable Holds holds;
  private final HealthCheck health;
  private final Set<Session> sessions = new LinkedHashSet<>();
  private final Set<Selector> halts = new HashSet<>();
  private @Nullable Thread exitHook;
  private volatile boolean hasPools;
  private boolean draining;
  private boolean closed;

  public Engine(List<Launcher> backends, Settings settings) {
    this.backends = new Fallback(backends, settings.platform().scheduler());
    this.settings = settings;
    heap = new HeapBudget(settings.heap().total());
    Scheduler clock = settings.platform().scheduler();
    journal = new Journal(settings.audit(), clock);
    Replica replica = settings.replica();
    fleet =
        replica != null && replica.store().records().isShared()
            ? new Fleet(replica, settings.quotas(), journal, clock)
            : null;
    quotas = new Quotas(fleet == null ? settings.quotas() : List.of(), clock);
    health = new HealthCheck(backends, settings, fleet);
    settings.observations().gauge("cordon.sessions", () -> matching(Selector.all()).size());
    settings.observations().gauge("cordon.pool.ready", this::pooled);
    holds =
        replica == null
            ? null
            : new Holds(replica, clock, journal.managing(Asker::application, replica.store()));
  }

  public void fillPools() {
    hasPools = true;
    hookExit();
    backends.first().fillPools();
  }

  public int pooled() {
    return backends.first().pooled();
  }

  @Override
  public SandboxSession open(SandboxSpec asked) {
    Identity identity = Require.given(asked, "A spec").identity();
    Operation open = settings.observations().begin("cordon.open").about(identity);
    return open.label("backend", "none").label("pool", "none").run(() -> admitAndOpen(asked));
  }

  private SandboxSession admitAndOpen(SandboxSpec asked) {
    // Not recorded, since the sinks have been closed.
    requireOpen();
    SandboxSpec spec = recordingRefusal(asked, () -> settings.admission().admit(asked));
    Hold hold =
        recordingRefusal(spec, () -> spec.workspace().map(it -> take(spec, it))).orElse(null);
    SandboxSession handle;
    try {
      handle = backends.firstThatWorks(backend -> open(spec, hold, backend, true));
    } catch (RuntimeException | Error e) {
      Optional.ofNullable(hold).ifPresent(Hold::giveBack);
      throw e;
    }
    quotas.check();
    Optional.ofNullable(fleet).ifPresent(all -> all.opened(handle.id()));
    return handle;
  }

  /** Comes before the quotas, since the session that must let go may be what fills them. */
  private Hold take(SandboxSpec spec, Workspace workspace) {
    // An open that is halted must not make another session let go.
    Optional.ofNullable(fleet).ifPresent(all -> all.requireNoHalt(spec.identity()));
    WorkspaceId id = WorkspaceId.of(workspace.name(), spec.identity());
    return settings
        .observations()
        .begin(Observations.WORKSPACE, "take")
        .about(spec.identity())
        .run(() -> holds().take(id, workspace, () -> requireNotHalted(spec)));
  }

  private Holds holds() {
    if (holds == null) {
      throw new SandboxException(
          Code.UNSUPPORTED,
          "A lasting workspace needs a store, and the provider has none. Give it one, such as"
              + " store(Stores.folder(path, key)) from sandbox-store.");
    }
    return holds;
  }

  @Override
  public Workspaces workspaces() {
    return holds().catalog();
  }

  /** A shortcut is a pooled sandbox, or the memory that a workspace has kept. */
  private SandboxSession open(
      SandboxSpec spec, @Nullable Hold hold, Launcher backend, boolean shortcuts) {
    Supplier<Session> maker = () -> register(spec, hold, backend, shortcuts);
    Session session =
        recordingRefusal(
            spec, () -> fleet == null ? maker.get() : fleet.admit(spec.identity(), maker));
    settings
        .observations()
        .current()
        .about(session.id(), spec.identity())
        // Without the version that follows it.
        .label("backend", session.capabilities().runtime().split(" ", 2)[0])
        .label("pool", session.isPooled() ? "hit" : hasPools ? "miss" : "none");
    try {
      return session.open();
    } catch (SandboxException e) {
      if (!(session.isPooled() || session.startsFromMemory())
          || NOT_THE_SANDBOX.contains(e.code())) {
        throw e;
      }
      LOG.warn(
          "A {} sandbox could not be used, so a new one is started. {}",
          session.isPooled() ? "pooled" : "kept",
          e.getMessage());
      return open(spec, hold, backend, false);
    }
  }

  private synchronized void requireNotHalted(SandboxSpec spec) {
    requireOpen();
    for (Selector halt : halts) {
      if (halt.matches(spec.identity())) {
        throw Halt.refusal(halt);
      }
    }
  }

  private Session register(
      SandboxSpec spec, @Nullable Hold hold, Launcher backend, boolean shortcuts) {
    Capabilities capabilities = backend.capabilities();
    settings.admission().requireFit(spec, capabilities);
    boolean hasMemory = hold != null && LastingWorkspace.hasMemory(hold, spec, capabilities);
    Supplier<Workload> workload = backend.prepare(spec, shortcuts && !hasMemory);
    synchronized (this) {
      requireNotHalted(spec);
      quotas.requireRoom(spec.identity());
      hookExit();
      HeapBudget share = heap.share(settings.heap().shareOf(spec.limits()));
      Session session =
          new Session(
              workload.get(), spec, capabilities, settings, share, hold, shortcuts, this::forget);
      sessions.add(session);
      quotas.opened(session);
      return session;
    }
  }

  private void forget(Session session) {
    // First, so that a provider that is closing still waits for this.
    Optional.ofNullable(fleet).ifPresent(all -> all.ended(session));
    synchronized (this) {
      sessions.remove(session);
      quotas.ended(session);
    }
  }

  private <T> T recordingRefusal(SandboxSpec spec, Supplier<T> step) {
    try {
      return step.get();
    } catch (SandboxException refusal) {
      new AuditTrail(new Lifecycle(settings.platform()), spec, settings.audit())
          .refused(AuditEvent.Type.OPEN_REFUSED, refusal);
      throw refusal;
    }
  }

  private synchronized void requireOpen() {
    if (closed) {
      throw new SandboxException(Code.HALTED, "This provider is closed. Build a new one.");
    }
    if (draining) {
      throw new SandboxException(
          Code.HALTED, "This provider is draining. Open the session on another replica.");
    }
  }

  private synchronized List<Session> matching(Selector selector) {
    return sessions.stream().filter(session -> selector.picks(session.info())).toList();
  }

  @Override
  public List<SessionInfo> list(Selector selector) {
    return fleet == null
        ? matching(selector).stream().map(Session::info).toList()
        : fleet.control().list(selector).stream().map(Listed::info).toList();
  }

  @Override
  public Optional<SandboxSession> find(String id) {
    Require.given(id, "A session's id");
    return matching(Selector.all()).stream()
        .filter(session -> session.id().equals(id))
        .findFirst()
        .flatMap(Session::handle);
  }

  @Override
  public List<TeardownReport> destroy(Selector selector) {
    return fleet == null
        ? endAll(selector, EndCause.of(Reason.DESTROYED, "The application destroyed it."))
        : fleet.control().destroy(selector, Asker.application());
  }

  @Override
  public List<TeardownReport> halt(Selector selector) {
    if (fleet != null) {
      return fleet.halt(selector);
    }
    synchronized (this) {
      halts.add(Require.given(selector, "A selector"));
    }
    List<TeardownReport> reports =
        endAll(selector, EndCause.of(Reason.DESTROYED, Halt.explanation(selector)));
    journal.note(AuditEvent.Type.HALT_SET, selector);
    return reports;
  }

  @Override
  public boolean release(Selector selector) {
    if (fleet != null) {
      return fleet.control().release(selector, Asker.application());
    }
    synchronized (this) {
      if (!halts.remove(selector)) {
        return false;
      }
    }
    journal.note(AuditEvent.Type.HALT_RELEASED, selector);
    return true;
  }

  private List<TeardownReport> endAll(Selector selector, EndCause cause) {
    return endAll(matching(selector), cause);
  }

  private List<TeardownReport> endAll(List<Session> doomed, EndCause cause) {
    doomed.forEach(session -> session.end(cause));
    Scheduler clock = settings.platform().scheduler();
    long start = clock.nanoTime();
    return doomed.stream().map(session -> session.awaitTeardown(clock.since(start))).toList();
  }

  @Override
  public Capabilities capabilities() {
    requireOpen();
    return backends.firstThatWorks(Launcher::capabilities);
  }

  @Override
  public ProviderHealth health() {
    return outOfService().orElseGet(health::run);
  }

  private synchronized Optional<ProviderHealth> outOfService() {
    String why = closed ? "The provider is closed." : "The provider is draining.";
    return closed || draining
        ? Optional.of(ProviderHealth.of(ProviderHealth.Status.OUT_OF_SERVICE, List.of(why)))
        : Optional.empty();
  }

  private synchronized void hookExit() {
    if (exitHook == null
        && settings.shutdownHook()
        && settings.platform().endsForgottenSessions()) {
      Thread hook =
          new Thread(
              () -> shutDown(EndCause.of(Reason.JVM_EXIT, "The JVM was exiting.")), "cordon-exit");
      try {
        Runtime.getRuntime().addShutdownHook(hook);
      } catch (IllegalStateException e) {
        throw new SandboxException(Code.HALTED, "The JVM is exiting.");
      }
      exitHook = hook;
    }
  }

  @Override
  public List<TeardownReport> drain(Duration patience) {
    Require.that(
        !Require.given(patience, "A time to drain").isNegative(),
        "A time to drain cannot be negative.");
    synchronized (this) {
      draining = true;
    }
    List<Session> open = matching(Selector.all());
    EndCause cause = EndCause.of(Reason.CLOSED, "Its provider was drained.");
    Scheduler clock = settings.platform().scheduler();
    long start = clock.nanoTime();
    BooleanSupplier mayWait = () -> clock.since(start).compareTo(patience) < 0;
    Threads.settle(
        CompletableFuture.allOf(
            open.stream()
                .<Runnable>map(session -> () -> session.retirement().atNextLull(cause, mayWait))
                .map(wait -> CompletableFuture.runAsync(wait, Threads.POOL))
                .toArray(CompletableFuture<?>[]::new)),
        Collections.min(List.of(patience, LONGEST_DRAIN)));
    List<TeardownReport> reports = endAll(open, cause);
    close();
    return reports;
  }

  @Override
  public void close() {
    shutDown(EndCause.of(Reason.CLOSED, "Its provider was closed."));
    synchronized (this) {
      try {
        Optional.ofNullable(exitHook).ifPresent(Runtime.getRuntime()::removeShutdownHook);
      } catch (IllegalStateException exiting) {
        // The hook finds nothing left to do.
      }
    }
  }

  private void shutDown(EndCause cause) {
    boolean first;
    synchronized (this) {
      first = !closed;
      closed = true;
    }
    quotas.close();
    Optional.ofNullable(holds).ifPresent(all -> all.catalog().close());
    CompletableFuture<?> emptied = backends.first().emptyPools();
    Scheduler clock = settings.platform().scheduler();
    long start = clock.nanoTime();
    endAll(Selector.all(), cause);
    Threads.settle(emptied, Teardown.LONGEST.minus(clock.since(start)));
    backends.close();
    Optional.ofNullable(fleet).ifPresent(Fleet::close);
    settings.observations().removeGauges();
    Optional.ofNullable(settings.replica()).ifPresent(Replica::leave);
    if (first) {
      settings.audit().sinks().forEach(Engine::close);
    }
  }

  private static void close(AuditSink sink) {
    try {
      sink.close();
    } catch (RuntimeException e) {
      LOG.error("An audit sink failed to close", e);
    }
  }
}
