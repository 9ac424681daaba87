package dev.cordon.sandbox.microvm.internal;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.fasterxml.jackson.databind.node.ArrayNode;
import com.fasterxml.jackson.databind.node.JsonNodeFactory;
import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.cordon.sandbox.SandboxException;
import dev.cordon.sandbox.TeardownReport.Check;
import dev.cordon.sandbox.core.spi.Boot;
import dev.cordon.sandbox.core.spi.Machine;
import dev.cordon.sandbox.core.spi.Remains;
import dev.cordon.sandbox.images.internal.Root;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.nio.ByteBuffer;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/** One QEMU, and the launcher that has jailed it. Its standard streams are the channel. */
final class QemuMachine implements Machine {
  /**
   * What a machine is given.
   *
   * @param memory the bytes that the guest's processes may need
   * @param hostCpus the cores of the host that all of QEMU's threads may keep busy
   */
  record Size(long memory, int cores, double hostCpus, long disk) {
    static Size of(Boot boot) {
      double cpus = boot.limits().cpus();
      int cores = (int) Math.min(Math.ceil(cpus), Runtime.getRuntime().availableProcessors());
      // One more, for the guest's kernel, the supervisor and the devices.
      return new Size(boot.memoryWithHeadroom(), cores, cpus + 1, boot.limits().disk());
    }
  }

  private static final long MIB = 1 << 20;
  private static final long FOR_THE_KERNEL = 128 * MIB;
  // Most of it is never touched: each request that a device has under way has a stack of 1 MiB.
  private static final long FOR_QEMU = 1024 * MIB;
  private static final Duration TIME_TO_START = Duration.ofSeconds(30);
  private static final Duration TIME_TO_DIE = Duration.ofSeconds(15);
  private static final String IMAGE = "/share/root";
  private static final List<String> SEEN_BY_QEMU =
      List.of("/usr/bin", "/usr/lib", "/usr/lib64", "/usr/share");
  private static final Map<String, String> MODULES =
      Map.of("jail", Host.python("jail"), "launcher", Host.python("launcher"));
  private static final String START = Host.resource("/dev/cordon/microvm/start.sh");

  private final Child launcher;
  private final Optional<ProcessHandle> qemu;
  private final Root root;

  private QemuMachine(Child launcher, Optional<ProcessHandle> qemu, Root root) {
    this.launcher = launcher;
    this.qemu = qemu;
    this.root = root;
  }

  /**
   * Returns once QEMU is in its jail.
   *
   * @param draft an empty folder on the file system that is to hold the disk
   */
  static QemuMachine start(
      Qemu qemu, Kernel kernel, Path draft, Root root, Size size, List<String> pythonArguments) {
    String why;
    try {
      ObjectNode order = order(qemu, size).put("draft", escaped(draft));
      Kernel.FILES.forEach(name -> bind(order, kernel.folder().resolve(name), "/boot/" + name));
      share(order, root, pythonArguments);
      ProcessBuilder builder = Host.script("loader", "cordon-microvm");
      builder.environment().clear();
      Child launcher = new Child(builder);
      send(launcher.process.getOutputStream(), order);
      String pid = launcher.line(TIME_TO_START).orElse("");
      if (!pid.isEmpty()) {
        // If QEMU has ended already, its id may be another's.
        Optional<ProcessHandle> started =
            ProcessHandle.of(Long.parseLong(pid))
                .filter(it -> it.parent().equals(Optional.of(launcher.process.toHandle())));
        return new QemuMachine(launcher, started, root);
      }
      launcher.process.toHandle().destroyForcibly();
      why = launcher.quotedLastWords();
    } catch (IOException e) {
      why = Quoting.quote(e.toString());
    }
    throw new SandboxException(
        SandboxException.Code.START_FAILED,
        "Cannot start QEMU in its jail: "
            + why
            + ". It needs namespaces, which a container or AppArmor may deny, and room for the"
            + " disk.");
  }

  private static void send(OutputStream launcher, ObjectNode order) {
    MODULES.forEach(order::put);
    byte[] json = order.toString().getBytes(UTF_8);
    try {
      launcher.write(ByteBuffer.allocate(Integer.BYTES).putInt(json.length).array());
      launcher.write(json);
      launcher.flush();
    } catch (IOException e) {
      // It has ended, and its last words say why.
    }
  }

