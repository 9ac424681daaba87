package dev.cordon.sandbox.gvisor.internal;

import dev.cordon.sandbox.Limit;
import dev.cordon.sandbox.SandboxException;
import dev.cordon.sandbox.SessionUsage;
import dev.cordon.sandbox.core.internal.Threads;
import dev.cordon.sandbox.core.internal.backend.Checkpointable;
import dev.cordon.sandbox.core.internal.backend.ConfiningDriver;
import dev.cordon.sandbox.core.internal.backend.Metered;
import dev.cordon.sandbox.core.internal.backend.Traced;
import dev.cordon.sandbox.core.internal.channel.Message;
import dev.cordon.sandbox.core.internal.channel.PipeOutput;
import dev.cordon.sandbox.core.spi.Boot;
import dev.cordon.sandbox.core.spi.Remains;
import dev.cordon.sandbox.gvisor.internal.trace.Tracer;
import dev.cordon.sandbox.images.internal.Root;
import dev.cordon.sandbox.internal.Text;
import java.io.FileInputStream;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.Optional;
import java.util.Queue;
import java.util.UUID;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentLinkedQueue;

/** One gVisor sandbox, which the warden runs and this JVM talks to directly. */
final class GvisorMachine implements ConfiningDriver.Confined, Traced, Checkpointable, Metered {
  // The JVM keeps the real deadline. The warden's is for a JVM that cannot.
  private static final Duration LIFETIME_GRACE = Duration.ofSeconds(1);
  private static final Duration FOR_STARTING = Duration.ofSeconds(60);
  private static final Duration FOR_SAVING = Duration.ofMinutes(10);
  private static final Duration FOR_DESTROYING = Duration.ofSeconds(15);
  private static final Duration FOR_MEASURING = Duration.ofSeconds(10);
  private static final String CROWDED =
      "The host, or the application's own cgroup, ran out of memory. Give it more, or run fewer"
          + " sandboxes at once.";

  private final Warden warden;
  private final Boot boot;
  private final String id;
  private final Root root;
  private final ConfiningDriver.Monitor events;
  private final Runnable sweep;
  private final HostResources resources;
  private final Tracer tracer;
  private final CompletableFuture<Message> launched = new CompletableFuture<>();
  private final CompletableFuture<Message> armed = new CompletableFuture<>();
  private final CompletableFuture<Message> gone = new CompletableFuture<>();
  private volatile CompletableFuture<Message> done = new CompletableFuture<>();
  private final Queue<CompletableFuture<Message>> measurements = new ConcurrentLinkedQueue<>();
  private volatile boolean frozen;
  private boolean shieldsFirstProcess;
  private boolean acknowledgesAtOnce;
  private final CheckpointFolder checkpoint;
  private InputStream output = InputStream.nullInputStream();
  private OutputStream input = OutputStream.nullOutputStream();

  private GvisorMachine(
      Warden warden,
      Boot boot,
      Root root,
      CheckpointFolder checkpoint,
      ConfiningDriver.Monitor events,
      Runnable sweep) {
    this.root = root;
    this.warden = warden;
    this.boot = boot;
    this.id = boot.id();
    this.events = events;
    this.sweep = sweep;
    Path socket = warden.folder().resolve(id + ".trace");
    this.checkpoint = checkpoint;
    this.resources = new HostResources(warden.folder().resolve(id), socket, checkpoint.path());
    try {
      this.tracer = new Tracer(socket, events, boot.runsAsRoot());
    } catch (IOException e) {
      throw Prerequisites.unavailable("Cannot listen for gVisor's trace: " + e.getMessage() + ".");
    }
  }

  /** Has the warden start one. {@link #attach} or {@link #restore} must follow. */
  static GvisorMachine launch(
      Warden warden,
      Prerequisites.Runsc runsc,
      Message launch,
      Root root,
      CheckpointFolder checkpoint,
      Boot boot,
      ConfiningDriver.Monitor events,
      Runnable sweep) {
    GvisorMachine machine = new GvisorMachine(warden, boot, root, checkpoint, events, sweep);
    List<String> flags = launch.texts("flag");
    machine.shieldsFirstProcess = flags.contains(GvisorDriver.SHIELD);
    // The oldest release has no such flag, and large writes do not stall there.
    machine.acknowledgesAtOnce = flags.contains(GvisorDriver.PROMPT_ACKS) || runsc.isOldest();
    warden.listen(machine.id, machine::hear);
    launch.with("trace", machine.tracer.config());
    warden.send(launch.with("lifetime", boot.limits().lifetime().plus(LIFETIME_GRACE).toMillis()));
    return machine;
  }

