package dev.cordon.sandbox.core.internal.workspace;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.cordon.sandbox.SandboxException.Code;
import dev.cordon.sandbox.SyncReport;
import dev.cordon.sandbox.Workspace;
import dev.cordon.sandbox.core.internal.HeapBudget;
import dev.cordon.sandbox.core.internal.channel.ProtocolViolation;
import dev.cordon.sandbox.core.internal.vault.Draft;
import dev.cordon.sandbox.core.internal.vault.Export;
import dev.cordon.sandbox.core.internal.vault.Index;
import dev.cordon.sandbox.core.internal.vault.Item;
import dev.cordon.sandbox.core.internal.vault.Manifest;
import dev.cordon.sandbox.core.internal.vault.PackFolder;
import dev.cordon.sandbox.core.internal.vault.PackWriter;
import java.io.ByteArrayInputStream;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.Set;
import java.util.TreeMap;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class SavingTest extends Rig {
  private static final Item.Status PLAIN = new Item.Status(0644, 0, 0);

  private static Map<String, Integer> hashes(MapTree tree) {
    Map<String, Integer> hashes = new TreeMap<>();
    tree.files.forEach((path, content) -> hashes.put(path, Arrays.hashCode(content)));
    return hashes;
  }

  @Test
  void anyRunOfChangesComesBackAndTheStoreStaysNearItsSize() throws IOException {
    Random random = new Random(17);
    Session session = open();
    for (int round = 0; round < 240; round++) {
      for (int left = round % 60 == 0 ? 2000 : random.nextInt(6); left > 0; left--) {
        // A dash and a dot sort before a slash.
        String folder = "d" + List.of("", "-", ".", "0").get(random.nextInt(4)) + random.nextInt(9);
        if (random.nextInt(left > 10 ? 900 : 12) == 0) {
          session.tree.delete(folder);
        } else {
          int size = random.nextInt(left < 3 ? 200_000 : 100);
          session.tree.write(
              folder + "/f" + random.nextInt(left < 3 ? 2 : 900), noise(random.nextInt(), size));
        }
      }
      session.save();
      if (round % 120 == 119) {
        Map<String, Integer> before = hashes(session.close().tree);
        session = open();
        assertThat(hashes(session.tree)).hasSizeGreaterThan(1000).isEqualTo(before);
      }
    }
    long live = session.tree.files.values().stream().mapToLong(file -> file.length).sum();
    assertThat(store.bytesPut).isGreaterThan(3 * live + (8 << 20));
    assertThat(store.size()).isLessThan(2 * live + (8 << 20));
    assertThat(store.blobs()).hasSizeLessThan(150);

    session.tree.files.clear();
    session.tree.forget();
    session.close();
    assertThat(store.blobs()).hasSize(1);
  }

  @Test
  void anEditReadsAndStoresLittleHoweverManyAndLargeTheFiles() {
    Session session = open();
    IntStream.range(0, 20_000).forEach(n -> session.tree.write("f" + n, "text " + n));
    byte[] large = noise(1, 8 << 20);
    session.tree.write("large", large);
    session.save();
    byte[] shifted =
        ByteBuffer.allocate(large.length + 1)
            .put(large, 0, 999_999)
            .put((byte) 1)
            .put(large, 999_999, large.length - 999_999)
            .array();

    store.bytesPut = 0;
    store.bytesRead = 0;
    session.tree.write("f777", "edited").write("large", shifted);
    assertThat(session.workspace.save().changed()).isEqualTo(2);
    assertThat(store.bytesPut).isBetween(1L, 800_000L);
    assertThat(store.bytesRead).isBetween(1L, 300_000L);

    store.bytesPut = 0;
    session.tree.write("f777", "edited");
    session.close();
    assertThat(store.bytesPut).isZero();
    assertThat(Arrays.equals(open().tree.files.get("workspace/large"), shifted)).isTrue();
  }

  @Test
  void neitherNamesNorContentAreStoredInTheClear() throws IOException {
    Session session = open();
    session.tree.write("canary-name", "canary-content");
    session.close();

    assertThat(store.blobs().values())
        .isNotEmpty()
        .noneMatch(blob -> new String(blob, ISO_8859_1).contains("canary"));
  }

  @Test
  void aSavePastTheCapIsRefusedAndALaterOneMendsIt() throws IOException {
    Session session = new Session(Workspace.named("chat").withMaxSize(1 << 20), KEY);
    session.tree.write("z", noise(1, 1 << 20));
    session.save();
    Set<String> before = store.blobs().keySet();

    session.tree.write("a", noise(2, 1 << 20));
    assertThat(refused(Code.LIMIT_EXCEEDED, session::save)).contains("maxSize, 1MiB", "is kept");
    assertThat(store.blobs().keySet()).isEqualTo(before);

    session.tree.delete("z");
    session.close();
    assertThat(open().tree.files).containsOnlyKeys("workspace/a");
  }

  @Test
  void namesCountTowardsTheCapToo() {
    Session session = new Session(Workspace.named("chat").withMaxSize(4 << 10), KEY);
    IntStream.range(0, 100).forEach(n -> session.tree.write("f" + n, ""));

    assertThat(refused(Code.LIMIT_EXCEEDED, session::save)).contains("the list of its files");
  }

  private Draft draft(PackWriter packs) {
    return new Draft(new Index(folder(), Manifest.EMPTY), packs, 1 << 20);
  }

  private PackFolder folder() {
    return new PackFolder(store.asStore().settings(), "folder", "it", () -> {});
  }

  @ParameterizedTest
  @ValueSource(
      strings = {
        "",
        "/workspace/a",
        "etc/passwd",
        "workspace/../etc",
        "workspace/./a",
        "workspace//a",
        "workspace/a/",
        "workspace/a\0b",
        "workspace2",
        "home/other",
        "home/sandbox/earlier",
        "workspace"
      })
  void aPathThatNoHonestSandboxSendsIsRefused(String path) {
    try (PackWriter packs = new PackWriter(folder(), new HeapBudget(0))) {
      Draft draft = draft(packs);
      draft.folder("workspace", 0755);

      assertThatThrownBy(() -> draft.link(path, "target")).isInstanceOf(ProtocolViolation.class);
    }
  }

  @Test
  void anExportWritesNoLinkAndNothingThroughOne(@TempDir Path host) throws IOException {
    Path outside = Files.createDirectory(host.resolve("outside"));
    try (PackWriter packs = new PackWriter(folder(), new HeapBudget(0))) {
      Draft draft = draft(packs);
      draft.link("workspace/link", outside.toString());
      for (String name : List.of("link/through", "no/parent", "odd\377", "plain")) {
        draft.file("workspace/" + name, PLAIN, 1, new ByteArrayInputStream(new byte[] {'x'}));
      }
      draft.report();
      Index index = new Index(folder(), draft.finish());

      SyncReport report = Export.run(index, host.resolve("out"), () -> {});

      assertThat(report.leftOut()).containsOnlyKeys("/workspace/link", "/workspace/odd\ufffd");
      assertThat(refused(Code.INVALID_ARGUMENT, () -> Export.run(index, host, () -> {})))
          .contains("not empty");
    }
    assertThat(outside).isEmptyDirectory();
    assertThat(host.resolve("out/workspace").toFile().list()).containsOnly("no", "plain");
    assertThat(host.resolve("out/workspace/no/parent")).hasContent("x");
  }
}
