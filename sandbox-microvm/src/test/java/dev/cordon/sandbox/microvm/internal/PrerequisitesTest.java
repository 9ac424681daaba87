package dev.cordon.sandbox.microvm.internal;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.assertj.core.api.Assertions.catchThrowableOfType;
import static org.awaitility.Awaitility.await;

import dev.cordon.sandbox.Capabilities;
import dev.cordon.sandbox.SandboxException;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.attribute.PosixFilePermissions;
import java.time.Duration;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** What the backend says of a machine that lacks something. A plain file stands in for KVM. */
@Tag("microvm")
class PrerequisitesTest {
  @TempDir Path folder;
  private Path device;
  private Path kernel;
  private Path state;
  private Duration trialTime = Duration.ofMinutes(2);

  @BeforeEach
  void layOut() throws IOException {
    device = Files.writeString(folder.resolve("device"), "up\n");
    Files.setPosixFilePermissions(device, PosixFilePermissions.fromString("rw-rw----"));
    if (System.getProperty("user.name").equals("root")) {
      Files.setAttribute(device, "unix:gid", 4242);
    }
    kernel = StandIn.kernelFolder(folder);
    state = folder.resolve("state");
  }

  private MicroVmDriver driver(String script) throws IOException {
    Qemu qemu = new Qemu(StandIn.qemu(folder, script), device, trialTime);
    return new MicroVmDriver(new Options(qemu, kernel, state, null, folder.resolve("images")));
  }

  private static String refusal(MicroVmDriver driver) {
    try (driver) {
      SandboxException refusal = catchThrowableOfType(SandboxException.class, driver::capabilities);
      assertThat(refusal.code()).isEqualTo(SandboxException.Code.BACKEND_UNAVAILABLE);
      return refusal.getMessage();
    }
  }

  @Test
  void aTrialOnKvmThatComesUpMakesItAVirtualMachine() throws IOException {
    try (MicroVmDriver driver = driver("case $* in *'-accel kvm '*) cat 0<>/dev/device; esac")) {
      assertThat(driver.capabilities().isolation())
          .isEqualTo(Capabilities.Isolation.VIRTUAL_MACHINE);
      assertThat(driver.capabilities().runtime()).isEqualTo("QEMU 1.2.3 on KVM");
    }
  }

  @Test
  void aMissingKvmIsNamed() throws IOException {
    Files.delete(device);
    assertThat(refusal(driver("echo up"))).contains("needs KVM", "there is no " + device);
  }

  @Test
  void aKvmThatIsClosedToTheUserNamesTheGroup() throws IOException {
    Files.setPosixFilePermissions(device, PosixFilePermissions.fromString("---------"));
    // Root gets as far as the trial, in which QEMU is not root.
    assertThat(refusal(driver("cat 0<>/dev/device")))
        .contains("group kvm", device.toString())
        .containsAnyOf("may not use", "Permission denied");
  }

  @Test
  void aKvmThatHangsIsGivenUpOnAndLeavesNothing() throws IOException {
    trialTime = Duration.ofSeconds(1);
    assertThat(refusal(driver("exec sleep 601"))).contains("KVM does not work", "in 1s");
    await().until(() -> ProcessHandle.current().children().findAny().isEmpty());
    assertThat(state).isEmptyDirectory();
  }

  @Test
  void whatAFailedTrialSaysStaysText() throws IOException {
    assertThat(refusal(driver("printf 'a\\033[2J\\nb\\342\\200\\256$1' >&2")))
        .contains("\"a\\u001b[2J\\nb\\u202e$1\"");
  }

  @Test
  void aMissingQemuNamesItsPackage() throws IOException {
    MicroVmDriver driver = driver("echo up");
    Files.delete(folder.resolve("qemu"));
    assertThat(refusal(driver)).contains("QEMU is not at", "qemu-system-x86");
  }

  @Test
  void aMissingKernelNamesTheCommand() throws IOException {
    kernel = folder.resolve("empty");
    assertThat(refusal(driver("echo up"))).contains("no kernel", "cordon prepare");
  }

  @Test
  void anOldKernelIsWarnedOf() {
    Kernel found = Kernel.find(kernel);
    assertThat(found.warning(found.preparedAt().plus(Duration.ofDays(89)))).isEmpty();
    assertThat(found.warning(found.preparedAt().plus(Duration.ofDays(90))).orElseThrow())
        .contains("90 days old", "cordon prepare");
  }

  @Test
  void aDamagedInitramfsIsFound() throws IOException {
    Kernel found = Kernel.find(kernel);
    found.verify();
    Files.writeString(found.folder().resolve("initramfs"), "j");
    assertThatThrownBy(found::verify).hasMessageContaining("initramfs is damaged");
  }

  @Test
  void aStateFolderThatOthersCanEnterIsRefused() throws IOException {
    Files.setPosixFilePermissions(
        Files.createDirectory(state), PosixFilePermissions.fromString("rwxr-xr-x"));
    assertThat(refusal(driver("echo up"))).contains(state.toString(), "mode 700");
  }

  @Test
  void whatAKilledKeeperLeftIsSweptAndALiveOnesFolderIsNot() throws IOException {
    StateFolder killed = StateFolder.in(state);
    try (StateFolder live = StateFolder.in(state)) {
      killed.keeper().destroyForcibly().onExit().join();
      assertThat(killed.path()).exists();
      StateFolder.in(state).close();
      assertThat(state.toFile().list()).containsExactly(live.path().getFileName().toString());
    }
  }
}
