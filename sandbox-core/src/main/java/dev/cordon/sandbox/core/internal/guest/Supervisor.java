package dev.cordon.sandbox.core.internal.guest;

import dev.cordon.sandbox.Limits;
import dev.cordon.sandbox.SandboxException;
import dev.cordon.sandbox.core.internal.PythonProgram;
import dev.cordon.sandbox.core.internal.Threads;
import dev.cordon.sandbox.core.internal.backend.ConfiningDriver;
import dev.cordon.sandbox.core.internal.backend.Headroom;
import dev.cordon.sandbox.core.internal.channel.Channel;
import dev.cordon.sandbox.core.internal.channel.ChannelStream;
import dev.cordon.sandbox.core.internal.channel.FrameType;
import dev.cordon.sandbox.core.internal.channel.Kind;
import dev.cordon.sandbox.core.internal.channel.Message;
import dev.cordon.sandbox.core.internal.channel.ProtocolViolation;
import dev.cordon.sandbox.core.internal.engine.Lifecycle;
import dev.cordon.sandbox.core.spi.Machine;
import dev.cordon.sandbox.internal.Text;
import java.time.Duration;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.TimeoutException;
import org.jspecify.annotations.Nullable;

/** The JVM's line to one supervisor, and the reason when that line has gone dead. */
public final class Supervisor {
  private static final String CORE =
      "kinds lean libc linux unheard channel groups tracking writers mirror recent searching"
          + " fileworker rootfs appearance layout seccomp child posixspawn launcher spawner"
          + " spawning machine task tasks network supervisor";
  public static final PythonProgram PROGRAM =
      new PythonProgram(Supervisor.class, "guest", CORE.split(" "));
  private static final PythonProgram ENCLOSING =
      new PythonProgram(
          Supervisor.class,
          "guest",
          CORE.replace("machine", "view disk budget enclosure places machine").split(" "));

  /** How long the supervisor may take over anything that does not wait on the workload. */
  static final Duration PATIENCE = Duration.ofSeconds(60);

  private final Channel channel;
  private final Lifecycle lifecycle;
  private final Set<String> loaded = new HashSet<>();
  private volatile long wokenAt;
  private volatile @Nullable CompletableFuture<Boolean> quiesced;

  /** The lifecycle must end when the channel breaks. */
  public Supervisor(Channel channel, Lifecycle lifecycle) {
    this.channel = channel;
    this.lifecycle = lifecycle;
    wokenAt = nanoTime();
  }

  /** Returns what a machine must be sent before the channel begins. */
  public static byte[] preamble(Machine machine) {
    return (machine instanceof ConfiningDriver.Confined ? PROGRAM : ENCLOSING).preamble();
  }

  /** Returns what tells a supervisor that it is a copy, and which of its residents to keep. */
  public static byte[] afterSnapshot(List<Message> residents) {
    Message note = Message.of(Kind.COPIED);
    residents.forEach(saved -> note.withAll("keep", saved.texts("task")));
    return FrameType.NOTE.frame(0, note.encode());
  }

  /** Returns the first request, which sets up what is fixed for good. */
  public static Message boot(Machine machine, Limits limits, Duration heartbeatPatience) {
    Message boot = Message.of(Kind.BOOT);
    if (machine instanceof ConfiningDriver.Confined local && local.shieldsFirstProcess()) {
      boot.with("shielded", 1);
    }
    if (machine instanceof ConfiningDriver.Confined local && local.acknowledgesAtOnce()) {
      boot.with("promptAcks", 1);
    }
    return boot.with("processes", limits.processes())
        .with("memory", limits.memory())
        .with("lifetime", limits.lifetime().toMillis())
        .with("patience", heartbeatPatience.toMillis())
        .with("millicpus", Math.round(limits.cpus() * 1000))
        .with("disk", limits.disk())
        .with("hardMemory", Headroom.around(limits.memory()))
        .withAll("hidden", machine.hiddenVariables())
        .with(
            "enclosure",
            machine instanceof ConfiningDriver.Confined ? "READY" : machine.enclosure().name());
  }

  /** Adds to a boot request that the workload is to be root, and sends the modules for that. */
  public void askForRoot(Message boot) {
    load("layer");
    load("root");
    boot.with("root", 1);
  }

