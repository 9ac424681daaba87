package dev.cordon.sandbox.core.internal.machine;

import dev.cordon.sandbox.AuditEvent;
import dev.cordon.sandbox.CodeResult;
import dev.cordon.sandbox.Command;
import dev.cordon.sandbox.Denial;
import dev.cordon.sandbox.ExecResult;
import dev.cordon.sandbox.Limit;
import dev.cordon.sandbox.Limits;
import dev.cordon.sandbox.SandboxFiles;
import dev.cordon.sandbox.SandboxProcess;
import dev.cordon.sandbox.SandboxSpec;
import dev.cordon.sandbox.SessionUsage;
import dev.cordon.sandbox.Snippet;
import dev.cordon.sandbox.SyncReport;
import dev.cordon.sandbox.TeardownReport.Check;
import dev.cordon.sandbox.TeardownReport.Reason;
import dev.cordon.sandbox.core.internal.HeapBudget;
import dev.cordon.sandbox.core.internal.Threads;
import dev.cordon.sandbox.core.internal.audit.Details;
import dev.cordon.sandbox.core.internal.audit.Keys;
import dev.cordon.sandbox.core.internal.backend.Checkpointable;
import dev.cordon.sandbox.core.internal.backend.Traced;
import dev.cordon.sandbox.core.internal.channel.ChannelStream;
import dev.cordon.sandbox.core.internal.channel.Kind;
import dev.cordon.sandbox.core.internal.channel.Message;
import dev.cordon.sandbox.core.internal.egress.Gateway;
import dev.cordon.sandbox.core.internal.egress.SessionAuthority;
import dev.cordon.sandbox.core.internal.egress.Trust;
import dev.cordon.sandbox.core.internal.engine.EndCause;
import dev.cordon.sandbox.core.internal.engine.Lifecycle;
import dev.cordon.sandbox.core.internal.engine.Platform;
import dev.cordon.sandbox.core.internal.engine.Workload;
import dev.cordon.sandbox.core.internal.guest.Commands;
import dev.cordon.sandbox.core.internal.guest.DiskGauge;
import dev.cordon.sandbox.core.internal.guest.Forwards;
import dev.cordon.sandbox.core.internal.guest.GuestFiles;
import dev.cordon.sandbox.core.internal.guest.Supervisor;
import dev.cordon.sandbox.core.internal.interpreter.Interpreters;
import dev.cordon.sandbox.core.internal.mount.CopiedMounts;
import dev.cordon.sandbox.core.internal.mount.MountSite;
import dev.cordon.sandbox.core.internal.time.RateLimit;
import dev.cordon.sandbox.core.internal.workspace.GuestTree;
import dev.cordon.sandbox.core.internal.workspace.SandboxTree;
import dev.cordon.sandbox.core.spi.Driver;
import dev.cordon.sandbox.core.spi.Remains;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.net.InetSocketAddress;
import java.time.Duration;
import java.util.EnumMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.function.Consumer;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Runs a session in a machine. Until a session is attached it has no identity and no policy, and
 * denies everything, so it can wait in a pool for any tenant.
 */
final class MachineWorkload implements Workload, Commands.Surroundings {
  private static final Logger LOG = LoggerFactory.getLogger(MachineWorkload.class);
  private static final Duration FOR_PORTS = Duration.ofSeconds(5);
  private static final Duration FOR_CONNECTIONS = Duration.ofSeconds(2);

  /** What exists only once there is a session. */
  private record Attached(
      Context session,
      Trust trust,
      Gateway gateway,
      Forwards forwards,
      CopiedMounts mounts,
      FinalSync finalSync) {}

  private final Lifecycle lifecycle;
  private final SandboxSpec spec;
  private final SupervisedMachine machine;
  private final Supervisor supervisor;
  private final DiskGauge disk;
  private final Commands commands;
  private final GuestFiles files;
  private final Interpreters interpreters;
  private final GuestFunctions functions;
  private final CompletableFuture<Boolean> bound = new CompletableFuture<>();
  private final Object binding = new Object();
  private volatile @Nullable Attached attached;
  private volatile String imagePath = "";
  private volatile @Nullable Map<String, String> fixedEnvironment;
  private volatile boolean pooled;
  private @Nullable SessionAuthority authority;

