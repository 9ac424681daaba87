package dev.cordon.sandbox.testkit;

import dev.cordon.sandbox.AuditEvent;
import dev.cordon.sandbox.AuditSink;
import dev.cordon.sandbox.Capabilities;
import dev.cordon.sandbox.Ceiling;
import dev.cordon.sandbox.ProviderHealth;
import dev.cordon.sandbox.Restored;
import dev.cordon.sandbox.SandboxException;
import dev.cordon.sandbox.SandboxException.Code;
import dev.cordon.sandbox.SandboxProvider;
import dev.cordon.sandbox.SandboxSession;
import dev.cordon.sandbox.SandboxSpec;
import dev.cordon.sandbox.Selector;
import dev.cordon.sandbox.SessionInfo;
import dev.cordon.sandbox.TeardownReport;
import dev.cordon.sandbox.WorkspaceId;
import dev.cordon.sandbox.Workspaces;
import dev.cordon.sandbox.core.Quota;
import dev.cordon.sandbox.core.Sandboxes;
import dev.cordon.sandbox.core.Store;
import dev.cordon.sandbox.core.Telemetry;
import dev.cordon.sandbox.core.internal.engine.Launcher;
import dev.cordon.sandbox.core.internal.engine.Workload;
import dev.cordon.sandbox.core.internal.store.MemoryStore;
import dev.cordon.sandbox.internal.Require;
import java.time.Duration;
import java.time.Instant;
import java.time.ZoneOffset;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import java.util.Optional;
import java.util.Queue;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.function.Predicate;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/**
 * A {@link SandboxProvider} for unit tests. It runs nothing: the test scripts each reply, and then
 * asks what happened.
 *
 * <pre>{@code
 * FakeSandboxes sandboxes = FakeSandboxes.create();
 * sandboxes.onCommand("wc -l sales.csv").stdout("42 sales.csv\n");
 *
 * assertEquals(42, new RowCounter(sandboxes).count(csv));
 *
 * assertArrayEquals(csv, sandboxes.sessions().get(0).file("sales.csv"));
 * sandboxes.verify();
 * }</pre>
 *
 * <p>It is Cordon's own engine, so ceilings, quotas, the kill switch, allowlists, grants, the
 * syncing of mounts, lasting workspaces and the audit trail are the production code. Files live in
 * memory. Time is a {@link ManualClock}. No process or socket is started, and no thread unless you
 * ask for a future. {@link SandboxExtension} injects one and verifies it after each test.
 *
 * <p>Of the scripts that match a call, the newest answers. A call that none matches throws an
 * {@link AssertionError}, and {@link #verify} fails for it even if that error was caught.
 *
 * <p>These are not modelled:
 *
 * <ul>
 *   <li>what commands and code do, their variables, and the image's files
 *   <li>servers, TLS, headers, DNS answers and open connections: an allowed name counts as public
 *       and reachable
 *   <li>the limits on memory, CPU, processes, bandwidth, connections, DNS questions and the number
 *       of files
 *   <li>the use of CPU and memory, which is what {@link FakeSession#setUsage} says
 *   <li>specs that one backend or another cannot enforce
 *   <li>a snapshot's file and memory: the sandbox's files are kept in this JVM, by its path
 *   <li>a pause of commands and code that are already running
 *   <li>signal handlers, {@code STOP} and {@code CONT}, and readers that slow a process down
 * </ul>
 *
 * <p>It is thread-safe.
 */
public final class FakeSandboxes implements SandboxProvider {
  private final Setting setting;
  private final Sandboxes engine;
  private final ManualClock clock;
  private final Store store;
  private final Workspaces workspaces;
  private final Queue<Code> refusals = new ConcurrentLinkedQueue<>();

  private FakeSandboxes(Builder builder) {
    setting =
        new Setting(new Timeline(builder.start), builder.realMounts || !builder.ownCapabilities);
    clock = new ManualClock(setting.time, ZoneOffset.UTC);
    Capabilities claims = builder.capabilities;
    Launcher.Source backend =
        () ->
            new Launcher() {
              @Override
              public Capabilities capabilities() {
                return claims;
              }

              @Override
              public Supplier<Workload> prepare(SandboxSpec spec, boolean mayUsePool) {
                return () -> newWorkload(spec);
              }
            };
    store = builder.peer != null ? builder.peer.store : new MemoryStore(setting.time).asStore();
    Sandboxes.Builder real = Sandboxes.builder(backend).platform(setting).store(store);
    Optional.ofNullable(builder.ceiling).ifPresent(real::ceiling);
    Optional.ofNullable(builder.telemetry).ifPresent(real::telemetry);
    builder.sinks.forEach(real::audit);
    builder.quotas.forEach(real::quota);
    engine = real.build();
    workspaces = engine.workspaces();
  }

