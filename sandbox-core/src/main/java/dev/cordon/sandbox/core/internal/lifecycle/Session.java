package dev.cordon.sandbox.core.internal.lifecycle;

import dev.cordon.sandbox.AuditEvent;
import dev.cordon.sandbox.Capabilities;
import dev.cordon.sandbox.Denial;
import dev.cordon.sandbox.Limit;
import dev.cordon.sandbox.SandboxException;
import dev.cordon.sandbox.SandboxFiles;
import dev.cordon.sandbox.SandboxSession.State;
import dev.cordon.sandbox.SandboxSpec;
import dev.cordon.sandbox.SessionInfo;
import dev.cordon.sandbox.TeardownReport;
import dev.cordon.sandbox.TeardownReport.Check;
import dev.cordon.sandbox.TeardownReport.Reason;
import dev.cordon.sandbox.core.internal.Threads;
import dev.cordon.sandbox.core.internal.audit.AuditTrail;
import dev.cordon.sandbox.core.internal.backend.Driver;
import dev.cordon.sandbox.core.internal.backend.Machine;
import dev.cordon.sandbox.core.internal.backend.PythonProgram;
import dev.cordon.sandbox.core.internal.channel.Channel;
import dev.cordon.sandbox.core.internal.channel.ChannelStream;
import dev.cordon.sandbox.core.internal.channel.Message;
import dev.cordon.sandbox.core.internal.channel.ProtocolViolation;
import dev.cordon.sandbox.core.internal.egress.Gateway;
import dev.cordon.sandbox.core.internal.guest.Commands;
import dev.cordon.sandbox.core.internal.guest.EndCause;
import dev.cordon.sandbox.core.internal.guest.GuestFiles;
import dev.cordon.sandbox.core.internal.guest.Supervisor;
import dev.cordon.sandbox.core.internal.interpreter.Interpreters;
import dev.cordon.sandbox.internal.CallLog;
import java.net.InetSocketAddress;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeoutException;
import java.util.concurrent.atomic.AtomicReference;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * One sandbox's parts, and its way from opening to teardown.
 *
 * <p>Whatever ends a session calls {@link #end}, and the first call wins. It shuts every door on
 * the calling thread, without waiting for anything. The rest of teardown runs on the pool, where no
 * interrupt of a caller can cut it short.
 */
final class Session implements Channel.Listener, Machine.Events, Gateway.Observer {
  static final Duration LONGEST_TEARDOWN = Duration.ofSeconds(30);

  private static final Logger LOG = LoggerFactory.getLogger(Session.class);

  private final String id;
  private final SandboxSpec spec;
  private final Consumer<Session> onGone;
  private final AtomicReference<@Nullable EndCause> firstCause = new AtomicReference<>();
  private final CompletableFuture<Optional<Machine>> machine = new CompletableFuture<>();
  private final CompletableFuture<EndCause> finalCause = new CompletableFuture<>();
  private final CompletableFuture<TeardownReport> report = new CompletableFuture<>();
  private final CompletableFuture<Boolean> recorded = new CompletableFuture<>();
  private final AuditTrail trail;
  private final Channel channel;
  private final Supervisor supervisor;
  private final Commands commands;
  private final SandboxFiles files;
  private final Interpreters interpreters;
  private final Gateway gateway;
  private final Lease lease;
  private volatile boolean opened;
  private volatile @Nullable Capabilities backend;

  Session(String id, SandboxSpec spec, Settings settings, Consumer<Session> onGone) {
    this.id = id;
    this.spec = spec;
    this.onGone = onGone;
    trail =
        new AuditTrail(
            id,
            spec,
            settings.sinks(),
            settings.hashesOnly(),
            () -> end(EndCause.of(Reason.AUDIT_FAILED, "An audit sink failed: see the log.")),
            () -> end(EndCause.limit(Limit.AUDIT, spec.limits())));
    channel = new Channel(this, Supervisor.PROGRAM.preamble());
    supervisor = new Supervisor(channel, finalCause);
    CallLog log = new CallLog(trail);
    commands =
        new Commands(supervisor, spec.limits(), log, trail.redactor(), () -> machine().catchUp());
    GuestFiles guestFiles = new GuestFiles(supervisor, spec.limits());
    files = log.recording(guestFiles);
    interpreters =
        new Interpreters(supervisor, commands, guestFiles, spec.limits(), log, this::environment);
    gateway =
        new Gateway(id, spec, settings.network(), settings.proxy(), trail, this, channel::note);
    lease = new Lease(spec.limits(), channel, supervisor, this::end);
  }

  /** Boots and binds. If that fails, the session has been torn down by the time this throws. */
  void open(Driver driver) {
    try {
      lease.start();
      backend = driver.capabilities();
      Machine booted = boot(driver);
      // Made while the machine comes up.
      Map<String, byte[]> certificates = gateway.trust().guestFiles();
      supervisor.call(Supervisor.boot(spec.limits(), booted.enclosure(), Lease.HEARTBEAT_PATIENCE));
      booted.arm();
      trail.record(
          AuditEvent.Type.SESSION_OPENED,
          "backend",
          driver.capabilities(),
          "allow",
          spec.allowlist(),
          "limits",
          spec.limits());
      gateway.setAllowlist(spec.allowlist());
      spec.credentials().forEach(gateway.broker()::grant);
      supervisor.call(Binding.withFiles(binding(), certificates));
      supervisor.use();
      lease.watchIdleness();
      opened = true;
    } catch (RuntimeException | Error e) {
      end(EndCause.of(Reason.SANDBOX_FAILED, "It could not be opened. " + e.getMessage()));
      TeardownReport teardown = awaitTeardown(LONGEST_TEARDOWN);
      if (e instanceof SandboxException failure
          && failure.code() == SandboxException.Code.SESSION_ENDED) {
        throw new SandboxException(
            teardown.reason() == Reason.DESTROYED || teardown.reason() == Reason.CLOSED
                ? SandboxException.Code.HALTED
                : SandboxException.Code.START_FAILED,
            "The sandbox ended while it was opening. " + teardown.explanation());
      }
      throw e;
    }
  }

  private Machine boot(Driver driver) {
    try {
      Machine booted =
          driver.boot(
              new Driver.Boot(
                  id,
                  spec.identity(),
                  spec.image().orElse(null),
                  spec.mounts(),
                  spec.limits(),
                  PythonProgram.ARGUMENTS),
              this);
      machine.complete(Optional.of(booted));
      channel.start(booted.output(), booted.input());
      return booted;
    } finally {
      machine.complete(Optional.empty());
    }
  }

  Message binding() {
    return Binding.of(environment());
  }

  private Map<String, String> environment() {
    return Binding.environment(id, spec, gateway.broker().standIns());
  }

  void end(EndCause cause) {
    if (firstCause.compareAndSet(null, cause)) {
      channel.close();
      gateway.close();
      List<String> revoked = gateway.broker().close();
      lease.stop();
      Threads.POOL.execute(() -> tearDown(cause, revoked));
    } else {
      // The first caller may be halfway through, and this one may count on the doors being shut.
      channel.close();
    }
  }

  private void tearDown(EndCause suspected, List<String> revoked) {
    Teardown teardown = new Teardown(id, lease, suspected);
    teardown.destroy(machine.join());
    finalCause.complete(teardown.cause());
    commands.sessionEnded(teardown.cause());
    TeardownReport checked = teardown.check(gateway);
    onGone.accept(this);
    report.complete(checked);
    if (!checked.isClean()) {
      LOG.error("Teardown left something behind. {}", checked);
    }
    machine.join().ifPresent(Machine::finishTrace);
    Teardown.record(trail, revoked, checked);
    recorded.complete(true);
  }

  /** Waits for a teardown that has begun. If time runs out, the report says what is unchecked. */
  TeardownReport awaitTeardown(Duration patience) {
    Threads.settle(recorded, patience);
    if (report.isDone()) {
      return report.join();
    }
    EndCause cause = Objects.requireNonNull(firstCause.get());
    TeardownReport.Builder late = TeardownReport.builder(id, cause.reason(), cause.explanation());
    for (Check check : Check.values()) {
      late.failure(check, "Not checked yet, since teardown is still under way.");
    }
    LOG.error("The teardown of {} is taking too long.", id);
    return late.build();
  }

  void onEnd(Consumer<TeardownReport> listener) {
    Runnable call =
        () -> {
          try {
            listener.accept(report.join());
          } catch (RuntimeException e) {
            LOG.warn("A listener for the end of {} failed", id, e);
          }
        };
    // On a thread of its own, so that a slow listener delays neither close() nor another listener.
    boolean over = report.isDone();
    Threads.whenDone(report, over ? call : () -> Threads.POOL.execute(call));
  }

  @Override
  public void note(Message note) {
    switch (note.kind()) {
      case "pong" -> lease.heardBack(note);
      case "question" -> gateway.question(note);
      case "starved" -> commands.leftoverStarved();
      default -> throw note.unexpected();
    }
  }

  @Override
  public void opened(ChannelStream stream, Message purpose) {
    if (!purpose.kind().equals("connection")) {
      throw purpose.unexpected();
    }
    gateway.accept(stream, purpose);
  }

  @Override
  public void broken(@Nullable Throwable fault) {
    if (fault instanceof ProtocolViolation) {
      end(
          EndCause.of(
              Reason.PROTOCOL_VIOLATION,
              "The sandbox broke the channel's protocol and was destroyed: it sent "
                  + fault.getMessage()
                  + "."));
    } else if (fault instanceof TimeoutException) {
      end(
          EndCause.of(
              Reason.SANDBOX_FAILED, "The sandbox did not " + fault.getMessage() + " in time."));
    } else if (fault != null) {
      LOG.error("Cordon failed while serving {}", id, fault);
      end(EndCause.of(Reason.SANDBOX_FAILED, "Cordon failed while serving it: see the log."));
    } else {
      end(Teardown.DIED);
    }
  }

  @Override
  public void memoryPressure() {
    if (opened) {
      channel.note(Message.of("pressure"));
    }
  }

  @Override
  public void throttled(Duration time) {
    commands.throttled(time);
  }

  @Override
  public void observed(AuditEvent.Type type, Object... details) {
    trail.record(type, details);
  }

  @Override
  public void attempted(InetSocketAddress target, Object... details) {
    gateway.attempted(target, details);
  }

  @Override
  public void traceEnded(@Nullable Throwable fault) {
    if (fault == null || !opened) {
      end(Teardown.DIED);
    } else if (firstCause.get() == null) {
      LOG.error("The trace of {} failed", id, fault);
      end(EndCause.of(Reason.AUDIT_FAILED, "Its kernel's trace could not be read: see the log."));
    }
  }

  @Override
  public void lost(String explanation) {
    end(EndCause.of(Reason.SANDBOX_FAILED, explanation));
  }

  @Override
  public boolean isAbandoned() {
    return firstCause.get() != null;
  }

  Capabilities capabilities() {
    return Objects.requireNonNull(backend);
  }

  @Override
  public void denied(Denial denial) {
    commands.denied(denial);
  }

  @Override
  public void hit(Limit limit) {
    commands.hit(limit);
  }

  State state() {
    if (firstCause.get() != null) {
      return report.isDone() ? State.ENDED : State.CLOSING;
    }
    return opened ? State.RUNNING : State.OPENING;
  }

  SessionInfo info() {
    return SessionInfo.of(id, spec.identity(), state(), lease.expiresAt());
  }

  Optional<TeardownReport> teardown() {
    return report.isDone() ? Optional.of(report.join()) : Optional.empty();
  }

  Machine machine() {
    return machine.join().orElseThrow();
  }

  String id() {
    return id;
  }

  SandboxSpec spec() {
    return spec;
  }

  AuditTrail trail() {
    return trail;
  }

  Supervisor supervisor() {
    return supervisor;
  }

  Commands commands() {
    return commands;
  }

  Interpreters interpreters() {
    return interpreters;
  }

  SandboxFiles files() {
    return files;
  }

  Gateway gateway() {
    return gateway;
  }

  Lease lease() {
    return lease;
  }
}