  /** Of the spec, only its {@link BootConfig}, its lifetime and who pays for it count. */
  MachineWorkload(Driver driver, SandboxSpec spec, Platform platform) {
    this.spec = spec;
    lifecycle = new Lifecycle(platform);
    machine =
        new SupervisedMachine(
            driver,
            lifecycle,
            () ->
                session()
                    .filter(unused -> bound.isDone())
                    .map(session -> session.lease().remaining()),
            new Events());
    supervisor = machine.supervisor;
    disk = new DiskGauge(supervisor, machine::roomOnHost, spec.limits().disk());
    commands = new Commands(supervisor, this);
    files = new GuestFiles(supervisor, this);
    functions = new GuestFunctions(supervisor);
    interpreters =
        new Interpreters(commands, files, this::environment, machine.runtime().isPresent());
  }

  /** Does all that can be done before the session is known, and then stops using the CPU. */
  void warm(List<String> imports) throws IOException {
    imagePath = machine.boot(spec, null, List.of(), this::authority);
    supervisor.call(
        Environment.bind(environment(), new Trust(this::authority, List.of()).guestFiles()));
    WarmUp.run(this, imports, machine.runtime(), limits().commandTimeout());
    supervisor.call(Message.of(Kind.SPARE));
    machine.freezeIf(() -> true);
    pooled = true;
  }

  /** Tears down a machine that no session has had. */
  CompletableFuture<?> discard() {
    EndCause cause = EndCause.of(Reason.CLOSED, "It was dropped from the pool.");
    lifecycle.end(cause);
    machine.disconnect();
    return CompletableFuture.runAsync(
        () -> {
          try {
            Map<Check, String> left = machine.destroy().failures();
            if (!left.isEmpty()) {
              LOG.error("The pooled sandbox {} left something behind. {}", lifecycle.id(), left);
            }
          } catch (RuntimeException e) {
            LOG.error("The pooled sandbox {} could not be destroyed", lifecycle.id(), e);
          } finally {
            lifecycle.finalCause().complete(cause);
            commands.sessionEnded(cause);
          }
        },
        Threads.POOL);
  }

  /** Returns what completes once its session has opened, or never will. */
  CompletableFuture<?> bound() {
    return bound;
  }

  @Override
  public Lifecycle lifecycle() {
    return lifecycle;
  }

  @Override
  public boolean isPooled() {
    return pooled;
  }

  @Override
  public void attach(Context session) {
    Limits limits = session.spec().limits();
    Trust trust = new Trust(this::authority, session.spec().trust());
    CopiedMounts mounts =
        new CopiedMounts(
            session,
            session.spec().mounts(),
            MountSite.of(supervisor, disk, machine.isEnclosure()));
    attached =
        new Attached(
            session,
            trust,
            new Gateway(session.egress(), trust, limits, session.heap(), supervisor::tell),
            new Forwards(supervisor, limits.connections()),
            mounts,
            new FinalSync(
                machine, commands, mounts, session.workspace(), session.settings().syncTimeout()));
  }

  private Attached attached() {
    return Objects.requireNonNull(attached);
  }

  private Optional<Context> session() {
    return Optional.ofNullable(attached).map(Attached::session);
  }

  @Override
  public Started start(@Nullable InputStream saved) throws IOException {
    SandboxSpec own = attached().session.spec();
    // Sent at once, so that the supervisor writes them while its limits are being set.
    Runnable sendCertificates =
        () -> supervisor.tell(Environment.bind(Map.of(), attached().trust.guestFiles()));
    if (!pooled) {
      List<Message> residents = saved == null ? List.of() : MachineSnapshot.read(saved, own);
      imagePath = machine.boot(own, saved, residents, sendCertificates);
      residents.forEach(interpreters::restore);
    } else if (!own.trust().isEmpty()) {
      sendCertificates.run();
    } else {
      // Any frame thaws it, which can go on while the session is recorded.
      supervisor.tell(Message.of(Kind.LIFETIME));
    }
    machine.get().extend(own.limits().lifetime());
    return new Started(machine.get().limits(own.limits()), machine.get().image());
  }

