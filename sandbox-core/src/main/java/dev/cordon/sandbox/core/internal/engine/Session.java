package dev.cordon.sandbox.core.internal.engine;

import dev.cordon.sandbox.AuditEvent;
import dev.cordon.sandbox.Capabilities;
import dev.cordon.sandbox.CodeResult;
import dev.cordon.sandbox.Command;
import dev.cordon.sandbox.Credential;
import dev.cordon.sandbox.Desktop;
import dev.cordon.sandbox.ExecResult;
import dev.cordon.sandbox.ForwardedPort;
import dev.cordon.sandbox.GuardedPort;
import dev.cordon.sandbox.HostFunction;
import dev.cordon.sandbox.Identity;
import dev.cordon.sandbox.Limits;
import dev.cordon.sandbox.Restored;
import dev.cordon.sandbox.SandboxException;
import dev.cordon.sandbox.SandboxException.Code;
import dev.cordon.sandbox.SandboxFiles;
import dev.cordon.sandbox.SandboxProcess;
import dev.cordon.sandbox.SandboxSession;
import dev.cordon.sandbox.SandboxSpec;
import dev.cordon.sandbox.SessionInfo;
import dev.cordon.sandbox.SessionUsage;
import dev.cordon.sandbox.Snapshot;
import dev.cordon.sandbox.Snippet;
import dev.cordon.sandbox.SyncReport;
import dev.cordon.sandbox.TeardownReport;
import dev.cordon.sandbox.TeardownReport.Reason;
import dev.cordon.sandbox.core.internal.HeapBudget;
import dev.cordon.sandbox.core.internal.Threads;
import dev.cordon.sandbox.core.internal.audit.AuditTrail;
import dev.cordon.sandbox.core.internal.audit.CallLog;
import dev.cordon.sandbox.core.internal.audit.Details;
import dev.cordon.sandbox.core.internal.audit.Keys;
import dev.cordon.sandbox.core.internal.audit.PolicyInForce;
import dev.cordon.sandbox.core.internal.audit.Recorder;
import dev.cordon.sandbox.core.internal.credentials.Grant;
import dev.cordon.sandbox.core.internal.desktop.Desktops;
import dev.cordon.sandbox.core.internal.egress.Egress;
import dev.cordon.sandbox.core.internal.fleet.Member;
import dev.cordon.sandbox.core.internal.function.Functions;
import dev.cordon.sandbox.core.internal.workspace.Hold;
import dev.cordon.sandbox.core.internal.workspace.LastingWorkspace;
import dev.cordon.sandbox.internal.Require;
import java.lang.ref.WeakReference;
import java.time.Duration;
import java.time.Instant;
import java.util.Collection;
import java.util.Collections;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.function.Consumer;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/**
 * One session: admits each of the application's calls, records it, and only then passes it to the
 * {@link Workload}. A trail that fails ends the session, so the {@link Lifecycle} is asked again
 * after each record. Changes share no lock, so one that waits for a sink cannot hold up a cut.
 */
final class Session implements SandboxSession, Member {
  private final Workload workload;
  private final Lifecycle lifecycle;
  private final SandboxSpec spec;
  private final Capabilities backend;
  private final Settings settings;
  private final AuditTrail trail;
  private final CallLog log;
  private final Egress egress;
  private final Functions functions;
  private final Lease lease;
  private final Forwarding forwarding;
  private final Desktops desktops;
  private final OwnCommands commands;
  private final PolicyChanges policy;
  private final Snapshots snapshots;
  private final Teardown teardown;
  private final Calls calls;
  private final Retirement retirement;
  private final @Nullable LastingWorkspace workspace;
  private final Object pausing = new Object();
  private volatile WeakReference<SessionHandle> handle = new WeakReference<>(null);

  Session(
      Workload workload,
      SandboxSpec spec,
      Capabilities backend,
      Settings settings,
      HeapBudget heap,
      @Nullable Hold hold,
      boolean mayUseMemory,
      Consumer<Session> onGone) {
    this.workload = workload;
    this.spec = spec;
    this.backend = backend;
    this.settings = settings;
    lifecycle = workload.lifecycle();
    trail = new AuditTrail(lifecycle, spec, settings.audit());
    log = new CallLog(trail);
    egress = new Egress(spec, settings.platform(), settings.proxy(), trail, workload);
    functions = new Functions(spec, lifecycle, trail, heap, workload::hit, this::handle);
    lease = new Lease(lifecycle, spec.limits());
    calls = new Calls(lifecycle);
    workspace =
        hold == null
            ? null
            : new LastingWorkspace(
                hold, mayUseMemory, spec, backend, lifecycle, trail, trail.observer(), heap);
    retirement = new Retirement(lifecycle, calls, workspace, workload::save);
    forwarding = new Forwarding(workload, trail);
    commands = new OwnCommands(lifecycle.scheduler());
    desktops =
        new Desktops(
            settings.platform().display(workload, lease),
            lifecycle,
            trail,
            heap,
            port -> forwardWithToken(port, 0, Desktops.VIEWER));
    Workload.Context context =
        new Workload.Context(
            lifecycle, spec, settings, trail, egress, functions, lease, heap, workspace);
    policy = new PolicyChanges(workload, context);
    snapshots = new Snapshots(workload, context, backend);
    teardown = new Teardown(workload, context, () -> onGone.accept(this));
    workload.attach(context);
  }

