package dev.cordon.sandbox.gvisor;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.cordon.sandbox.Limits;
import dev.cordon.sandbox.SandboxException;
import dev.cordon.sandbox.SandboxSession;
import dev.cordon.sandbox.core.Sandboxes;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Random;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.ExtendWith;
import org.junit.jupiter.api.io.TempDir;

/** Folders of small files, which travel in batches. */
@ExtendWith(NeedsGvisor.class)
@Tag("gvisor")
class SmallFilesTest {
  private static final int[] SIZES = {0, 1, 4096, 65_535, 65_536, 65_537, 1000, 1000, 1000};

  private final Site site = new Site();
  private final Sandboxes sandboxes = site.sandboxes().build();
  @TempDir Path source;
  @TempDir Path target;

  @AfterEach
  void nothingIsLeft() throws IOException {
    sandboxes.close();
    site.close();
  }

  private static String name(int number) {
    return "d" + number / 40 + "/f" + number;
  }

  private static byte[] content(int number) {
    byte[] content = new byte[SIZES[number % SIZES.length]];
    new Random(number).nextBytes(content);
    return content;
  }

  @Test
  void aTreeOfEverySizeComesBackAsItWent() throws IOException {
    for (int number = 0; number < 200; number++) {
      Files.createDirectories(source.resolve(name(number)).getParent());
      Files.write(source.resolve(name(number)), content(number));
    }
    Files.createDirectory(source.resolve("empty"));
    assertThat(source.resolve(name(1)).toFile().setExecutable(true)).isTrue();
    try (SandboxSession session = sandboxes.open(Site.SPEC)) {
      session.exec("mkdir -p tree/d0; echo old >tree/d0/f2; chmod 600 tree/d0/f2");

      session.files().upload(source, "tree");

      assertThat(session.exec("cd tree; stat -c %a d0/f0 d0/f1 d0/f2 empty").stdout())
          .isEqualTo("644\n755\n600\n755\n");
      assertThat(session.files().download("tree", target)).isEmpty();
    }
    for (int number = 0; number < 200; number++) {
      assertThat(target.resolve(name(number))).hasBinaryContent(content(number));
    }
    assertThat(target.resolve("empty")).isEmptyDirectory();
  }

  @Test
  void aFullDiskIsNamedAndLeavesNoPartOfAFile() throws IOException {
    for (int number = 0; number < 100; number++) {
      Files.write(source.resolve("f" + number), new byte[60_000]);
    }
    Limits small = Limits.builder().disk(4 << 20).build();
    try (SandboxSession session = sandboxes.open(Site.SPEC.toBuilder().limits(small).build())) {
      assertThatThrownBy(() -> session.files().upload(source, "tree"))
          .hasFieldOrPropertyWithValue("code", SandboxException.Code.LIMIT_EXCEEDED)
          .hasMessageContainingAll("Cannot write \"/workspace/tree/f", "disk");

      assertThat(session.files().list("tree")).isNotEmpty().allMatch(file -> file.size() == 60_000);
    }
  }

  @Test
  void aFileThatCannotBeReadIsNamed() {
    try (SandboxSession session = sandboxes.open(Site.SPEC)) {
      session.exec("mkdir tree; touch tree/a tree/b tree/c; chmod 0 tree/b");

      assertThatThrownBy(() -> session.files().download("tree", target))
          .hasFieldOrPropertyWithValue("code", SandboxException.Code.PERMISSION_DENIED)
          .hasMessageContaining("/workspace/tree/b");
      assertThat(session.files().list("tree")).hasSize(3);
    }
  }

  @Test
  void eachKindOfChangeIsReportedAfterCellsThatMadeNone() {
    try (SandboxSession session = sandboxes.open(Site.SPEC)) {
      session.runCode("import os; os.makedirs('a/b'); open('a/b/old', 'w').close()");
      for (String change :
          List.of(
              "open('a/b/old', 'a').write('x')",
              "open('a/b/new', 'w').close()",
              "os.rename('a/b/new', 'a/moved')",
              "os.makedirs('c/d'); open('c/d/deep', 'w').close()",
              "os.unlink('a/moved'); os.mkdir('a/moved'); open('a/moved/in', 'w').close()")) {
        assertThat(session.runCode("1").files()).isEmpty();
        assertThat(session.runCode("2").files()).isEmpty();
        assertThat(session.runCode(change).files()).as(change).hasSize(1);
      }
    }
  }
}