  @Override
  public SandboxTree tree() {
    return new GuestTree(supervisor, attached().session.spec(), disk);
  }

  @Override
  public void bind() {
    functions.install(attached().session);
    fixedEnvironment = environmentWithoutGrants();
    long lifetime = attached().session.lease().remaining().toMillis();
    supervisor.call(Environment.bind(environment(), Map.of()).with("lifetime", lifetime));
    attached().mounts.fill();
    bound.complete(true);
  }

  @Override
  public void grantsChanged() {
    // The channel keeps order, so the last word is the newest.
    synchronized (binding) {
      supervisor.tell(Environment.bind(environment(), Map.of()));
    }
  }

  @Override
  public Map<String, String> environment() {
    Map<String, String> fixed = fixedEnvironment;
    Map<String, String> env = fixed == null ? environmentWithoutGrants() : fixed;
    return session().map(session -> session.egress().broker().addTo(env)).orElse(env);
  }

  private Map<String, String> environmentWithoutGrants() {
    Map<String, String> own = session().map(session -> session.spec().env()).orElse(Map.of());
    return machine.runtime().isPresent()
        ? Environment.ofRuntime(lifecycle.id(), own)
        : Environment.of(
            lifecycle.id(),
            imagePath,
            Environment.ofMachine(spec, limits(), machine.isEnclosure()),
            functions.addTo(own, imagePath));
  }

  private synchronized SessionAuthority authority() {
    if (authority == null) {
      authority = new SessionAuthority(lifecycle.id());
    }
    return authority;
  }

  @Override
  public SandboxProcess launch(
      Command command,
      boolean background,
      @Nullable Duration timeout,
      Consumer<ExecResult> onExit) {
    machine.runtime().ifPresent(runtime -> runtime.requireFit(command));
    return commands.launch(command, background, timeout, onExit);
  }

  @Override
  public CodeResult runCode(
      Snippet snippet, Duration timeout, Supplier<Consumer<CodeResult>> onStart) {
    machine.runtime().ifPresent(runtime -> runtime.requireFit(snippet));
    return interpreters.run(snippet, timeout, onStart);
  }

  @Override
  public void closeContext(String name) {
    interpreters.closeContext(name);
  }

  @Override
  public String takeBackgroundOutput() {
    return commands.background().take();
  }

  @Override
  public SandboxFiles files() {
    return files;
  }

  @Override
  public Port listen(int sandboxPort, int localPort) {
    if (machine.runtime().isPresent()) {
      throw machine.runtime().get().noPorts();
    }
    return attached().forwards.listen(sandboxPort, localPort);
  }

  @Override
  public SyncReport syncMounts() {
    return attached().mounts.sync();
  }

  @Override
  public Duration quietFor() {
    return supervisor.quietFor();
  }

  @Override
  public void measure(SessionUsage.Builder usage) {
    machine.measure(usage);
  }

  @Override
  public void extend(Duration remaining) {
    machine.get().extend(remaining);
  }

  @Override
  public void leaseChanged() {
    Duration left = attached().session.lease().remaining();
    supervisor.tell(Message.of(Kind.LIFETIME).with("lifetime", left.toMillis()));
  }

  @Override
  public void pause() {
    machine.freezer.pause();
  }

  @Override
  public void resume() {
    machine.freezer.resume();
  }

  @Override
  public void save(OutputStream out) throws IOException {
    Checkpointable source = (Checkpointable) machine.get();
    MachineSnapshot.write(
        out,
        attached().session.spec(),
        interpreters,
        () -> machine.freezer.whileQuiescent(source::checkpoint));
  }

  @Override
  public void denied(Denial denial) {
    commands.denied(denial);
  }

  @Override
  public void hit(Limit limit) {
    commands.hit(limit);
  }

  @Override
  public void policyChanged() {
    attached().gateway.review();
  }