  /** Returns what the application holds. If this throws, the session has been torn down. */
  SandboxSession open() {
    try {
      lifecycle.adopt(teardown);
      Workload.Started started = snapshots.start();
      lease.start(started.limits());
      record(
          AuditEvent.Type.SESSION_OPENED,
          Details.of(Keys.BACKEND, backend)
              .with(Keys.IMAGE, started.image().or(spec::image).orElse("default"))
              .with(Keys.LIMITS, lease.limits())
              .with(
                  Keys.START,
                  isPooled()
                      ? "pool"
                      : startsFromMemory()
                          ? "workspace"
                          : spec.snapshot().map(Snapshot::toString).orElse("boot"))
              .with(PolicyInForce.details(spec, settings.proxy())));
      Optional.ofNullable(workspace).ifPresent(kept -> kept.restore(workload.tree()));
      egress.setAllowlist(spec.allowlist(), () -> {});
      spec.credentials().forEach(egress.broker()::grant);
      workload.bind();
      lifecycle.use();
      lease.watchIdleness(this::idleFor, retirement::whenIdle);
      Optional.ofNullable(workspace).ifPresent(kept -> kept.opened(retirement));
      lifecycle.move(State.OPENING, State.RUNNING);
    } catch (RuntimeException | Error e) {
      lifecycle.fail("It could not be opened. " + e.getMessage());
      TeardownReport report = awaitTeardown(Duration.ZERO);
      boolean halted =
          Set.of(Reason.DESTROYED, Reason.CLOSED, Reason.JVM_EXIT).contains(report.reason());
      if (e instanceof SandboxException failure
          && (halted || failure.code() == Code.SESSION_ENDED)) {
        throw new SandboxException(
            halted ? Code.HALTED : Code.START_FAILED,
            "The sandbox ended while it was opening. " + report.explanation());
      }
      throw e;
    }
    SessionHandle held =
        new SessionHandle(this, log, calls, settings.platform().endsForgottenSessions());
    handle = new WeakReference<>(held);
    return held.proxy;
  }

  boolean startsFromMemory() {
    return restored().filter(found -> found.kept() == Restored.Kept.VARIABLES).isPresent();
  }

  @Override
  public ExecResult exec(Command command) {
    return launch(command, false, policy.timeout(command.timeout())).waitFor();
  }

  @Override
  public SandboxProcess start(Command command) {
    return launch(command, true, command.timeout().orElse(null));
  }

  private SandboxProcess launch(Command command, boolean background, @Nullable Duration timeout) {
    lifecycle.useAwake();
    egress.expect(spec.env(), command.env(), command.shellLine(), command.arguments());
    return commands.track(
        log.started(command), onExit -> workload.launch(command, background, timeout, onExit));
  }

  @Override
  public CodeResult runCode(Snippet snippet) {
    Duration timeout = policy.timeout(snippet.timeout());
    lifecycle.useAwake();
    egress.expect(spec.env(), snippet.code());
    // A cell starts only when its interpreter is free.
    Supplier<Consumer<CodeResult>> onStart = () -> log.started(snippet);
    return functions.reentry().run(snippet, () -> workload.runCode(snippet, timeout, onStart));
  }

  @Override
  public void closeContext(String name) {
    change(() -> workload.closeContext(name));
  }

  @Override
  public String takeBackgroundOutput() {
    lifecycle.useAwake();
    return workload.takeBackgroundOutput();
  }

  @Override
  public SandboxFiles files() {
    return workload.files();
  }

  @Override
  public ForwardedPort forward(int sandboxPort, int localPort) {
    lifecycle.use();
    ForwardedPort port = forwarding.open(sandboxPort, localPort);
    lifecycle.use();
    return port;
  }

  @Override
  public GuardedPort forwardWithToken(int sandboxPort, int localPort) {
    return forwardWithToken(sandboxPort, localPort, "/");
  }

  private GuardedPort forwardWithToken(int sandboxPort, int localPort, String firstPage) {
    lifecycle.use();
    GuardedPort port = forwarding.openGuarded(sandboxPort, localPort, firstPage);
    lifecycle.use();
    return port;
  }

  @Override
  public Desktop desktop() {
    return desktops().open();
  }

  @Override
  public Desktop desktop(int width, int height) {
    return desktops().open(width, height);
  }

  private Desktops desktops() {
    if (!backend.isolation().isAtLeast(Capabilities.Isolation.SHARED_KERNEL)) {
      throw new SandboxException(
          Code.UNSUPPORTED, "A desktop needs a backend with a kernel, such as gVisor or Docker.");
    }
    return desktops;
  }

  @Override
  public SyncReport syncMounts() {
    lifecycle.useAwake();
    SyncReport report = asOneCall(workload::syncMounts);
    if (Thread.currentThread().isInterrupted()) {
      throw Threads.interrupted("syncing mounts");
    }
    lifecycle.use();
    return report;
  }

