package dev.cordon.sandbox.microvm.internal;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.awaitility.Awaitility.await;
import static org.junit.jupiter.api.Assumptions.assumeFalse;

import dev.cordon.sandbox.images.internal.Root;
import dev.cordon.sandbox.images.internal.Tree;
import dev.cordon.sandbox.microvm.internal.QemuMachine.Size;
import java.io.IOException;
import java.net.URI;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.attribute.PosixFilePermissions;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.FutureTask;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** What the host holds QEMU to, whatever its guest asks for. A shell takes QEMU's place. */
@Tag("microvm")
class JailTest {
  private static final long MIB = 1 << 20;
  private static final Duration PATIENCE = Duration.ofMinutes(2);

  @TempDir Path folder;
  private Qemu standIn;
  private Kernel kernel;
  private Path image;
  private QemuMachine machine;

  private QemuMachine start(Path image) throws IOException {
    Path draft = Files.createDirectories(folder.resolve("jail"));
    Path top = Path.of("/");
    Root root =
        new Root(
            Optional.empty(), image, Map.of(), top, Optional.empty(), List.of(), top, () -> {});
    return QemuMachine.start(
        standIn, kernel, draft, root, new Size(64 * MIB, 1, 0.2, 4 * MIB), List.of());
  }

  /** The thread ends before the test begins, which would kill a child that depended on it. */
  @BeforeEach
  void startOnAThreadThatEnds() throws Exception {
    // Once only, since a program cannot be written while a machine is executing it.
    standIn = new Qemu(StandIn.qemu(folder, "exec sh 2>&1"), null, PATIENCE);
    kernel = Kernel.find(StandIn.kernelFolder(folder));
    image = Files.createDirectory(folder.resolve("image"));
    for (Path path : List.of(image, Files.writeString(image.resolve("file"), "shared"))) {
      Files.setPosixFilePermissions(path, PosixFilePermissions.fromString("rwxrwxrwx"));
    }
    FutureTask<QemuMachine> task = new FutureTask<>(() -> start(image));
    Thread thread = new Thread(task);
    thread.start();
    thread.join();
    machine = task.get();
  }

  @AfterEach
  void leavesNothing() {
    assertThat(machine.destroy().failures()).isEmpty();
    assertThat(folder.resolve("jail")).isEmptyDirectory();
  }

  private void send(String line) throws IOException {
    machine.input().write((line + "\n").getBytes(UTF_8));
    machine.input().flush();
  }

  private String run(String line) throws IOException {
    send("echo $({ " + line + "; } 2>&1)");
    return machine.line(PATIENCE).orElseThrow();
  }

  private static ProcessHandle shell() {
    return ProcessHandle.current().children().flatMap(ProcessHandle::children).findAny().get();
  }

  @Test
  void theImageCanBeReadAndNotWrittenWhateverItsModes() throws IOException {
    assertThat(run("cat /share/root/file")).isEqualTo("shared");
    for (String path : List.of("/share/root/file", "/share/root/new", "/new", "/dev/new")) {
      assertThat(run("echo >" + path)).contains("Read-only file system");
    }
    assertThat(image.resolve("file")).hasContent("shared");
  }

  @Test
  void theHostsOtherFilesProcessesVariablesAndInterfacesAreOutOfSight() throws IOException {
    assertThat(run("ls -d /etc /home /root /run /sys /usr/local /boot/kernel 2>/dev/null"))
        .isEqualTo("/boot/kernel");
    assertThat(run("echo $$ $PPID")).isEqualTo("1 0");
    assertThat(run("env | cut -d= -f1 | sort")).matches("MALLOC_ARENA_MAX PWD( SHLVL _)?");
    assertThat(run("cat /proc/self/net/dev")).contains("lo:");
    assertThat(run("tail -n +2 /proc/self/net/route")).isEmpty();
    assertThat(run("readlink /proc/self/ns/net"))
        .startsWith("net:")
        .isNotEqualTo(Files.readSymbolicLink(Path.of("/proc/self/ns/net")).toString());
  }