  /** Sends a request and waits for its one reply. */
  public Message call(Message request) {
    return call(request, () -> {});
  }

  /** The same, with work to do while the reply is on its way. */
  public Message call(Message request, Runnable meanwhile) {
    CompletableFuture<Message> reply = new CompletableFuture<>();
    try (ChannelStream stream = channel.open(request, reply::complete)) {
      meanwhile.run();
      await(CompletableFuture.anyOf(reply, stream.closed()));
      if (!reply.isDone()) {
        throw violated(new ProtocolViolation("no reply to " + request.kind()));
      }
      Message answer = reply.join();
      if (!answer.is(Kind.OK)) {
        throw new SandboxException(
            SandboxException.Code.START_FAILED,
            "The sandbox could not be set up: " + Text.quote(answer.text("text")) + ".");
      }
      return answer;
    } catch (InterruptedException e) {
      throw Threads.interrupted("waiting for the sandbox");
    } catch (ProtocolViolation e) {
      throw violated(e);
    } catch (ExecutionException | TimeoutException e) {
      throw unresponsive("answer a request");
    }
  }

  private void await(CompletableFuture<?> future)
      throws InterruptedException, ExecutionException, TimeoutException {
    while (true) {
      long since = nanoTime();
      try {
        future.get(PATIENCE.toSeconds(), TimeUnit.SECONDS);
        return;
      } catch (TimeoutException e) {
        if (!wasHeldSince(since)) {
          throw e;
        }
      }
    }
  }

  /** Sends a note, which the supervisor acts on before anything sent later. */
  public void tell(Message note) {
    channel.note(note);
  }

  /**
   * Sends a module, once. Few sessions need it, or only a supervisor from an older snapshot does.
   */
  void load(String module) {
    synchronized (loaded) {
      if (loaded.add(module)) {
        String source = PythonProgram.resource(Supervisor.class, "python/guest/" + module + ".py");
        tell(Message.of(Kind.LOAD).with("name", module).with("source", source));
      }
    }
  }

  /**
   * Has the supervisor send all that it has, and then do nothing but wait for {@link #wake}. No
   * byte is in flight in either direction meanwhile, so the machine can be stopped or copied.
   */
  public void quiesce(Runnable onHeld) {
    CompletableFuture<Boolean> reply = new CompletableFuture<>();
    quiesced = reply;
    channel.noteAndHold(Message.of(Kind.QUIESCE), onHeld);
    if (!Threads.settle(CompletableFuture.anyOf(reply, lifecycle.finalCause()), PATIENCE)
        || !reply.isDone()) {
      throw unresponsive("quiesce");
    }
  }

  /** Takes the supervisor's word that it has quiesced. */
  public void heardQuiesced(Message note) {
    CompletableFuture<Boolean> reply = quiesced;
    if (reply == null || reply.isDone()) {
      throw note.unexpected();
    }
    channel.expectSilence();
    reply.complete(true);
  }

  /**
   * Returns whether it has been kept from answering since then, so that a delay is not its fault.
   */
  boolean wasHeldSince(long nanos) {
    return quiesced != null || wokenAt - nanos > 0;
  }

  /** Sends this note, and then all that has been held back. */
  public void wake(Message note) {
    wokenAt = nanoTime();
    quiesced = null;
    channel.release(note);
  }

  /** Returns for how long no process of the workload has run. */
  public Duration quietFor() {
    try {
      return Duration.ofMillis(call(Message.of(Kind.STATUS)).count("quiet"));
    } catch (ProtocolViolation e) {
      throw violated(e);
    }
  }

  /** Destroys the sandbox, unless it had already gone, and returns the exception to throw. */
  SandboxException violated(ProtocolViolation violation) {
    channel.fail(violation);
    return lifecycle.finalCause().join().exception();
  }

  SandboxException unresponsive(String task) {
    channel.fail(new TimeoutException(task));
    return lifecycle.finalCause().join().exception();
  }

  public Channel channel() {
    return channel;
  }

  public Lifecycle lifecycle() {
    return lifecycle;
  }

  long nanoTime() {
    return lifecycle.scheduler().nanoTime();
  }
}
