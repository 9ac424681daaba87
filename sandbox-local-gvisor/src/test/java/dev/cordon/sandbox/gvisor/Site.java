package dev.cordon.sandbox.gvisor;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import dev.cordon.sandbox.SandboxSpec;
import dev.cordon.sandbox.core.Sandboxes;
import java.io.File;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.UUID;
import java.util.stream.Stream;
import java.util.zip.CRC32;

/** A state folder of one test's own, and a search of the host for what its sandboxes left. */
final class Site implements AutoCloseable {
  static final SandboxSpec SPEC = SandboxSpec.builder().agent("test").build();

  final Path folder =
      Path.of("/var/tmp/cordon-test-" + UUID.randomUUID().toString().substring(0, 8));
  final Map<String, String> env = new HashMap<>();

  private final Set<ProcessHandle> watched = new HashSet<>();

  Sandboxes.Builder sandboxes() {
    return Sandboxes.builder(Gvisor.builder().stateFolder(folder).build());
  }

  /**
   * Remembers a process's descendants, which nothing else will tie to this site once it is dead.
   */
  void watch(ProcessHandle parent) {
    parent.descendants().forEach(watched::add);
  }

  /** Returns the processes whose command line names the state folder. */
  List<ProcessHandle> runtimes() {
    return ProcessHandle.allProcesses()
        .filter(process -> read("/proc/" + process.pid() + "/cmdline").contains(folder + "/"))
        .toList();
  }

  List<String> sandboxFolders() {
    return children(folder.toFile())
        .flatMap(Site::children)
        .map(File::getName)
        .filter(name -> name.startsWith("sbx-"))
        .toList();
  }

  List<String> leftovers() {
    List<String> left = new ArrayList<>();
    Stream.concat(watched.stream().filter(Site::isRunning), runtimes().stream())
        .forEach(process -> left.add("process " + process.pid() + " " + process.info().command()));
    children(folder.toFile()).forEach(file -> left.add("file " + file));
    cgroups().forEach(cgroup -> left.add("cgroup " + cgroup));

    read("/proc/self/mountinfo")
        .lines()
        .filter(m -> m.contains(folder.toString()))
        .forEach(left::add);
    return left;
  }

  void awaitNothingLeft(Duration patience) {
    await()
        .pollInSameThread()
        .pollDelay(Duration.ZERO)
        .pollInterval(Duration.ofMillis(10))
        .atMost(patience)
        .untilAsserted(() -> assertThat(leftovers()).isEmpty());
  }

  static boolean isRunning(ProcessHandle process) {
    return process.isAlive()
        && read("/proc/" + process.pid() + "/stat").matches("(?s).*\\) [^ZX] .*");
  }

  /** Returns whether there is a sandbox, and the host has stopped every process of its runtime. */
  boolean isFrozen() {
    List<ProcessHandle> all =
        runtimes().stream()
            .filter(p -> !read("/proc/" + p.pid() + "/comm").startsWith("unshare"))
            .toList();
    return !all.isEmpty()
        && all.stream().allMatch(p -> read("/proc/" + p.pid() + "/status").contains("State:\tT"));
  }

  static String read(String path) {
    try {
      return Files.readString(Path.of(path), ISO_8859_1);
    } catch (IOException gone) {
      return "";
    }
  }

  private static Stream<File> children(File folder) {
    File[] children = folder.listFiles();
    return children == null ? Stream.empty() : Stream.of(children);
  }

  /** Returns this site's alone, since other tests run at the same time. */
  Set<File> cgroups() {
    CRC32 owner = new CRC32();
    owner.update(folder.toString().getBytes(ISO_8859_1));
    String prefix = "cordon-%08x-".formatted(owner.getValue());

    Set<File> found = new HashSet<>();
    List<File> folders = new ArrayList<>(List.of(new File("/sys/fs/cgroup")));
    while (!folders.isEmpty()) {
      children(folders.remove(folders.size() - 1))
          .filter(file -> file.isDirectory() && !Files.isSymbolicLink(file.toPath()))
          .forEach(file -> (file.getName().startsWith(prefix) ? found : folders).add(file));
    }
    return found;
  }

  /** Fails the test if anything is left. */
  @Override
  public void close() throws IOException {
    awaitNothingLeft(Duration.ofSeconds(30));
    Files.deleteIfExists(folder);
  }
}
