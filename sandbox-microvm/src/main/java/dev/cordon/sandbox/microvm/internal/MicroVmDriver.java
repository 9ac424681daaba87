package dev.cordon.sandbox.microvm.internal;

import dev.cordon.sandbox.Capabilities;
import dev.cordon.sandbox.Capabilities.Feature;
import dev.cordon.sandbox.Capabilities.Isolation;
import dev.cordon.sandbox.SandboxException;
import dev.cordon.sandbox.core.UpstreamProxy;
import dev.cordon.sandbox.core.spi.Boot;
import dev.cordon.sandbox.core.spi.Driver;
import dev.cordon.sandbox.core.spi.Machine;
import dev.cordon.sandbox.images.internal.HostImage;
import dev.cordon.sandbox.images.internal.ImageSettings;
import dev.cordon.sandbox.images.internal.ImageStore;
import dev.cordon.sandbox.images.internal.LentPython;
import dev.cordon.sandbox.images.internal.Root;
import dev.cordon.sandbox.microvm.internal.QemuMachine.Size;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/** Boots a QEMU microVM for each session. */
public final class MicroVmDriver implements Driver {
  private static final Size FOR_A_TRIAL = new Size(64 << 20, 1, 2, 1 << 20);

  private record Installation(
      String version, StateFolder state, Path draft, Root hostImage, LentPython lent) {}

  private final Options options;
  private final Optional<KvmProbe> kvm;
  private volatile ImageStore images;
  private @Nullable Installation installation;
  private boolean closed;

  public MicroVmDriver(Options options) {
    this.options = options;
    Qemu qemu = options.qemu();
    kvm = Optional.ofNullable(qemu.kvm()).map(device -> new KvmProbe(device, qemu.trialTime()));
    images = new ImageStore(ImageSettings.DEFAULTS.withCache(options.imageCache()));
  }

  @Override
  public void useProxy(UpstreamProxy proxy) {
    images = images.through(proxy);
  }

  @Override
  public List<Path> ownFolders() {
    Host.requireLinux();
    try {
      return List.of(
          StateFolder.parent(options.stateFolder()),
          Kernel.cache(options.kernelFolder()),
          images.folder());
    } catch (IOException e) {
      throw Host.unavailable("Cannot tell which user this is: " + e + ". Mount /proc.");
    }
  }

  @Override
  public Capabilities capabilities() {
    return Capabilities.builder(
            "QEMU " + ready().version + (kvm.isPresent() ? " on KVM" : ", emulated"),
            kvm.isPresent() ? Isolation.VIRTUAL_MACHINE : Isolation.USER_SPACE_KERNEL,
            Capabilities.Enforcement.MACHINE_SIZE)
        .features(Feature.PRIVATE_NETWORKS, Feature.MOUNTS)
        .build();
  }

  @Override
  public void check() {
    ready();
    kvm.ifPresent(KvmProbe::requireDevice);
    Kernel.find(options.kernelFolder());
  }

  @Override
  public Machine boot(Boot boot) {
    Installation found = ready();
    String reference = boot.image().orElse(options.image());
    Root root =
        reference == null
            ? found.hostImage
            : Root.of(reference, images.open(reference, boot::isAbandoned), found.lent::get);
    try {
      return start(found, root, Size.of(boot), boot.pythonArguments());
    } catch (RuntimeException | Error e) {
      root.release().run();
      throw e;
    }
  }

  private QemuMachine start(Installation found, Root root, Size size, List<String> arguments) {
    Kernel kernel = Kernel.find(options.kernelFolder());
    return QemuMachine.start(options.qemu(), kernel, found.draft, root, size, arguments);
  }

  private Installation ready() {
    Installation found = installation();
    kvm.ifPresent(
        probe ->
            probe.requireWorking(python -> start(found, found.hostImage, FOR_A_TRIAL, python)));
    return found;
  }

  private synchronized Installation installation() {
    if (closed) {
      throw new SandboxException(
          SandboxException.Code.HALTED, "This provider is closed. Build a new one.");
    }
    if (installation == null || !installation.state.keeper().isAlive()) {
      try {
        installation = install();
      } catch (IOException e) {
        throw Host.unavailable(
            "Cannot lay out the image in the state folder: " + e + ". Check its space and rights.");
      }
    }
    return installation;
  }

  private Installation install() throws IOException {
    Host.requireLinux();
    // First, since nothing that could be installed would cure it.
    kvm.ifPresent(KvmProbe::requireDevice);
    String version = options.qemu().version();
    Kernel.find(options.kernelFolder());
    Path python = HostImage.findPython();
    StateFolder state = StateFolder.in(options.stateFolder());
    try {
      return new Installation(
          version,
          state,
          Files.createDirectory(state.path().resolve("jail")),
          Root.of(new HostImage(state.path().resolve("image"), python, false), python),
          new LentPython(python, state.path().resolve("python")));
    } catch (IOException | RuntimeException e) {
      state.close();
      throw e;
    }
  }

  @Override
  public synchronized void close() {
    closed = true;
    if (installation != null) {
      installation.state.close();
      installation = null;
    }
  }
}