  /** Takes over the channel's pipes from the warden. */
  GvisorMachine attach() {
    try {
      Message pipes = await(launched);
      if (gone.isDone()) {
        // The warden's pid may have passed to another process.
        throw new IOException("It ended.");
      }
      open(pipes);
      return this;
    } catch (IOException e) {
      throw startFailure(e);
    }
  }

  private void open(Message pipes) throws IOException {
    Path toGuest = warden.descriptor(pipes.count("input"));
    Path fromGuest = warden.descriptor(pipes.count("output"));
    input = new PipeOutput(toGuest);
    try {
      output = new FileInputStream(fromGuest.toFile());
      // The warden holds both until told, so the numbers cannot have passed to another sandbox.
      warden.send(order("attached"));
    } catch (IOException e) {
      input.close();
      throw e;
    }
  }

  /** Fills the checkpoint's folder while gVisor starts, and has it loaded once it is whole. */
  GvisorMachine restore(InputStream saved) throws IOException {
    try {
      checkpoint.readFrom(saved);
    } catch (IOException | RuntimeException | Error e) {
      if (e instanceof IOException fault && gone.isDone()) {
        // The folder has gone with the warden, and the snapshot is not to blame.
        throw startFailure(fault);
      }
      abandon();
      throw e;
    }
    attach();
    warden.send(order("restoring"));
    try {
      input.write('\n');
      return this;
    } catch (IOException e) {
      SandboxException failure = startFailure(e);
      input.close();
      output.close();
      throw failure;
    }
  }

  private Message await(CompletableFuture<Message> step) throws IOException {
    Threads.settle(CompletableFuture.anyOf(step, gone), FOR_STARTING);
    if (step.isDone()) {
      return step.join();
    }
    if (gone.isDone()) {
      throw new IOException("It ended.");
    }
    // A warden that hangs is holding no sandbox to its limits, so they all end with it.
    warden.kill();
    throw new IOException("The warden did not answer.");
  }

  private Remains abandon() {
    // Or the warden would go on holding the pipes.
    warden.send(order("attached"));
    return destroy();
  }

  private SandboxException startFailure(IOException cause) {
    String said = abandon().lastWords().strip();
    return new SandboxException(
        SandboxException.Code.START_FAILED,
        "The sandbox did not start: "
            + Text.quote(said.isEmpty() ? String.valueOf(cause.getMessage()) : said)
            + ". Run \"cordon doctor\".");
  }

  private Message order(String kind) {
    return Message.of(kind).with("id", id);
  }

  private void hear(Message message) {
    switch (message.kind()) {
      case "launched" -> {
        resources.add(message);
        launched.complete(message);
      }
      case "armed" -> {
        resources.add(message);
        armed.complete(message);
      }
      case "done" -> done.complete(message);
      case "measured" -> measurements.remove().complete(message);
      case "pressure" -> events.memoryPressure();
      case "throttled" -> boot.throttled(Duration.ofMillis(message.count("millis")));
      default -> {
        // Before anyone hears that it is gone, and so may expect to prune its image.
        root.release().run();
        gone.complete(message);
        measurements.forEach(waiting -> waiting.complete(message));
        // One that is awake may have last words in its stream, whose end then tells of its death.
        if (frozen) {
          boot.lost("The sandbox died.");
        }
      }
    }
  }

  @Override
  public InputStream output() {
    return output;
  }

  @Override
  public OutputStream input() {
    return input;
  }

  @Override
  public Optional<String> image() {
    return root.name();
  }

