package dev.cordon.sandbox.gvisor.internal;

import dev.cordon.sandbox.Capabilities;
import dev.cordon.sandbox.Limits;
import dev.cordon.sandbox.Mount;
import dev.cordon.sandbox.SandboxException;
import dev.cordon.sandbox.core.UpstreamProxy;
import dev.cordon.sandbox.core.internal.PortablePython;
import dev.cordon.sandbox.core.internal.RawPaths;
import dev.cordon.sandbox.core.internal.Threads;
import dev.cordon.sandbox.core.internal.backend.Checkpointable;
import dev.cordon.sandbox.core.internal.channel.Message;
import dev.cordon.sandbox.core.internal.guest.Supervisor;
import dev.cordon.sandbox.core.spi.Boot;
import dev.cordon.sandbox.images.internal.HostImage;
import dev.cordon.sandbox.images.internal.LentPython;
import dev.cordon.sandbox.images.internal.Root;
import java.io.IOException;
import java.io.InputStream;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import org.jspecify.annotations.Nullable;

/** Starts gVisor sandboxes through one warden, which it starts when first needed. */
public final class GvisorDriver implements Checkpointable.Restorer {
  // runsc's control socket lies below it, and a socket's path has 107 bytes at most. Past that,
  // runsc would put the socket in a shared folder, where teardown does not look.
  private static final int LONGEST_STATE_FOLDER = 48;

  static final String SHIELD = "--signal-unkillable-policy=linux";
  static final String PROMPT_ACKS = "--tcp-delayed-ack=disabled";

  private record Installation(
      Prerequisites.Runsc runsc,
      List<String> flags,
      Path python,
      Path unshare,
      Warden warden,
      HostImage image,
      LentPython lent) {}

  private final Options options;
  private volatile @Nullable Installation installation;
  private volatile @Nullable UpstreamProxy proxy;
  private volatile boolean closed;
  private volatile byte @Nullable [] compiledSupervisor;

  public GvisorDriver(Options options) {
    this.options = options;
  }

  @Override
  public void useProxy(UpstreamProxy proxy) {
    this.proxy = proxy;
  }

  @Override
  public List<Path> ownFolders() {
    Prerequisites.linux();
    return List.of(Prerequisites.stateFolder(options), options.images().folder());
  }

  @Override
  public Capabilities capabilities() {
    Installation found = installation();
    return Capabilities.builder(
            "gVisor " + found.runsc.version(),
            Capabilities.Isolation.USER_SPACE_KERNEL,
            found.warden.enforcement())
        .features(
            Capabilities.Feature.WORKLOAD_AUDIT,
            Capabilities.Feature.SNAPSHOTS,
            Capabilities.Feature.MOUNTS,
            Capabilities.Feature.ROOT,
            Capabilities.Feature.PRIVATE_NETWORKS)
        .build();
  }

  @Override
  public void check() {
    Path runsc = installation().runsc.program();
    if (!Files.isExecutable(runsc)) {
      throw Prerequisites.unavailable(
          "runsc, gVisor's runtime, is no longer at " + runsc + ". " + Prerequisites.INSTALL_RUNSC);
    }
    if (roomOnHost() == 0) {
      throw Prerequisites.unavailable(
          "The disk of " + Prerequisites.stateFolder(options) + " is full. Free some room there.");
    }
  }

  @Override
  public Confined boot(Boot boot, List<Mount> mounts, Monitor events) {
    Root root = root(boot);
    try {
      Installation found = installation();
      return launch(found, boot, mounts, root, checkpointOf(found, boot, root), false, events)
          .attach();
    } catch (RuntimeException | Error e) {
      root.release().run();
      throw e;
    }
  }

  // Under no lock, since a pull may take minutes.
  private Root root(Boot boot) {
    String reference = boot.image().orElse(options.image());
    if (reference != null) {
      return Root.of(
          reference,
          options.images().through(proxy).open(reference, boot::isAbandoned),
          () -> installation().lent.get());
    }
    Installation found = installation();
    return Root.of(boot.runsAsRoot() ? found.image.forRoot() : found.image, found.python);
  }

  @Override
  public Confined restore(Boot boot, List<Mount> mounts, Monitor events, InputStream saved)
      throws IOException {
    Installation found = installation();
    Root root = root(boot);
    CheckpointFolder checkpoint = checkpointOf(found, boot, root);
    try {
      return launch(found, boot, mounts, root, checkpoint, true, events).restore(saved);
    } catch (IOException | RuntimeException e) {
      root.release().run();
      checkpoint.close();
      throw e;
    }
  }

  private static CheckpointFolder checkpointOf(Installation found, Boot boot, Root root) {
    return new CheckpointFolder(
        found.warden.folder().resolve(boot.id() + ".restore"),
        root.name().orElse("the host's image"));
  }