  @Override
  public void cutOff(EndCause cause) {
    attached().finalSync.begin(cause);
    attached().gateway.close();
    attached().forwards.close();
    bound.complete(false);
  }

  @Override
  public Duration longestSync() {
    return attached().finalSync.longest();
  }

  @Override
  public Remains destroy(EndCause cause) {
    attached().finalSync.run(cause);
    return machine.destroy();
  }

  @Override
  public Map<Check, String> finish(EndCause cause) {
    commands.sessionEnded(cause);
    Map<Check, String> failures = new EnumMap<>(Check.class);
    long open =
        attached().gateway.openSockets(FOR_CONNECTIONS)
            + attached().forwards.openSockets(FOR_PORTS);
    if (open > 0) {
      failures.put(Check.CONNECTIONS_CUT, open + " sockets are still open.");
    }
    // Last, so that the waits above count towards its own.
    attached().finalSync.problem().ifPresent(found -> failures.put(Check.MOUNTS_SYNCED, found));
    return failures;
  }

  @Override
  public void drainTrace() {
    machine.as(Traced.class).ifPresent(Traced::finishTrace);
  }

  @Override
  public Limits limits() {
    return session().map(session -> session.lease().limits()).orElse(spec.limits());
  }

  /** With no session, a workload can make the JVM hold only what is free of charge. */
  @Override
  public HeapBudget heap() {
    return session().map(Context::heap).orElseGet(() -> new HeapBudget(0));
  }

  @Override
  public DiskGauge disk() {
    return disk;
  }

  @Override
  public void catchUp() {
    machine.as(Traced.class).ifPresent(Traced::catchUp);
  }

  @Override
  public Runnable timedOut(int task, long since) {
    return attached == null ? () -> {} : attached().finalSync.timedOut(task, since);
  }

  /** Takes what the guest and the backend say to where it belongs. */
  private final class Events implements SupervisedMachine.Listener {
    private final RateLimit starvations = new RateLimit(lifecycle.scheduler(), 1, 10);

    private Optional<Gateway> gateway() {
      return Optional.ofNullable(attached).map(Attached::gateway);
    }

    @Override
    public void note(Message note) {
      switch (Kind.of(note)) {
        case QUESTION ->
            gateway()
                .ifPresentOrElse(
                    gateway -> gateway.question(note),
                    () -> supervisor.tell(Message.of(Kind.ANSWER)));
        case EXHAUSTED -> lifecycle.end(EndCause.limit(Limit.MEMORY, limits()));
        case STARVED -> {
          // A command's leftover child was killed for its memory. It is the guest's word.
          if (starvations.tryTake()) {
            record(AuditEvent.Type.LIMIT_HIT, Keys.LIMIT, Limit.MEMORY);
          }
        }
        default -> throw note.unexpected();
      }
    }

    @Override
    public void connection(ChannelStream stream, Message purpose) {
      if (purpose.is(Kind.CALLER)) {
        functions.accept(stream);
      } else {
        gateway().ifPresentOrElse(gateway -> gateway.accept(stream, purpose), stream::close);
      }
    }

    @Override
    public void memoryPressure() {
      if (machine.isUp()) {
        supervisor.tell(Message.of(Kind.PRESSURE));
      }
    }

    @Override
    public void throttled(Duration time) {
      commands.throttled(time);
    }

    @Override
    public void record(AuditEvent.Type type, Details details) {
      session().ifPresent(session -> session.trail().record(type, details));
    }

    @Override
    public void attempted(InetSocketAddress target, Details details) {
      gateway().ifPresent(gateway -> gateway.attempted(target, details));
    }

    @Override
    public void traceEnded(@Nullable Throwable fault) {
      if (fault == null || !machine.isUp()) {
        lifecycle.fail(SupervisedMachine.DIED);
      } else {
        LOG.error("The trace of {} failed", lifecycle.id(), fault);
        lifecycle.end(
            EndCause.of(Reason.AUDIT_FAILED, "Its kernel's trace could not be read: see the log."));
      }
    }
  }
}