  private Workload newWorkload(SandboxSpec spec) {
    Code refusal = refusals.poll();
    if (refusal != null) {
      throw new SandboxException(refusal, "The test refused this open with " + refusal + ".");
    }
    ScriptedWorkload workload = new ScriptedWorkload(setting, spec);
    setting.opening.put(workload.lifecycle.id(), workload);
    return workload;
  }

  /** Returns a provider with no ceiling and nothing scripted. */
  public static FakeSandboxes create() {
    return builder().build();
  }

  /** Starts a provider with no ceiling and nothing scripted. */
  public static Builder builder() {
    return new Builder();
  }

  /** Scripts {@code exec} and {@code start} for the command whose {@link Call#text()} this is. */
  public Script onCommand(String line) {
    return script(Kind.COMMAND, "(" + Stub.literal(line) + ")", call -> same(call, line));
  }

  /** Scripts every command that contains this text. An empty one matches them all. */
  public Script onCommandContaining(String part) {
    return script(
        Kind.COMMAND, "Containing(" + Stub.literal(part) + ")", call -> call.text().contains(part));
  }

  /** Scripts every command that passes this test. */
  public Script onCommandMatching(Predicate<Call> test) {
    return script(Kind.COMMAND, "Matching(...)", test);
  }

  /** Scripts {@code runCode} for this code, in any language and context. */
  public Script onCode(String code) {
    return script(Kind.CODE, "(" + Stub.literal(code) + ")", call -> same(call, code));
  }

  /** Scripts all code that contains this text. An empty one matches it all. */
  public Script onCodeContaining(String part) {
    return script(
        Kind.CODE, "Containing(" + Stub.literal(part) + ")", call -> call.text().contains(part));
  }

  /** Scripts all code that passes this test. */
  public Script onCodeMatching(Predicate<Call> test) {
    return script(Kind.CODE, "Matching(...)", test);
  }

  private static boolean same(Call call, String text) {
    return call.text().strip().equals(text.strip());
  }

  private Script script(Kind kind, String wording, Predicate<Call> test) {
    Script script = new Script(kind);
    journal().stubs.add(new Stub(kind, kind.method + wording, test, script));
    return script;
  }

  /** Makes one more of the coming opens fail with this code, such as {@code START_FAILED}. */
  public void refuseNextOpen(Code code) {
    refusals.add(code);
  }

  /** Returns the clock of every session. */
  public ManualClock clock() {
    return clock;
  }

  /** Returns every session that was opened, oldest first, those that have ended too. */
  public List<FakeSession> sessions() {
    return journal().sessions.all();
  }

  /** Returns the commands and code of all sessions, in the order in which they began. */
  public List<Call> calls() {
    return journal().calls.all();
  }

  /** Returns the audit events of all sessions, in order. */
  public List<AuditEvent> events() {
    return journal().events.all();
  }

  /** Returns the audit events of one type, in order. */
  public List<AuditEvent> events(AuditEvent.Type type) {
    return events().stream().filter(event -> event.type() == type).toList();
  }

  /**
   * Checks that every call was scripted and that every session has ended.
   *
   * @throws AssertionError if not, with the place of the call or of the opening as its cause
   */
  public void verify() {
    journal().verifySince(Journal.Mark.START);
  }

  @Override
  public FakeSession open(SandboxSpec spec) {
    SandboxSession real = engine.open(spec);
    ScriptedWorkload workload = Objects.requireNonNull(setting.opening.get(real.id()));
    workload.real.complete(real);
    FakeSession session =
        new FakeSession(real.id(), workload.session().spec(), setting, real.capabilities());
    journal().sessions.add(session);
    return session;
  }

