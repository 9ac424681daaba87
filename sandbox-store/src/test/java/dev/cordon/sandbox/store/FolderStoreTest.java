package dev.cordon.sandbox.store;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import com.google.common.jimfs.Configuration;
import com.google.common.jimfs.Jimfs;
import dev.cordon.sandbox.Mount;
import dev.cordon.sandbox.SandboxSpec;
import dev.cordon.sandbox.core.Store;
import dev.cordon.sandbox.core.internal.engine.Admission;
import dev.cordon.sandbox.core.internal.store.Records.Entry;
import dev.cordon.sandbox.core.internal.store.StoreSettings;
import java.io.IOException;
import java.nio.file.FileSystem;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.attribute.FileTime;
import java.nio.file.attribute.PosixFilePermissions;
import java.util.List;
import java.util.stream.Stream;
import org.junit.jupiter.api.Nested;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.condition.DisabledOnOs;
import org.junit.jupiter.api.condition.OS;
import org.junit.jupiter.api.io.TempDir;

class FolderStoreTest extends StoreContract {
  @TempDir Path temporary;

  private Path folder() {
    return temporary.resolve("app/store");
  }

  @Override
  Store connect() {
    return Stores.folder(folder(), KEY);
  }

  private static List<Path> tree(Path folder) throws IOException {
    try (Stream<Path> all = Files.walk(folder)) {
      return all.sorted().toList();
    }
  }

  @Nested
  class OnWindows extends StoreContract {
    private final FileSystem disk = Jimfs.newFileSystem(Configuration.windows());

    @Override
    Store connect() {
      return Stores.folder(disk.getPath("C:\\app\\store"), KEY);
    }
  }

  @Nested
  class OnMacOs extends StoreContract {
    private final FileSystem disk =
        Jimfs.newFileSystem(
            Configuration.osX().toBuilder().setAttributeViews("basic", "owner", "posix").build());

    @Override
    Store connect() {
      return Stores.folder(disk.getPath("store"), KEY);
    }
  }

  @Test
  void manyCanCreateOneStoreAtOnce() throws Exception {
    for (int round = 0; round < 50; round++) {
      Path folder = temporary.resolve("new" + round);
      race(8, () -> Stores.folder(folder, KEY));
      assertThat(tree(folder)).hasSize(5);
    }
  }

  @Test
  @DisabledOnOs(OS.WINDOWS)
  void allIsPrivateAndWhatIsDeletedTakesNoRoom() throws IOException {
    List<Path> empty = tree(folder());
    records.put("a/b/c", bytes("one"));
    int withOneValue = tree(folder()).size();
    records.put("a/b/c", bytes("two"));
    assertThat(tree(folder())).hasSize(withOneValue);
    blobs.put("f", "n", bytes("x"), 1);
    for (Path path : tree(folder())) {
      assertThat(PosixFilePermissions.toString(Files.getPosixFilePermissions(path)))
          .endsWith("------");
    }
    records.delete("a/b/c", records.read("a/b/c").orElseThrow().revision());
    blobs.delete("f", List.of("n"));
    assertThat(tree(folder())).isEqualTo(empty);
  }

  @Test
  void whatKilledWritersLeftIsRemoved() throws IOException {
    records.put("a", bytes("one"));
    Path present = folder().resolve("records/a.record/" + records.read("a").get().revision());
    int whole = tree(folder()).size();
    Files.writeString(present.resolve("uncommitted"), "tw");
    Path draft = Files.createDirectories(folder().resolve("drafts/old/inner")).getParent();
    Files.setLastModifiedTime(draft, FileTime.fromMillis(0));
    Files.createDirectories(folder().resolve("records/half-deleted.record"));

    assertThat(records.read("a").map(StoreContract::text)).contains("one");
    assertThat(records.read("half-deleted")).isEmpty();
    connect().settings().records().put("a", bytes("two"));
    assertThat(tree(folder())).hasSize(whole);
  }

  @Test
  void aFullDiskHarmsNothingAndLetsThingsBeDeleted() throws IOException {
    try (FileSystem disk =
        Jimfs.newFileSystem(Configuration.unix().toBuilder().setMaxSize(64 << 10).build())) {
      StoreSettings small = Stores.folder(disk.getPath("/store"), KEY).settings();
      small.records().put("a", bytes("kept"));
      List<Path> before = tree(disk.getPath("/store"));
      byte[] big = new byte[1 << 20];

      assertThatThrownBy(() -> small.records().put("a", big)).hasMessageContaining("disk space");
      assertThatThrownBy(() -> small.records().put("b", big)).hasMessageContaining("disk space");
      assertThatThrownBy(() -> small.blobs().put("f", "n", big, big.length))
          .hasMessageContaining("disk space");
      small.blobs().delete("f", List.of());
      assertThat(tree(disk.getPath("/store"))).isEqualTo(before);
      Entry kept = small.records().read("a").orElseThrow();
      assertThat(text(kept)).isEqualTo("kept");
      assertThat(small.records().delete("a", kept.revision())).isTrue();
    }
  }

  @Test
  void aNewerFormatAndAFolderOfOtherFilesAreRefusedUntouched() throws IOException {
    Files.writeString(folder().resolve("cordon-store"), "2\n");
    assertThatThrownBy(this::connect).hasMessageContaining("format \"2\"");

    Path notes = Files.writeString(temporary.resolve("notes.txt"), "mine");
    List<Path> before = tree(temporary);
    assertThatThrownBy(() -> Stores.folder(temporary, KEY)).hasMessageContaining("other files");
    assertThatThrownBy(() -> Stores.folder(notes, KEY)).hasMessageContaining("is a file");
    assertThat(tree(temporary)).isEqualTo(before);
  }

  @Test
  void aFolderThatHasGoneIsAFailureAndNotAnEmptyStore() throws IOException {
    Files.move(folder(), temporary.resolve("elsewhere"));
    assertThatThrownBy(() -> records.read("halts")).hasMessageContaining("is gone");
    assertThatThrownBy(() -> records.list("halts")).hasMessageContaining("is gone");
    assertThatThrownBy(() -> records.put("a", bytes("x"))).hasMessageContaining("is gone");
    assertThatThrownBy(() -> blobs.put("f", "n", bytes("x"), 1)).hasMessageContaining("is gone");
    assertThat(folder()).doesNotExist();
  }

  @Test
  void noPartOfTheFolderCanBeMounted() throws IOException {
    for (Path source : List.of(temporary, folder(), folder().resolve("blobs"))) {
      assertThatThrownBy(() -> admit(source)).hasMessageContaining("overlaps the store");
    }
    assertThat(admit(Files.createDirectory(temporary.resolve("app/data"))).mounts()).hasSize(1);
  }

  private static SandboxSpec admit(Path source) {
    return new Admission(null)
        .admit(SandboxSpec.builder().agent("test").mount(Mount.readOnly(source, "/data")).build());
  }
}
