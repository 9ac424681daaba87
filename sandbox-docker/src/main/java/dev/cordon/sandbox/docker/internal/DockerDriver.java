package dev.cordon.sandbox.docker.internal;

import com.fasterxml.jackson.databind.JsonNode;
import com.google.common.io.ByteSource;
import dev.cordon.sandbox.Capabilities;
import dev.cordon.sandbox.Capabilities.Enforcement;
import dev.cordon.sandbox.Capabilities.Feature;
import dev.cordon.sandbox.SandboxException;
import dev.cordon.sandbox.SandboxException.Code;
import dev.cordon.sandbox.core.UpstreamProxy;
import dev.cordon.sandbox.core.internal.PortablePython;
import dev.cordon.sandbox.core.internal.PythonProgram;
import dev.cordon.sandbox.core.internal.Threads;
import dev.cordon.sandbox.core.spi.Boot;
import dev.cordon.sandbox.core.spi.Driver;
import dev.cordon.sandbox.core.spi.Machine;
import dev.cordon.sandbox.core.spi.Remains;
import dev.cordon.sandbox.internal.Text;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.concurrent.ConcurrentHashMap;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Starts containers in one engine, which it finds when first needed. */
public final class DockerDriver implements Driver {
  private static final Logger LOG = LoggerFactory.getLogger(DockerDriver.class);
  private static final String OWN_KERNEL =
      PythonProgram.resource(DockerDriver.class, "python/docker/own_kernel.py");
  private static final String TRY_PYTHON =
      PythonProgram.resource(DockerDriver.class, "python/docker/try_python.py");
  private static final long FOR_THE_RUNTIME = 128L << 20;
  private static final int LARGEST_PYTHON = 128 << 20;

  private record Connected(
      EngineApi engine,
      Kernel kernel,
      Capabilities capabilities,
      Images images,
      ToolVolumes volumes) {}

  @SuppressWarnings("ArrayRecordComponent")
  private record Output(byte[] bytes, String lastWords) {}

  private final Options options;
  private final Map<String, Boolean> pythonWorksByImage = new ConcurrentHashMap<>();
  private volatile @Nullable UpstreamProxy proxy;
  private volatile @Nullable NestedGvisor gvisor;
  private @Nullable Connected connected;
  private boolean closed;

  public DockerDriver(Options options) {
    this.options = options;
  }

  @Override
  public void useProxy(UpstreamProxy proxy) {
    this.proxy = proxy;
  }

  private synchronized Connected connect() {
    if (closed) {
      throw new SandboxException(Code.HALTED, "This provider is closed. Build a new one.");
    }
    if (connected == null) {
      EngineApi engine = new EngineApi(EngineAddress.find(options.host()));
      try {
        Kernel kernel = Objects.requireNonNullElseGet(options.kernel(), () -> Kernel.of(engine));
        connected =
            new Connected(
                engine,
                kernel,
                describe(engine, kernel),
                new Images(engine),
                new ToolVolumes(engine));
      } catch (RuntimeException e) {
        engine.close();
        throw e;
      }
      Threads.POOL.execute(() -> sweep(engine));
    }
    return connected;
  }

  private Capabilities describe(EngineApi engine, Kernel kernel) {
    JsonNode info = engine.info();
    if (!info.path("OSType").asText().equals("linux")
        || info.path("KernelVersion").asText().isEmpty()) {
      throw new SandboxException(
          Code.BACKEND_UNAVAILABLE,
          "The engine at "
              + engine.address
              + " does not run Linux containers. Switch it to those.");
    }
    boolean cgroups2 = info.path("CgroupVersion").asText().equals("2");
    // Podman looks for a file of cgroups v1. Under v2 its runtime fails on a missing controller.
    boolean limitsCpu = info.path("CpuCfsQuota").asBoolean() || (cgroups2 && engine.isPodman());
    if (!info.path("MemoryLimit").asBoolean() || !limitsCpu) {
      throw noLimits(engine);
    }
    String runtime =
        "%s %s with %s"
            .formatted(
                engine.isPodman() ? "Podman" : "Docker",
                Text.printable(info.path("ServerVersion").asText()),
                kernel);
    Capabilities.Builder described =
        Capabilities.builder(
            runtime, kernel.isolation(), cgroups2 ? Enforcement.CGROUP_V2 : Enforcement.CGROUP_V1);
    return (engine.address.isOnThisMachine()
            ? described.features(Feature.MOUNTS, Feature.PRIVATE_NETWORKS)
            : described
                .features(options.allowedRemotely().toArray(Feature[]::new))
                .location(Capabilities.Location.CLUSTER, engine.address.uri().getHost()))
        .build();
  }

  static SandboxException noLimits(EngineApi engine) {
    return new SandboxException(
        Code.BACKEND_UNAVAILABLE,
        "The engine at "
            + engine.address
            + " cannot limit memory and CPU. A rootless one needs cgroups v2, with Delegate=memory"
            + " cpu for user@.service.");
  }

