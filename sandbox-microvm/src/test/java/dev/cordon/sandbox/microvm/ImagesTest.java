package dev.cordon.sandbox.microvm;

import static dev.cordon.sandbox.microvm.KilledJvmTest.run;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import dev.cordon.sandbox.SandboxSession;
import dev.cordon.sandbox.core.Sandboxes;
import dev.cordon.sandbox.images.internal.ImageSettings;
import dev.cordon.sandbox.images.internal.ImageStore;
import java.nio.file.Files;
import java.nio.file.Path;
import java.security.MessageDigest;
import java.time.Duration;
import java.util.ArrayList;
import java.util.HexFormat;
import java.util.List;
import java.util.regex.Pattern;
import org.awaitility.Awaitility;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.ExtendWith;
import org.junit.jupiter.api.io.TempDir;

/** Neither image has mkfs.ext4, or anything else for Cordon's sake. */
@ExtendWith(Emulated.class)
@Tag("emulated")
class ImagesTest {
  @TempDir Path folder;

  /** Saves these files of this machine and the libraries of the programs, as Docker would. */
  private String image(String programs, String... others) throws Exception {
    Process ldd = new ProcessBuilder("sh", "-c", "ls " + programs + "; ldd " + programs).start();
    List<String> tar = new ArrayList<>(List.of("tar", "-chf", folder + "/layer", "-C", "/"));
    tar.addAll(List.of("--hard-dereference", "--exclude=test", "--exclude=config-*"));
    Pattern.compile("/([^\\s:]+)")
        .matcher(new String(ldd.getInputStream().readAllBytes(), UTF_8))
        .results()
        .map(match -> match.group(1))
        .distinct()
        .forEach(tar::add);
    tar.addAll(List.of(others));
    run(tar.toArray(String[]::new));
    byte[] digest =
        MessageDigest.getInstance("SHA-256").digest(Files.readAllBytes(folder.resolve("layer")));
    Files.writeString(
        folder.resolve("config"),
        """
        {"os": "linux", "architecture": "amd64", "rootfs": {"diff_ids": ["sha256:%s"]},
         "config": {"Env": ["-u=x", "GREETING=it's $(here)\\nand é"]}}
        """
            .formatted(HexFormat.of().formatHex(digest)));
    Files.writeString(
        folder.resolve("manifest.json"), "[{\"Config\": \"config\", \"Layers\": [\"layer\"]}]");
    run("tar", "-cf", folder + "/image", "-C", folder + "", "config", "layer", "manifest.json");
    return "docker-archive:" + folder + "/image";
  }

  private Sandboxes provider(MicroVm.Builder backend) {
    return Sandboxes.builder(backend.imageCache(folder.resolve("cache")).build()).build();
  }

  @Test
  void anImageWithPythonRunsCodeWithItsVariablesAsTheyAre() throws Exception {
    String library = "usr/lib/" + Path.of("/usr/bin/python3").toRealPath().getFileName();
    String image = image("/usr/bin/python3 /bin/sh /" + library + "/lib-dynload/_ct*", library);
    try (Sandboxes sandboxes = provider(Emulated.backend());
        SandboxSession session = sandboxes.open(Emulated.spec().image(image).build())) {
      assertThat(session.runCode("import os; print(os.environ['GREETING'])").stdout())
          .isEqualTo("it's $(here)\nand é\n");
      assertThat(session.files().exists("/usr/bin/env")).isFalse();
    }
  }

  @Test
  void anImageWithoutPythonRunsCommandsAndIsNotPrunedMeanwhile() throws Exception {
    ImageStore cache = new ImageStore(ImageSettings.DEFAULTS.withCache(folder.resolve("cache")));
    try (Sandboxes sandboxes = provider(Emulated.backend().image(image("/bin/sh /bin/cat")));
        SandboxSession session = sandboxes.open(Emulated.spec().build())) {
      assertThat(cache.prune(Duration.ZERO)).isEmpty();
      assertThat(session.exec("echo kept >file; cat file; command -v python3").stdout())
          .isEqualTo("kept\n");
    }
    Awaitility.await().until(() -> cache.prune(Duration.ZERO).size() == 1);
  }
}