  @Override
  public SyncReport saveWorkspace() {
    if (workspace == null) {
      throw Require.invalid("The session has no workspace to save. Name one in its spec.");
    }
    lifecycle.useAwake();
    return asOneCall(workspace::save);
  }

  @Override
  public Optional<Restored> restored() {
    return Optional.ofNullable(workspace).map(LastingWorkspace::restored);
  }

  @Override
  public <T> T asOneCall(Supplier<T> calls) {
    lifecycle.beginCall();
    try {
      return calls.get();
    } finally {
      lifecycle.endCall();
    }
  }

  @Override
  public void extend(Duration more) {
    Require.positive(more, "An extension");
    change(() -> policy.extend(more));
  }

  @Override
  public void setAllowlist(Collection<String> rules) {
    change(() -> policy.setAllowlist(rules));
  }

  @Override
  public void grant(Credential credential) {
    change(() -> policy.grant(credential));
  }

  @Override
  public void renew(String credentialName) {
    change(() -> policy.renew(credentialName));
  }

  @Override
  public void revoke(String credentialName) {
    change(() -> policy.revoke(credentialName));
  }

  @Override
  public void lockDown() {
    change(policy::lockDown);
  }

  @Override
  public void pause() {
    Admission.requireSnapshots(backend);
    change(
        () -> {
          synchronized (pausing) {
            if (!lifecycle.move(State.RUNNING, State.PAUSED)) {
              return;
            }
            workload.pause();
          }
          record(AuditEvent.Type.SESSION_PAUSED, Details.NONE);
        });
  }

  @Override
  public void resume() {
    change(
        () -> {
          if (state() == State.PAUSED) {
            record(AuditEvent.Type.SESSION_RESUMED, Details.NONE);
            synchronized (pausing) {
              if (state() == State.PAUSED) {
                workload.resume();
                lifecycle.move(State.PAUSED, State.RUNNING);
              }
            }
          }
        });
  }

  /** Returns for how long there has been no call, and no process that was not paused. */
  private Duration idleFor() {
    synchronized (pausing) {
      Duration quiet =
          state() == State.PAUSED
              ? lifecycle.unusedFor()
              : desktops.isInUse() ? commands.quietFor() : workload.quietFor();
      return Collections.min(List.of(quiet, lifecycle.unusedFor()));
    }
  }

  @Override
  public void save(Snapshot snapshot) {
    Admission.requireSnapshots(backend);
    functions.reentry().requireMayAwaitCode();
    snapshots.save(snapshot);
    lifecycle.use();
  }

  private void change(Runnable change) {
    lifecycle.use();
    change.run();
    lifecycle.use();
  }

  /** Records what is about to be done, and throws if the session has ended over that. */
  private void record(AuditEvent.Type type, Details details) {
    trail.record(type, details);
    lifecycle.use();
  }

  @Override
  public void close() {
    end(EndCause.of(Reason.CLOSED, "The application closed it."));
    awaitTeardown(Duration.ZERO);
  }

  @Override
  public void end(EndCause cause) {
    lifecycle.end(cause);
  }

  Retirement retirement() {
    return retirement;
  }

  @Override
  public TeardownReport awaitTeardown(Duration waited) {
    return teardown.await(waited);
  }

  @Override
  public void onEnd(Consumer<TeardownReport> listener) {
    teardown.onEnd(listener);
  }

  @Override
  public Optional<TeardownReport> teardown() {
    return teardown.report();
  }

  @Override
  public String id() {
    return lifecycle.id();
  }

  @Override
  public Identity identity() {
    return spec.identity();
  }

  @Override
  public State state() {
    return lifecycle.state();
  }

  @Override
  public Limits limits() {
    return lease.limits();
  }

  @Override
  public Capabilities capabilities() {
    return backend;
  }

  @Override
  public SessionUsage usage() {
    SessionUsage.Builder usage = SessionUsage.builder();
    teardown().ifPresentOrElse(end -> usage.cpuTime(end.cpuTime()), () -> workload.measure(usage));
    return usage
        .bytesSent(egress.traffic().sent())
        .bytesReceived(egress.traffic().received())
        .build();
  }

  @Override
  public Instant expiresAt() {
    return lease.expiresAt();
  }

  @Override
  public boolean asksForApproval() {
    return egress.asksForApproval();
  }

  @Override
  public List<String> allowlist() {
    return egress.allowlist();
  }

  @Override
  public List<Credential> credentials() {
    return egress.broker().grants().stream().filter(Grant::isLive).map(Grant::credential).toList();
  }

  @Override
  public List<HostFunction> functions() {
    return functions.available();
  }

  Optional<SandboxSession> handle() {
    return Optional.ofNullable(handle.get()).map(held -> held.proxy);
  }

  boolean isPooled() {
    return workload.isPooled();
  }

  @Override
  public Recorder trail() {
    return trail;
  }

  @Override
  public SessionInfo info() {
    return SessionInfo.of(id(), identity(), state(), expiresAt());
  }

  @Override
  public String toString() {
    return info().toString();
  }
}