  @Override
  public Optional<SandboxSession> find(String id) {
    return engine
        .find(id)
        .flatMap(real -> sessions().stream().filter(s -> s.id().equals(id)).findFirst());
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
  public List<TeardownReport> halt(Selector selector) {
    journal().halts.add(Require.given(selector, "A selector"));
    return engine.halt(selector);
  }

  @Override
  public boolean release(Selector selector) {
    return engine.release(selector);
  }

  @Override
  public Workspaces workspaces() {
    return workspaces;
  }

  @Override
  public List<TeardownReport> drain(Duration patience) {
    return engine.drain(patience);
  }

  @Override
  public ProviderHealth health() {
    return engine.health();
  }

  @Override
  public Capabilities capabilities() {
    return engine.capabilities();
  }

  @Override
  public void close() {
    engine.close();
  }

  Journal journal() {
    return setting.journal;
  }

  /** Undoes what one test did that later tests would notice. */
  void undoSince(Journal.Mark mark) {
    journal().sessions.since(mark).forEach(session -> destroy(Selector.id(session.id())));
    journal().halts.since(mark).forEach(this::release);
    setting.forgetSnapshotsSince(mark);
    journal().sessions.since(mark).forEach(this::deleteWorkspaceMadeBy);
    refusals.clear();
  }

  private void deleteWorkspaceMadeBy(FakeSession session) {
    if (session.restored().filter(found -> found.kept() == Restored.Kept.NOTHING).isPresent()) {
      String name = session.spec().workspace().orElseThrow().name();
      workspaces.delete(WorkspaceId.of(name, session.identity()));
    }
  }

  /** Builds {@link FakeSandboxes}. */
  public static final class Builder {
    private final List<AuditSink> sinks = new ArrayList<>();
    private final List<Quota> quotas = new ArrayList<>();
    private @Nullable Ceiling ceiling;
    private @Nullable Instant start;
    private @Nullable FakeSandboxes peer;
    private @Nullable Telemetry telemetry;
    private boolean realMounts;
    private boolean ownCapabilities;
    private Capabilities capabilities =
        Capabilities.builder(
                "Cordon testkit",
                Capabilities.Isolation.USER_SPACE_KERNEL,
                Capabilities.Enforcement.WATCHDOG)
            .features(
                Capabilities.Feature.PRIVATE_NETWORKS,
                Capabilities.Feature.SNAPSHOTS,
                Capabilities.Feature.MOUNTS,
                Capabilities.Feature.ROOT)
            .build();

    private Builder() {}

    /** Refuses any spec or live change that asks for more than this. */
    public Builder ceiling(Ceiling ceiling) {
      this.ceiling = Require.given(ceiling, "A ceiling");
      return this;
    }

    /** Adds a quota, which counts by the provider's clock. */
    public Builder quota(Quota quota) {
      quotas.add(Require.given(quota, "A quota"));
      return this;
    }

    /** Adds a sink for audit events. If it throws, the session ends, as a real one does. */
    public Builder audit(AuditSink sink) {
      sinks.add(Require.given(sink, "An audit sink"));
      return this;
    }

    /**
     * Shares another fake's workspaces, as a second replica or the next deployment would. They
     * expire by that one's clock.
     */
    public Builder sharingWorkspacesWith(FakeSandboxes other) {
      peer = Require.given(other, "The other provider");
      return this;
    }

    /** Reports metrics and traces there, as a real provider does. */
    public Builder telemetry(Telemetry telemetry) {
      this.telemetry = Require.given(telemetry, "The telemetry");
      return this;
    }

    /** Sets where the clock starts. The default is the real time at which the provider is built. */
    public Builder startingAt(Instant time) {
      start = Require.given(time, "A start time");
      return this;
    }

    /** Sets what the provider says of itself. The default isolation is that of gVisor. */
    public Builder capabilities(Capabilities capabilities) {
      this.capabilities = Require.given(capabilities, "The capabilities");
      ownCapabilities = true;
      return this;
    }

    /**
     * Has a provider with {@linkplain #capabilities its own capabilities} read mounted folders and
     * sync to them, as the default one does. Otherwise its mounts start empty and are never synced.
     */
    public Builder realMounts() {
      realMounts = true;
      return this;
    }

    /** Returns a new provider. */
    public FakeSandboxes build() {

      return new FakeSandboxes(this);
    }
  }
}