  @Override
  public void arm() {
    warden.send(order("arm"));
    checkpoint.close();
    try {
      await(armed);
    } catch (IOException e) {
      throw new SandboxException(SandboxException.Code.SESSION_ENDED, "Its limits were not set.");
    }
    if (!tracer.isWorking()) {
      throw new SandboxException(
          SandboxException.Code.START_FAILED,
          "gVisor did not send the first event of its trace, so the sandbox could not be audited."
              + " Run \"cordon doctor\".");
    }
  }

  @Override
  public boolean shieldsFirstProcess() {
    return shieldsFirstProcess;
  }

  @Override
  public boolean acknowledgesAtOnce() {
    return acknowledgesAtOnce;
  }

  @Override
  public void catchUp() {
    tracer.catchUp();
  }

  @Override
  public void finishTrace() {
    tracer.finish();
  }

  @Override
  public void extend(Duration remaining) {
    warden.send(order("extend").with("lifetime", remaining.plus(LIFETIME_GRACE).toMillis()));
  }

  @Override
  public void measure(SessionUsage.Builder usage) {
    CompletableFuture<Message> answer = new CompletableFuture<>();
    measurements.add(answer);
    if (gone.isDone()) {
      return;
    }
    warden.send(order("measure"));
    if (Threads.settle(answer, FOR_MEASURING) && answer.join().has("memory")) {
      usage.cpuTime(Duration.ofMillis(answer.join().count("cpu")));
      usage.memory(answer.join().count("memory"));
    }
  }

  @Override
  public void freeze(boolean withWorkload) {
    frozen = true;
    carryOut(withWorkload ? order("freeze").with("workload", 1) : order("freeze"));
    tracer.suspension().begin();
  }

  @Override
  public void thaw() {
    frozen = false;
    warden.send(order("thaw"));
    tracer.suspension().end();
  }

  @Override
  public Checkpoint checkpoint() {
    // gVisor runs while it saves.
    tracer.suspension().end();
    // A folder of its own, since an earlier checkpoint may still be being encrypted.
    CheckpointFolder folder =
        checkpoint.at(warden.folder().resolve(id).resolve("checkpoint-" + UUID.randomUUID()));
    List<String> faults =
        carryOut(order("checkpoint").with("to", folder.path().toString())).texts("fault");
    if (!faults.isEmpty()) {
      folder.close();
      throw new SandboxException(
          SandboxException.Code.IO_FAILED,
          "gVisor could not save the sandbox: "
              + Text.quote(faults.get(0))
              + ". Check the space in "
              + warden.folder()
              + ".");
    }
    return folder;
  }

  private Message carryOut(Message order) {
    done = new CompletableFuture<>();
    warden.send(order);
    Threads.settle(CompletableFuture.anyOf(done, gone), FOR_SAVING);
    if (!done.isDone() || gone.isDone()) {
      boot.lost("The sandbox did not live through a " + order.kind() + ".");
      throw new SandboxException(
          SandboxException.Code.SESSION_ENDED,
          "The session ended during a " + order.kind() + ". Open a new one to go on.");
    }
    return done.join();
  }

  @Override
  public Remains destroy() {
    // This end is no loss.
    frozen = false;
    warden.send(order("destroy"));
    tracer.stopListening();
    tracer.suspension().endForGood();
    if (!Threads.settle(gone, FOR_DESTROYING)) {
      resources.killProcesses();
      checkpoint.close();
      return Remains.of(resources.remains());
    }
    checkpoint.close();
    Message last = gone.join();
    if (last.kind().equals("orphaned")) {
      resources.awaitProcesses(Duration.ofSeconds(3));
      if (Files.exists(warden.folder())) {
        sweep.run();
      }
      return Remains.of(resources.remains()).withLastWords("Its warden was killed.");
    }

    Limit endedBy =
        switch (last.text("cause")) {
          case "memory" -> Limit.MEMORY;
          case "lifetime" -> Limit.LIFETIME;
          default -> null;
        };
    return Remains.of(resources.remains())
        .withEndedBy(endedBy)
        .withLastWords(last.text("cause").equals("crowded") ? CROWDED : last.text("text"))
        .withUsage(Duration.ofMillis(last.count("cpu")), last.count("peak"));
  }
}
