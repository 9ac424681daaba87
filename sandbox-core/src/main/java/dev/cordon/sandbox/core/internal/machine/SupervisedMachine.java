package dev.cordon.sandbox.core.internal.machine;

import dev.cordon.sandbox.Capabilities;
import dev.cordon.sandbox.Capabilities.Feature;
import dev.cordon.sandbox.SandboxException;
import dev.cordon.sandbox.SandboxException.Code;
import dev.cordon.sandbox.SandboxSpec;
import dev.cordon.sandbox.SessionUsage;
import dev.cordon.sandbox.TeardownReport.Reason;
import dev.cordon.sandbox.core.internal.Threads;
import dev.cordon.sandbox.core.internal.backend.Checkpointable;
import dev.cordon.sandbox.core.internal.backend.ConfiningDriver;
import dev.cordon.sandbox.core.internal.backend.Freezable;
import dev.cordon.sandbox.core.internal.backend.Metered;
import dev.cordon.sandbox.core.internal.backend.RuntimeDriver;
import dev.cordon.sandbox.core.internal.backend.Traced;
import dev.cordon.sandbox.core.internal.channel.Channel;
import dev.cordon.sandbox.core.internal.channel.ChannelStream;
import dev.cordon.sandbox.core.internal.channel.Kind;
import dev.cordon.sandbox.core.internal.channel.Message;
import dev.cordon.sandbox.core.internal.channel.ProtocolViolation;
import dev.cordon.sandbox.core.internal.engine.EndCause;
import dev.cordon.sandbox.core.internal.engine.Lifecycle;
import dev.cordon.sandbox.core.internal.guest.Supervisor;
import dev.cordon.sandbox.core.internal.mount.MountRules;
import dev.cordon.sandbox.core.spi.Boot;
import dev.cordon.sandbox.core.spi.Driver;
import dev.cordon.sandbox.core.spi.Machine;
import dev.cordon.sandbox.core.spi.Remains;
import java.io.IOException;
import java.io.InputStream;
import java.time.Duration;
import java.util.Collections;
import java.util.List;
import java.util.Optional;
import java.util.OptionalLong;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeoutException;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.function.BooleanSupplier;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** One machine and the channel to its supervisor: boots them, watches them and destroys them. */
final class SupervisedMachine implements Channel.Listener {
  /** Hears what is not about the machine's own health. */
  interface Listener extends ConfiningDriver.Monitor {
    void throttled(Duration time);

    void note(Message note);

    void connection(ChannelStream stream, Message purpose);
  }

  /** The cause when the channel has just closed. */
  static final String DIED = "The sandbox died.";

  // A session's own lifetime begins only once its machine is up.
  static final Duration TIME_TO_BOOT = Duration.ofMinutes(2);
  private static final Duration IDLE_BEFORE_FREEZING = Duration.ofSeconds(2);
  private static final Logger LOG = LoggerFactory.getLogger(SupervisedMachine.class);

  final Channel channel = new Channel(this);
  final Supervisor supervisor;
  final Freezer freezer;
  private final Driver driver;
  private final Lifecycle lifecycle;
  private final Listener listener;
  private final Heartbeat heartbeat;
  private final Usage usage = new Usage();
  private final AtomicBoolean claimed = new AtomicBoolean();
  private final CompletableFuture<Optional<Machine>> machine = new CompletableFuture<>();
  private volatile boolean up;

  SupervisedMachine(
      Driver driver,
      Lifecycle lifecycle,
      Supplier<Optional<Duration>> lifetime,
      Listener listener) {
    this.driver = driver;
    this.lifecycle = lifecycle;
    this.listener = listener;
    supervisor = new Supervisor(channel, lifecycle);
    heartbeat =
        new Heartbeat(
            channel,
            lifecycle.scheduler(),
            () -> lifecycle.fail("The sandbox stopped answering heartbeats."));
    freezer = new Freezer(supervisor, heartbeat, () -> (Freezable) get(), lifetime);
  }

  /**
   * Starts the machine, does some work while it comes up, and returns once its limits hold.
   *
   * @return the PATH of its image
   */
  String boot(
      SandboxSpec asked,
      @Nullable InputStream checkpoint,
      List<Message> residents,
      Runnable meanwhile)
      throws IOException {
    if (claimed.getAndSet(true)) {
      throw new SandboxException(Code.SESSION_ENDED, "The sandbox is no longer wanted.");
    }
    Duration lifetime = Collections.max(List.of(asked.limits().lifetime(), TIME_TO_BOOT));
    SandboxSpec spec =
        asked.toBuilder().limits(asked.limits().toBuilder().lifetime(lifetime).build()).build();
    try {
      machine.complete(Optional.of(launch(spec, checkpoint)));
    } finally {
      machine.complete(Optional.empty());
    }
    Machine started = get();
    Capabilities claims = driver.capabilities();
    require(
        !claims.has(Feature.WORKLOAD_AUDIT) || started instanceof Traced, Feature.WORKLOAD_AUDIT);
    require(!claims.has(Feature.SNAPSHOTS) || started instanceof Checkpointable, Feature.SNAPSHOTS);

    Optional<byte[]> compiled =
        driver instanceof ConfiningDriver local
            ? local.compiledSupervisor()
            : runtime().map(RuntimeDriver::preamble);
    byte[] preamble =
        checkpoint != null
            ? Supervisor.afterSnapshot(residents)
            : compiled.orElseGet(() -> Supervisor.preamble(started));
    channel.start(started.output(), started.input(), preamble);
    heartbeat.start();
    Message request = Supervisor.boot(started, started.limits(spec.limits()), Heartbeat.PATIENCE);
    if (isEnclosure()) {
      MountRules.describe(request, spec.mounts());
    }
    if (spec.runsAsRoot() && checkpoint == null) {
      supervisor.askForRoot(request);
    }
    Message reply = supervisor.call(request, meanwhile);
    as(ConfiningDriver.Confined.class).ifPresent(ConfiningDriver.Confined::arm);
    up = true;
    return reply.texts("path").stream().findFirst().orElse("");
  }

