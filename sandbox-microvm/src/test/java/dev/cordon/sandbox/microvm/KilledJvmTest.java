package dev.cordon.sandbox.microvm;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import dev.cordon.sandbox.Command;
import dev.cordon.sandbox.SandboxSession;
import dev.cordon.sandbox.core.Sandboxes;
import dev.cordon.sandbox.microvm.internal.Kernel;
import java.io.File;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.ExtendWith;
import org.junit.jupiter.api.io.TempDir;

@ExtendWith(Emulated.class)
@Tag("emulated")
class KilledJvmTest {
  private static final String JAVA = System.getProperty("java.home") + "/bin/java";

  @TempDir Path folder;

  public static void main(String[] args) throws IOException {
    MicroVm backend =
        Emulated.backend().kernelFolder(Path.of(args[0])).stateFolder(Path.of(args[1])).build();
    SandboxSession session = Sandboxes.builder(backend).build().open(Emulated.spec().build());
    session.start(Command.shell("while :; do echo busy >file; done").build());
    System.out.println(session.exec("id -u").stdout().strip());
    System.in.read();
  }

  @Test
  void leavesNoQemuAndNoFile() throws Exception {
    Path kernel = Kernel.find(null).folder().getParent().getParent();
    kill(List.of(), System.getProperty("java.class.path"), kernel);
  }

  @Test
  void norDoesThatOfAnOrdinaryUser() throws Exception {
    assumeTrue(System.getProperty("user.name").equals("root"), "The other test shows that.");
    // Copied, since root's home is closed.
    List<String> classPath = new ArrayList<>();
    for (String entry : System.getProperty("java.class.path").split(":")) {
      classPath.add(folder + "/" + classPath.size() + ".jar");
      run("cp", "-r", entry, classPath.get(classPath.size() - 1));
    }
    run("cp", "-a", Kernel.find(null).folder().getParent().getParent() + "", folder + "/kernel");
    run("chown", "-R", "1000:1000", folder.toString());
    // With another group, as a member of kvm has.
    kill(
        List.of("setpriv", "--reuid=1000", "--regid=1000", "--groups=100"),
        String.join(":", classPath),
        folder.resolve("kernel"));
  }

  static void run(String... command) throws Exception {
    assertThat(new ProcessBuilder(command).inheritIO().start().waitFor()).isZero();
  }

  private void kill(List<String> asUser, String classPath, Path kernel) throws IOException {
    Path state = folder.resolve("state");
    List<String> command = new ArrayList<>(asUser);
    command.addAll(List.of(JAVA, "-XX:TieredStopAtLevel=1", "-XX:-UsePerfData", "-cp", classPath));
    command.addAll(List.of(getClass().getName(), kernel.toString(), state.toString()));
    Path errors = folder.resolve("errors");
    Process jvm =
        new ProcessBuilder(command).directory(new File("/")).redirectError(errors.toFile()).start();
    try {
      String said = jvm.inputReader(UTF_8).readLine();
      assertThat(said).as(Files.readString(errors)).isEqualTo("1000");
      for (ProcessHandle process : MicroVmTest.qemuAndLauncher(jvm.toHandle())) {
        MicroVmTest.assertConfined(process);
      }
      List<ProcessHandle> started = jvm.descendants().toList();
      assertThat(state).isNotEmptyDirectory();

      jvm.toHandle().destroyForcibly();
      // One that has ended has no program, even if the system is slow to reap it.
      await()
          .atMost(Emulated.PATIENCE)
          .until(() -> started.stream().allMatch(each -> each.info().command().isEmpty()));
      assertThat(state).isEmptyDirectory();
    } finally {
      jvm.destroyForcibly();
    }
  }
}