  @Test
  void neitherQemuNorItsLauncherIsRootOrCanGainPrivileges() throws IOException {
    assertThat(run("echo started")).isEqualTo("started");
    for (ProcessHandle process : List.of(shell(), shell().parent().orElseThrow())) {
      assertThat(Files.readString(Path.of("/proc/" + process.pid(), "status")))
          .doesNotContainPattern("(?m)^(Uid|Gid|Groups):.*\\s0\\s")
          .contains("CapPrm:\t0000000000000000", "NoNewPrivs:\t1");
    }
  }

  @Test
  void theSessionKeyringIsANewAndEmptyOne() throws IOException {
    String keyctl = "import ctypes; call = ctypes.CDLL(None).syscall; ";
    String printId = keyctl + "print(call(250, 0, -3, 0))";
    Process outside = new ProcessBuilder("python3", "-c", printId).start();
    String inherited = new String(outside.getInputStream().readAllBytes(), UTF_8).strip();
    assumeFalse(inherited.equals("-1"), "This machine has no keyctl.");
    String printNameAndSize =
        keyctl
            + "text = ctypes.create_string_buffer(99); call(250, 6, -3, text, 99); "
            + "print(text.value.decode(), call(250, 11, -3, None, None))";

    assertThat(run("python3 -c '" + printId + "'")).matches("\\d+").isNotEqualTo(inherited);
    assertThat(run("python3 -c '" + printNameAndSize + "'")).endsWith(";_ses 0");
  }

  @Test
  void theDiskCannotGrow() throws IOException {
    String write = "python3 -c 'import os; print(os.pwrite(3, bytes(1), %d))'";
    assertThat(run(write.formatted(4 * MIB - 1))).isEqualTo("1");
    assertThat(run(write.formatted(4 * MIB))).contains("File too large");
  }

  @Test
  void memoryStopsAtTheGuestsAndQemusOwn() throws IOException {
    String take = "python3 -c 'print(len(bytes(%d << 20)) >> 20)'";
    assertThat(run(take.formatted(1100))).isEqualTo("1100");
    assertThat(run(take.formatted(1230))).contains("MemoryError");
  }

  /** A busy host can only move it further inside the bound, unless it starves the launcher. */
  @Test
  void aBusyQemuIsPausedToKeepItToItsShare() throws IOException {
    ProcessHandle shell = shell();
    long start = System.nanoTime();
    send("while :; do :; done");
    await().atMost(PATIENCE).until(() -> shell.info().totalCpuDuration().get().toMillis() > 1500);
    assertThat(Duration.ofNanos(System.nanoTime() - start)).isGreaterThan(Duration.ofSeconds(4));
  }

  @Test
  void qemuDiesWithItsLauncher() throws IOException {
    assertThat(run("echo alive")).isEqualTo("alive");
    ProcessHandle shell = shell();
    send("exec sleep 602");
    shell.parent().orElseThrow().destroyForcibly();
    await().atMost(PATIENCE).until(() -> shell.info().command().isEmpty());
  }

  @Test
  void qemuDiesWhenTheJvmsEndOfTheChannelClosesThoughItNeverReads() throws IOException {
    ProcessHandle shell = shell();
    send("echo asleep; exec sleep 603");
    assertThat(machine.line(PATIENCE)).contains("asleep");
    machine.input().close();
    await().atMost(PATIENCE).until(() -> !shell.isAlive());
  }

  @Test
  void aFolderIsSharedWhateverBytesItsNameHas() throws IOException {
    Path odd = Files.createDirectory(Path.of(URI.create(folder.toUri() + "a%20%2541%ff")));
    Files.createFile(Files.setPosixFilePermissions(odd, Tree.OPEN).resolve("inside"));
    machine.destroy();
    machine = start(odd);
    assertThat(run("ls /share/root")).isEqualTo("inside");
  }

  @Test
  void aJailThatCannotBeBuiltStartsNothingAndSaysWhy() {
    assertThatThrownBy(() -> start(folder.resolve("missing")))
        .hasMessageContaining("Cannot mount ./share/root: No such file");
  }
}
