package dev.cordon.sandbox.wasm;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import java.io.BufferedOutputStream;
import java.io.BufferedReader;
import java.io.ByteArrayOutputStream;
import java.io.File;
import java.io.IOException;
import java.io.InputStreamReader;
import java.nio.file.FileSystem;
import java.nio.file.FileSystems;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.Map;
import java.util.jar.JarEntry;
import java.util.jar.JarOutputStream;
import java.util.jar.Manifest;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import java.util.zip.CRC32;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** An application that is packed as Spring Boot packs one, and started by its launcher. */
class FatJarTest {
  private static final Pattern FOR_TESTS =
      Pattern.compile("junit|assertj|chicory|byte-buddy|surefire|awaitility|hamcrest");

  @Test
  void theSandboxFindsItsClassesAndDiesWithAKilledApplication(@TempDir Path folder)
      throws Exception {
    Path jar = pack(folder.resolve("an app.jar"));
    ProcessBuilder start =
        new ProcessBuilder(
                Path.of(System.getProperty("java.home"), "bin", "java").toString(),
                "-XX:TieredStopAtLevel=1",
                "-Djava.io.tmpdir=" + folder,
                "-jar",
                jar.toString())
            .redirectError(ProcessBuilder.Redirect.INHERIT);
    start.environment().put("APP_SECRET", "private");
    Process application = start.start();
    try {
      assertThat(
              new BufferedReader(new InputStreamReader(application.getInputStream(), UTF_8))
                  .readLine())
          .isEqualTo("42");
      ProcessHandle sandbox = application.children().findFirst().orElseThrow();
      Path proc = Path.of("/proc", String.valueOf(sandbox.pid()));
      if (Files.exists(proc)) {
        assertThat(Files.readString(proc.resolve("environ"))).doesNotContain("APP_SECRET");
      }
      application.destroyForcibly();
      // An orphan that nobody reaps is still listed, with no command.
      await().atMost(Duration.ofSeconds(30)).until(() -> sandbox.info().command().isEmpty());
    } finally {
      application.destroyForcibly();
    }
  }

  private static Path pack(Path jar) throws IOException {
    Manifest manifest = new Manifest();
    Map.of(
            "Manifest-Version",
            "1.0",
            "Main-Class",
            "org.springframework.boot.loader.launch.JarLauncher",
            "Start-Class",
            Application.class.getName())
        .forEach(manifest.getMainAttributes()::putValue);
    try (JarOutputStream out =
        new JarOutputStream(new BufferedOutputStream(Files.newOutputStream(jar)), manifest)) {
      int count = 0;
      for (String entry : System.getProperty("java.class.path").split(File.pathSeparator, -1)) {
        Path path = Path.of(entry);
        if (entry.contains("spring-boot-loader")) {
          try (FileSystem loader = FileSystems.newFileSystem(path)) {
            addAll(out, loader.getPath("/"));
          }
        } else if (Files.exists(path) && !FOR_TESTS.matcher(entry).find()) {
          add(
              out,
              "BOOT-INF/lib/" + count++ + ".jar",
              Files.isDirectory(path) ? archive(path) : Files.readAllBytes(path));
        }
      }
    }
    return jar;
  }

  private static byte[] archive(Path folder) throws IOException {
    ByteArrayOutputStream bytes = new ByteArrayOutputStream();
    try (JarOutputStream out = new JarOutputStream(bytes)) {
      addAll(out, folder);
    }
    return bytes.toByteArray();
  }

  private static void addAll(JarOutputStream out, Path top) throws IOException {
    try (Stream<Path> all = Files.walk(top)) {
      for (Path file :
          all.filter(each -> Files.isRegularFile(each) && !each.endsWith("MANIFEST.MF")).toList()) {
        add(out, top.relativize(file).toString().replace('\\', '/'), Files.readAllBytes(file));
      }
    }
  }

  private static void add(JarOutputStream out, String name, byte[] content) throws IOException {
    CRC32 sum = new CRC32();
    sum.update(content);
    JarEntry entry = new JarEntry(name);
    entry.setMethod(JarEntry.STORED);
    entry.setSize(content.length);
    entry.setCrc(sum.getValue());
    out.putNextEntry(entry);
    out.write(content);
  }
}