  private GvisorMachine launch(
      Installation found,
      Boot boot,
      List<Mount> mounts,
      Root root,
      CheckpointFolder checkpoint,
      boolean restoring,
      Monitor events) {
    Limits limits = boot.limits();
    Message launch =
        Message.of("launch")
            .with("id", boot.id())
            .with("runsc", found.runsc.program().toString())
            .withAll("flag", found.flags)
            .with("unshare", found.unshare.toString())
            .with("root", RawPaths.text(root.folder()))
            .withAll("target", root.sourceByTarget().keySet())
            .withAll("source", root.sourceByTarget().values())
            .withAll("env", root.env())
            .withAll("arg", root.command())
            .withAll("arg", boot.pythonArguments())
            .with("memory", limits.memory())
            .with("hardMemory", boot.memoryWithHeadroom())
            .with("millicpus", Math.round(limits.cpus() * 1000))
            .with("disk", limits.disk())
            .with("diskMount", HostImage.DISK);
    root.lentPython()
        .ifPresent(
            folder ->
                launch
                    .with("python", RawPaths.text(folder))
                    .with("pythonMount", PortablePython.FOLDER));
    if (boot.runsAsRoot()) {
      launch.with("asRoot", 1);
    }
    if (mounts.stream().allMatch(Mount::isWritable)) {
      // Only a folder that is bound must show the host's changes, at a look for each step of a
      // path.
      launch.with("flag", "--file-access-mounts=exclusive");
    }
    if (restoring) {
      launch.with("restore", checkpoint.path().toString());
    }
    Layout.describe(launch, root, mounts);
    return GvisorMachine.launch(
        found.warden, found.runsc, launch, root, checkpoint, boot, events, this::sweep);
  }

  private Installation installation() {
    Installation found = installation;
    if (found != null && !closed && found.warden.isAlive()) {
      return found;
    }
    requireOpen();
    Prerequisites.linux();
    // Under no lock, or closing would have to wait for the download.
    Options ready =
        options.downloaded(
            proxy,
            () -> {
              requireOpen();
              return false;
            });
    synchronized (this) {
      requireOpen();
      found = installation;
      if (found == null || !found.warden.isAlive()) {
        found = install(ready);
        installation = found;
      }
      return found;
    }
  }

  private void requireOpen() {
    if (closed) {
      throw new SandboxException(
          SandboxException.Code.HALTED, "This provider is closed. Build a new one.");
    }
  }

  private Installation install(Options ready) {
    Prerequisites.Runsc runsc = Prerequisites.runsc(ready);
    Path python = Prerequisites.python();
    Path unshare = Prerequisites.namespaces();
    Path state = Prerequisites.stateFolder(options);
    if (state.toString().getBytes(StandardCharsets.UTF_8).length > LONGEST_STATE_FOLDER
        || state.toString().contains(",")) {
      throw Prerequisites.unavailable(
          "runsc cannot work in "
              + state
              + ". Name a state folder of at most 48 bytes, with no comma.");
    }
    Threads.POOL.execute(() -> compileSupervisor(python));
    // runsc starts in an empty network namespace, so its gofer needs no other.
    CompletableFuture<List<String>> flags =
        CompletableFuture.supplyAsync(
            () -> runsc.known(SHIELD, PROMPT_ACKS, "--gofer-network-namespace=host"), Threads.POOL);
    Warden warden = Warden.start(python, state);
    try {
      HostImage image = new HostImage(warden.folder().resolve("image"), python, false);
      return new Installation(
          runsc,
          flags.join(),
          python,
          unshare,
          warden,
          image,
          new LentPython(python, warden.folder().resolve("python")));
    } catch (IOException | RuntimeException e) {
      warden.stop();
      throw Prerequisites.unavailable(
          "Cannot lay out the image in " + state + ": " + e + ". Check its space and rights.");
    }
  }

  private void compileSupervisor(Path python) {
    try {
      compiledSupervisor = Supervisor.PROGRAM.compiledBy(python);
    } catch (IOException e) { // Each sandbox compiles it for itself, then.
    }
  }

  @Override
  public Optional<byte[]> compiledSupervisor() {
    return Optional.ofNullable(compiledSupervisor);
  }

  @Override
  public long roomOnHost() {
    try {
      return Files.getFileStore(Prerequisites.stateFolder(options)).getUsableSpace();
    } catch (IOException e) {
      return Long.MAX_VALUE;
    }
  }

  /** Clears what a warden left when it died, by starting one that sweeps and has nothing to do. */
  private synchronized void sweep() {
    Warden.start(Prerequisites.python(), Prerequisites.stateFolder(options)).stop();
  }

  @Override
  public synchronized void close() {
    closed = true;
    if (installation != null) {
      installation.warden.stop();
      installation = null;
    }
  }
}
