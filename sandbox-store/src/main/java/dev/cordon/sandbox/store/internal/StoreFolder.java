package dev.cordon.sandbox.store.internal;

import static java.nio.charset.StandardCharsets.US_ASCII;

import dev.cordon.sandbox.SandboxException;
import dev.cordon.sandbox.SandboxException.Code;
import dev.cordon.sandbox.core.Store;
import dev.cordon.sandbox.core.internal.OwnFiles;
import dev.cordon.sandbox.internal.Require;
import dev.cordon.sandbox.internal.Text;
import dev.cordon.sandbox.internal.store.PrivateFiles;
import java.io.File;
import java.io.IOException;
import java.nio.file.FileSystems;
import java.nio.file.Files;
import java.nio.file.NoSuchFileException;
import java.nio.file.Path;
import java.nio.file.attribute.UserPrincipal;
import java.time.Duration;
import java.time.Instant;
import java.util.List;
import java.util.Objects;
import java.util.UUID;
import javax.crypto.SecretKey;

/**
 * The folder of a store: the file {@code cordon-store} with the version of its format, and the
 * folders {@code records}, {@code blobs} and {@code drafts}. Folders below those come and go with
 * what they hold.
 */
public final class StoreFolder {
  private static final String MARK = "cordon-store";
  private static final int FORMAT = 1;
  private static final long ROOM_FOR_RECORDS = 16 << 20;
  private static final Duration ABANDONED = Duration.ofMinutes(1);

  private final Path root;
  private final Path drafts;
  private volatile Instant swept = Instant.MIN;

  private StoreFolder(Path root) {
    this.root = root;
    drafts = root.resolve("drafts");
  }

  public static StoreFolder openOrCreate(Path folder) {
    return open(folder.toAbsolutePath(), true);
  }

  /** Opens a store that exists. */
  public static StoreFolder open(Path folder) {
    return open(folder.toAbsolutePath(), false);
  }

  private static StoreFolder open(Path folder, boolean mayCreate) {
    String name = Text.quote(folder.toString());
    // In this order, since another may create the folder between the two looks.
    Require.that(
        !Files.exists(folder) || Files.isDirectory(folder),
        name + " is a file. A store needs a folder of its own.");
    try {
      // Listed first, since whoever creates a store at the same time starts with the mark.
      List<String> held = Disk.names(folder);
      if (!Files.exists(folder.resolve(MARK))) {
        if (!mayCreate) {
          throw new SandboxException(
              Code.NOT_FOUND,
              "There is no store in " + name + ". Give the folder that the application uses.");
        }
        Require.that(
            held.stream()
                .allMatch(file -> file.startsWith(MARK + ".") || file.equals("lost+found")),
            name + " holds other files, and no store. Give a new or an empty folder.");
        create(folder);
      }
      StoreFolder store = new StoreFolder(folder.toRealPath());
      store.requireKnownFormat();
      store.requireOwner();
      for (String part : List.of("records", "blobs", "drafts")) {
        Disk.makeFolder(store.root.resolve(part));
      }
      Disk.sync(store.root);
      store.sweep();
      OwnFiles.addStore(folder);
      return store;
    } catch (IOException e) {
      throw new SandboxException(
          Code.STORE_UNAVAILABLE,
          "Cannot open the store in %s: %s.".formatted(name, Text.printable(e.toString())),
          e);
    }
  }

  private static void create(Path folder) throws IOException {
    PrivateFiles.createFolder(folder);
    try {
      PrivateFiles.restrictFolder(folder);
    } catch (IOException notItsOwner) {
      // As with a mounted volume. All that is in it is private even so.
    }
    Path draft = folder.resolve(MARK + "." + UUID.randomUUID());
    byte[] format = (FORMAT + "\n").getBytes(US_ASCII);
    try {
      Disk.write(draft, format, format.length);
      Disk.rename(draft, folder.resolve(MARK));
    } catch (IOException e) {
      Disk.discard(draft);
      if (!Files.exists(folder.resolve(MARK))) {
        throw e;
      }
    }
    Disk.sync(folder);
    Disk.sync(Objects.requireNonNullElse(folder.getParent(), folder));
  }