  /** The host holds QEMU to these, so they stand even if the guest's kernel is taken over. */
  private static ObjectNode order(Qemu qemu, Size size) throws IOException {
    // The kernel's tables grow with the memory.
    long mebibytes = (size.memory + size.memory / 32 + FOR_THE_KERNEL) / MIB;
    ObjectNode order =
        JsonNodeFactory.instance
            .objectNode()
            .put("memory", mebibytes * MIB + FOR_QEMU)
            .put("cpus", size.hostCpus)
            .put("disk", size.disk - size.disk % 4096);
    qemu.command(mebibytes, size.cores).forEach(order.putArray("command")::add);
    ArrayNode devices = order.putArray("devices").add("/dev/null").add("/dev/urandom");
    Optional.ofNullable(qemu.kvm()).map(QemuMachine::escaped).ifPresent(devices::add);
    Stream.concat(SEEN_BY_QEMU.stream().map(Path::of), Stream.of(qemu.program()))
        .filter(Files::exists)
        .forEach(path -> bind(order, path, path.toString()));
    return order;
  }

  /**
   * Adds all that the guest can ask QEMU for: its root, and the script that starts Python there.
   */
  private static void share(ObjectNode order, Root root, List<String> pythonArguments)
      throws IOException {
    bind(order, root.folder(), IMAGE);
    for (Map.Entry<String, String> each : root.sourceByTarget().entrySet()) {
      bind(order, Path.of(each.getValue()), IMAGE + root.tree().resolve(Path.of(each.getKey())));
    }
    root.lentPython().ifPresent(python -> bind(order, python, IMAGE + root.python()));
    String arguments =
        Stream.of(root.env(), List.of("/busybox", "chroot", IMAGE), root.command(), pythonArguments)
            .flatMap(List::stream)
            .map(word -> "'" + word.replace("'", "'\\''") + "'")
            .collect(Collectors.joining(" "));
    order.put("start", "set -- " + arguments + "\n" + START);
  }

  private static void bind(ObjectNode order, Path source, String target) {
    order.withArray("binds").addArray().add(escaped(source)).add(target);
  }

  /** Only with a URI's percent escapes does the JDK give a name's bytes under any locale. */
  private static String escaped(Path path) {
    return path.toUri().getRawPath();
  }

  /** Returns the guest's first line, as {@link Child#line} does. */
  Optional<String> line(Duration patience) {
    return launcher.line(patience);
  }

  @Override
  public InputStream output() {
    return launcher.process.getInputStream();
  }

  @Override
  public OutputStream input() {
    return launcher.process.getOutputStream();
  }

  @Override
  public Enclosure enclosure() {
    return Enclosure.DEDICATED_MACHINE;
  }

  @Override
  public Optional<String> image() {
    return root.name();
  }

  @Override
  public Remains destroy() {
    return destroy(TIME_TO_DIE);
  }

  /** The disk and the mounts have no life but QEMU's, so only that is checked. */
  Remains destroy(Duration patience) {
    // Through its handle, since closing the pipes would wait for a write that is blocked.
    launcher.process.toHandle().destroy();
    // The launcher kills QEMU and ends once it has reaped it, unless it has been killed itself.
    CompletableFuture<?> gone =
        launcher
            .process
            .onExit()
            .thenCompose(
                ended ->
                    qemu.filter(ProcessHandle::isAlive)
                        .map(ProcessHandle::onExit)
                        .orElseGet(() -> CompletableFuture.completedFuture(null)))
            .whenComplete((ended, failure) -> root.release().run());
    if (Waiting.isDoneWithin(gone, patience)) {
      return Remains.none().withLastWords(launcher.lastWords());
    }
    String left =
        "QEMU, process %s, has been killed and has not ended. It still holds its disk."
            .formatted(qemu.map(ProcessHandle::pid).orElse(launcher.process.pid()));
    return Remains.of(Map.of(Check.PROCESSES_GONE, left, Check.STATE_REMOVED, left));
  }
}