  private Machine launch(SandboxSpec spec, @Nullable InputStream checkpoint) throws IOException {
    spec.mounts().forEach(MountRules::check);
    spec.mounts().forEach(mount -> MountRules.requireApart(mount, driver.ownFolders()));
    require(!spec.runsAsRoot() || !isEnclosure(), Feature.ROOT);
    Boot boot =
        new Boot(lifecycle.id(), spec, channel::isClosed, lifecycle::fail, listener::throttled);
    if (checkpoint != null) {
      require(driver instanceof Checkpointable.Restorer, Feature.SNAPSHOTS);
      return ((Checkpointable.Restorer) driver).restore(boot, spec.mounts(), listener, checkpoint);
    }
    if (driver instanceof ConfiningDriver local) {
      return local.boot(boot, spec.mounts(), listener);
    }

    return driver.boot(boot);
  }

  private static void require(boolean kept, Feature claim) {
    if (!kept) {
      throw new SandboxException(
          Code.UNSUPPORTED,
          "The backend claims "
              + claim
              + ", which its machines lack. Take it out of its capabilities.");
    }
  }

  /** Returns whether the supervisor builds the sandbox, so that no folder can be bound into it. */
  boolean isEnclosure() {
    return !(driver instanceof ConfiningDriver);
  }

  /** Returns the driver, if its machines are not Linux. */
  Optional<RuntimeDriver> runtime() {
    return driver instanceof RuntimeDriver runtime ? Optional.of(runtime) : Optional.empty();
  }

  /** Returns whether it has booted and has not been cut off. */
  boolean isUp() {
    return up && !channel.isClosed();
  }

  Machine get() {
    return machine.join().orElseThrow();
  }

  /** Returns the machine, if there is one and it has this optional interface. */
  <T> Optional<T> as(Class<T> type) {
    return machine.join().filter(type::isInstance).map(type::cast);
  }

  /** A frozen guest is not asked. What it said as it quiesced still holds. */
  void measure(SessionUsage.Builder figures) {
    try {
      if (lifecycle.cause().isEmpty()) {
        freezer.askIfAwake(Message.of(Kind.STATUS).with("usage", 1)).ifPresent(usage::hearPresent);
      }
    } catch (ProtocolViolation e) {
      channel.fail(e);
    } catch (SandboxException e) {
      if (lifecycle.cause().isEmpty()) {
        throw e;
      }
    }
    usage.describe(figures);
    as(Metered.class).ifPresent(metered -> metered.measure(figures));
  }

  long roomOnHost() {
    return driver instanceof ConfiningDriver local ? local.roomOnHost() : Long.MAX_VALUE;
  }

  @Override
  public void note(Message note) {
    switch (Kind.of(note)) {
      case PONG -> {
        OptionalLong asked = heartbeat.heardBack(note);
        // The guest's word that nothing is running can only hold up the guest itself.
        if (asked.isPresent() && note.has("calm") && up) {
          Threads.POOL.execute(() -> freezeIfUnusedSince(asked.getAsLong()));
        }
      }
      case QUIESCED -> {
        usage.hearPresent(note);
        supervisor.heardQuiesced(note);
      }
      case USAGE -> listener.throttled(usage.hear(note));
      default -> listener.note(note);
    }
  }

  private void freezeIfUnusedSince(long asked) {
    try {
      freezeIf(
          () ->
              lifecycle
                      .scheduler()
                      .since(asked)
                      .plus(IDLE_BEFORE_FREEZING)
                      .compareTo(lifecycle.unusedFor())
                  <= 0);
    } catch (SandboxException e) {
      LOG.debug("{} ended as it was about to be frozen", lifecycle.id(), e);
    }
  }

  void freezeIf(BooleanSupplier isIdle) {
    if (get() instanceof Freezable) {
      freezer.freezeIfIdle(isIdle);
    }
  }

  @Override
  public void opened(ChannelStream stream, Message purpose) {
    if (!purpose.is(Kind.CONNECTION) && !purpose.is(Kind.CALLER)) {
      throw purpose.unexpected();
    }
    listener.connection(stream, purpose);
  }

  @Override
  public void broken(@Nullable Throwable cause) {
    if (cause instanceof ProtocolViolation) {
      lifecycle.end(
          EndCause.of(
              Reason.PROTOCOL_VIOLATION,
              "The sandbox broke the channel's protocol and was destroyed: it sent "
                  + cause.getMessage()
                  + "."));
    } else if (cause instanceof TimeoutException) {
      lifecycle.fail("The sandbox did not " + cause.getMessage() + " in time.");
    } else if (cause != null) {
      LOG.error("Cordon failed while serving {}", lifecycle.id(), cause);
      lifecycle.fail("Cordon failed while serving it: see the log.");
    } else {
      lifecycle.fail(DIED);
    }
  }

  /**
   * Cuts the machine off, without waiting for anything. One that has not begun to boot never will.
   */
  void disconnect() {
    channel.close();
    heartbeat.stop();
    if (!claimed.getAndSet(true)) {
      machine.complete(Optional.empty());
    }
  }

  /** Waits for a boot that is under way, and destroys what it made. */
  Remains destroy() {
    return machine.join().map(Machine::destroy).map(usage::addTo).orElseGet(Remains::none);
  }
}