  private static void sweep(EngineApi engine) {
    try {
      Containers.sweep(engine, engine.now());
    } catch (RuntimeException e) {
      LOG.debug("The sweep for containers that never started failed", e);
    }
  }

  @Override
  public Capabilities capabilities() {
    return connect().capabilities;
  }

  @Override
  public void check() {
    connect().engine.info();
  }

  @Override
  public Machine boot(Boot boot) {
    Connected in = connect();
    Images.Image image = in.images.find(boot.image().orElse(options.image()), boot::isAbandoned);
    String python = hasWorkingPython(in, boot, image) ? null : bringPython(in, boot);
    // Files are kept in memory.
    long memory = boot.memoryWithHeadroom() + boot.limits().disk() + FOR_THE_RUNTIME;
    Container container =
        Container.start(
            in.engine,
            "cordon-" + boot.id(),
            spec(in, boot, image, python, PythonProgram.BOOTSTRAP, memory, boot.limits().cpus()));
    if (!in.kernel.isShared()) {
      container.watch(boot::throttled);
    }
    return container;
  }

  private ContainerSpec spec(
      Connected in,
      Boot boot,
      Images.Image image,
      @Nullable String python,
      String program,
      long memory,
      double cpus) {
    List<String> command =
        new ArrayList<>(
            python == null ? List.of(image.python().orElseThrow()) : PortablePython.COMMAND);
    // An engine may ignore the runtime that it was asked for, so the kernel is checked from inside.
    String engineKernel =
        in.kernel.isShared() ? "" : in.engine.info().path("KernelVersion").asText();
    command.addAll(List.of("-I", "-S", "-B", "-c", OWN_KERNEL + program, engineKernel));
    return new ContainerSpec(
        in.kernel,
        image,
        command,
        memory,
        cpus,
        in.kernel.nested() ? bringGvisor(in, boot, image) : null,
        python,
        Containers.unguessableFolder(),
        options.appArmorProfile());
  }

  private String bringGvisor(Connected in, Boot boot, Images.Image image) {
    NestedGvisor found =
        Objects.requireNonNullElseGet(
            gvisor,
            () -> NestedGvisor.find(options, in.engine.architecture(), proxy, boot::isAbandoned));
    gvisor = found;
    return in.volumes.get(found.content(), image.id(), () -> ToolVolumes.tar(found.files()));
  }

  /** Tries an image's Python once, as it may be old, cut down, or in a folder that is closed. */
  private boolean hasWorkingPython(Connected in, Boot boot, Images.Image image) {
    if (image.python().isEmpty() || image.name().equals(options.image())) {
      return image.python().isPresent();
    }
    if (!pythonWorksByImage.containsKey(image.id())) {
      boolean works;
      try {
        works = run(in, boot, image, TRY_PYTHON, 1).bytes().length > 0;
      } catch (SandboxException e) {
        if (e.code() != Code.START_FAILED && e.code() != Code.BACKEND_FAILED) {
          throw e;
        }
        // Any cause but the image's Python will stop the sandbox itself too.
        return false;
      }
      pythonWorksByImage.put(image.id(), works);
    }
    return pythonWorksByImage.getOrDefault(image.id(), false);
  }

  /**
   * Has the default image's Python pack itself, in a sandbox like any other, and returns its
   * volume.
   */
  private String bringPython(Connected in, Boot boot) {
    Images.Image source = in.images.find(options.image(), boot::isAbandoned);
    if (source.python().isEmpty()) {
      throw new SandboxException(
          Code.IMAGE_UNAVAILABLE,
          "The backend's default image, "
              + source.name()
              + ", has no Python 3.9 or newer to run the supervisor. Name such an image in the spec"
              + " instead, and leave the default one with Python.");
    }
    String content = "python-" + Text.sha256(source.id() + PortablePython.PACKER).substring(0, 16);
    return in.volumes.get(
        content,
        source.id(),
        () -> {
          Output tar = run(in, boot, source, PortablePython.PACKER, LARGEST_PYTHON);
          return ByteSource.wrap(PortablePython.requireWhole(tar.bytes(), tar.lastWords()));
        });
  }

  /** Runs a program of Cordon's on an image's own Python, in a container that is then removed. */
  private Output run(Connected in, Boot boot, Images.Image image, String program, int mostBytes) {
    Container container =
        Container.start(
            in.engine,
            "cordon-" + boot.id() + "-python",
            spec(in, boot, image, null, program, 512 << 20, 1));
    byte[] bytes;
    Remains remains;
    try {
      bytes =
          in.engine.within(
              Duration.ofMinutes(5),
              boot::isAbandoned,
              () -> container.output().readNBytes(mostBytes));
    } finally {
      remains = container.destroy();
    }
    return new Output(bytes, remains.lastWords());
  }

  @Override
  public synchronized void close() {
    closed = true;
    if (connected != null) {
      connected.engine.close();
    }
  }
}
