package dev.cordon.sandbox.microvm;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.cordon.sandbox.Capabilities.Isolation;
import dev.cordon.sandbox.Mount;
import dev.cordon.sandbox.SandboxSession;
import dev.cordon.sandbox.SandboxSpec;
import dev.cordon.sandbox.core.Sandboxes;
import dev.cordon.sandbox.microvm.internal.Kernel;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.ExtendWith;
import org.junit.jupiter.api.io.TempDir;

@ExtendWith(Emulated.class)
@Tag("microvm")
class MicroVmTest {
  @TempDir Path folder;

  /** Returns the QEMU that a JVM has started, and its launcher. */
  static List<ProcessHandle> qemuAndLauncher(ProcessHandle jvm) {
    ProcessHandle qemu =
        jvm.descendants()
            .filter(each -> each.info().command().orElse("").endsWith("qemu-system-x86_64"))
            .findAny()
            .orElseThrow();
    return List.of(qemu, qemu.parent().orElseThrow());
  }

  static void assertConfined(ProcessHandle process) throws IOException {
    Path own = Path.of("/proc/" + process.pid());
    assertThat(Files.readString(own.resolve("status")))
        .doesNotContainPattern("(?m)^(Uid|Gid|Groups):.*\\s0\\s")
        .contains("CapPrm:\t0000000000000000", "NoNewPrivs:\t1", "Seccomp:\t2");
    assertThat(Files.getAttribute(own.resolve("net/dev"), "unix:ino"))
        .as("a file that each network namespace has its own of")
        .isNotEqualTo(Files.getAttribute(Path.of("/proc/self/net/dev"), "unix:ino"));
    assertThat(Files.readString(own.resolve("mountinfo")).lines())
        .filteredOn(line -> !line.split(" ")[5].startsWith("ro"))
        .extracting(line -> line.split(" ")[4])
        .containsExactlyInAnyOrder("/dev/null", "/dev/urandom");
  }

  @Test
  void aSessionRunsOnAKernelOfItsOwnInAJailedQemuAndLeavesNothing() throws IOException {
    Path state = folder.resolve("state");
    try (Sandboxes sandboxes =
        Sandboxes.builder(Emulated.backend().stateFolder(state).build()).build()) {
      SandboxSession session = sandboxes.open(Emulated.spec().build());
      session.files().write("name", "microVM");
      assertThat(session.exec("id -u; cat name; echo; cat /proc/cmdline").stdout())
          .startsWith("1000\nmicroVM\n")
          .contains("pci=off");
      String copy = "import shutil; print(shutil.copy2('/usr/bin/env', 'copy'))";
      assertThat(session.exec("python3 -c \"" + copy + "\"").stdout()).isEqualTo("copy\n");
      List<ProcessHandle> processes = qemuAndLauncher(ProcessHandle.current());
      for (ProcessHandle process : processes) {
        assertConfined(process);
      }

      session.close();
      assertThat(session.teardown().orElseThrow().failures()).isEmpty();
      assertThat(processes).noneMatch(ProcessHandle::isAlive);
    }
    assertThat(state).isEmptyDirectory();
  }

  @Test
  void aMountThatOverlapsTheStateOrACacheIsRefused() throws IOException {
    Path state = Files.createDirectory(folder.resolve("state"));
    Path images = Files.createDirectory(folder.resolve("images"));
    MicroVm backend =
        Emulated.backend().stateFolder(state.resolve("own")).imageCache(images).build();
    try (Sandboxes sandboxes = Sandboxes.builder(backend).build()) {
      for (Path source : List.of(state, images, Kernel.find(null).folder())) {
        SandboxSpec spec = Emulated.spec().mount(Mount.readOnly(source, "/data")).build();
        assertThatThrownBy(() -> sandboxes.open(spec)).hasMessageContaining("It overlaps");
      }
    }
  }

  @Test
  void emulationIsNoVirtualMachine() {
    try (Sandboxes sandboxes = Sandboxes.builder(Emulated.backend().build()).build()) {
      assertThat(sandboxes.capabilities().runtime()).endsWith("emulated");
      assertThatThrownBy(
              () -> sandboxes.open(Emulated.spec().isolation(Isolation.VIRTUAL_MACHINE).build()))
          .hasMessageContaining("VIRTUAL_MACHINE");
    }
  }
}