  private void requireKnownFormat() throws IOException {
    String format = new String(Disk.read(root.resolve(MARK), 0, 20), US_ASCII).strip();
    if (!format.equals(Integer.toString(FORMAT))) {
      throw new SandboxException(
          Code.UNSUPPORTED,
          ("The store in %s has the format %s, and this release of Cordon knows only %d. Use the"
                  + " newer release that wrote it, or restore its file %s if that is damaged.")
              .formatted(Text.quote(root.toString()), Text.quote(format), FORMAT, MARK));
    }
  }

  /** Root could write to another user's store, which could then not read its own halts. */
  private void requireOwner() throws IOException {
    Path probe = root.resolve(MARK + "." + UUID.randomUUID());
    UserPrincipal user;
    try {
      user = Files.getOwner(PrivateFiles.file(probe));
    } catch (IOException | UnsupportedOperationException e) {
      // A store on a full disk must still open, so that something can be deleted.
      return;
    } finally {
      Disk.discard(probe);
    }
    UserPrincipal owner = Files.getOwner(root.resolve(MARK));
    Require.that(
        !Disk.isPosix(root) || user.equals(owner),
        "The store in %s belongs to %s, who could not read what %s wrote. Run this as %s."
            .formatted(
                Text.quote(root.toString()), owner.getName(), user.getName(), owner.getName()));
  }

  public Store with(List<SecretKey> keys) {
    return Store.of(new FolderRecords(this), new FolderBlobs(this), keys);
  }

  Path resolve(String part, String name) {
    return root.resolve(part).resolve(name);
  }

  /** Keeps a store that was removed or unmounted from passing for one with no halt in it. */
  void requirePresent() throws IOException {
    if (!Files.exists(root.resolve(MARK)) || !Files.exists(drafts)) {
      throw new IOException("The store's folder is gone, or cannot be read");
    }
  }

  /** Content must leave some room, or one workload could stop every lease and the kill switch. */
  boolean hasRoomForRecords() {
    if (!root.getFileSystem().equals(FileSystems.getDefault())) {
      return true;
    }
    // A FileStore needs the table of mounts, which a chroot lacks. These are 0 where unknown.
    File disk = root.toFile();
    return disk.getUsableSpace() >= Math.min(ROOM_FOR_RECORDS, disk.getTotalSpace() / 20);
  }

  /** Makes a folder and those above it. Another JVM may prune them again at any moment. */
  void makeWay(Path folder) throws IOException {
    if (isBelowPart(folder) && !Files.isDirectory(folder)) {
      makeWay(Objects.requireNonNull(folder.getParent()));
      Disk.makeFolder(folder);
    }
  }

  /** Syncs those above the folder too, which another JVM may have made and not yet synced. */
  void syncWay(Path folder) throws IOException {
    Disk.sync(folder);
    if (isBelowPart(folder)) {
      syncWay(Objects.requireNonNull(folder.getParent()));
    }
  }

  /** Removes a folder and those above it, as far as they are empty. */
  void prune(Path folder) {
    if (isBelowPart(folder) && Disk.discard(folder)) {
      prune(Objects.requireNonNull(folder.getParent()));
    }
  }

  private boolean isBelowPart(Path folder) {
    return folder.getNameCount() > root.getNameCount() + 1;
  }

  /** Returns an unused name for something that is on its way in or out. */
  Path draft() throws IOException {
    if (swept.isBefore(Instant.now().minus(ABANDONED))) {
      sweep();
    }
    return drafts.resolve(UUID.randomUUID().toString());
  }

  private void sweep() throws IOException {
    swept = Instant.now();
    for (Path folder : List.of(root, drafts)) {
      for (String name : Disk.names(folder)) {
        Path left = folder.resolve(name);
        if ((folder.equals(drafts) || name.startsWith(MARK + ".")) && isAbandoned(left)) {
          // Its writer may only be frozen, and must not wake to commit a part of it.
          Path taken = drafts.resolve(UUID.randomUUID().toString());
          Disk.rename(left, taken);
          Disk.discardTree(taken);
        }
      }
    }
  }

  private static boolean isAbandoned(Path draft) throws IOException {
    try {
      return Files.getLastModifiedTime(draft).toInstant().isBefore(Instant.now().minus(ABANDONED));
    } catch (NoSuchFileException e) {
      return false;
    }
  }

  @Override
  public String toString() {
    return "the folder " + Text.printable(root.toString());
  }
}
