package dev.cordon.sandbox.store;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.cordon.sandbox.SandboxException;
import dev.cordon.sandbox.SandboxSession;
import dev.cordon.sandbox.SandboxSpec;
import dev.cordon.sandbox.WorkspaceId;
import dev.cordon.sandbox.core.Sandboxes;
import dev.cordon.sandbox.gvisor.Gvisor;
import java.io.File;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.TreeMap;
import java.util.stream.Stream;
import javax.crypto.spec.SecretKeySpec;

/**
 * A workspace whose files all follow from its version, so that a mix of two versions shows. Its
 * main method is a JVM that saves one version after another.
 */
final class Ledger {
  static final SandboxSpec SPEC = SandboxSpec.builder().agent("test").workspace("ledger").build();

  private Ledger() {}

  static Sandboxes provider(Path store) {
    return Sandboxes.builder(Gvisor.local())
        .store(
            Stores.folder(store, new SecretKeySpec(new byte[32], "AES"))
                .withLease(Duration.ofSeconds(4)))
        .build();
  }

  static List<String> command(Class<?> main, Path store) {
    return List.of(
        Path.of(System.getProperty("java.home"), "bin", "java").toString(),
        "-XX:TieredStopAtLevel=1",
        "-XX:+UseSerialGC",
        "-cp",
        System.getProperty("java.class.path"),
        main.getName(),
        store.toString());
  }

  /** Each file is made for one version, and lives through three. */
  static Map<String, byte[]> filesOf(int version) {
    Map<String, byte[]> files = new TreeMap<>(Map.of("version", ("" + version).getBytes(UTF_8)));
    for (int born = Math.max(1, version - 2); born <= version; born++) {
      Random random = new Random(born);
      for (int index = 0; index < 4; index++) {
        byte[] content = new byte[random.nextInt(index == 0 ? 1 << 20 : 2000)];
        random.nextBytes(content);
        files.put("v" + born + "/" + index, content);
      }
    }
    return files;
  }

  /**
   * Makes the next version in the sandbox, from the files that are there, and returns its number.
   */
  static int advance(SandboxSession session) {
    boolean isNew = !session.files().exists("version");
    int next = isNew ? 1 : Integer.parseInt(session.files().readString("version")) + 1;
    filesOf(next)
        .forEach(
            (path, content) -> {
              if (path.equals("version") || path.startsWith("v" + next + "/")) {
                session.files().write(path, content);
              }
            });
    if (next > 3) {
      session.files().delete("v" + (next - 3));
    }
    return next;
  }

  /** Returns the version that is saved, and throws unless it is there whole. */
  static int savedVersion(Sandboxes sandboxes, Path scratch) throws IOException {
    Path export = Files.createTempDirectory(scratch, "export");
    List<String> wrong =
        new ArrayList<>(
            sandboxes.workspaces().export(WorkspaceId.of("ledger"), export).leftOut().keySet());
    Path top = export.resolve("workspace");
    int version = Integer.parseInt(Files.readString(top.resolve("version")));
    Map<String, byte[]> expected = filesOf(version);
    try (Stream<Path> all = Files.walk(top)) {
      for (Path file : all.filter(Files::isRegularFile).toList()) {
        String name = top.relativize(file).toString().replace(File.separatorChar, '/');
        if (!Arrays.equals(expected.remove(name), Files.readAllBytes(file))) {
          wrong.add(name);
        }
        Files.delete(file);
      }
    }
    if (!wrong.isEmpty() || !expected.isEmpty()) {
      throw new AssertionError(
          "Version " + version + " has wrong files " + wrong + ", and lacks " + expected.keySet());
    }
    return version;
  }

  public static void main(String[] arguments) {
    try (Sandboxes sandboxes = provider(Path.of(arguments[0]));
        SandboxSession session = sandboxes.open(SPEC)) {
      while (true) {
        int version = advance(session);
        System.out.println("saving " + version);
        session.saveWorkspace();
        System.out.println("saved " + version);
      }
    } catch (SandboxException e) {
      System.out.println(e.code());
    }
  }
}
