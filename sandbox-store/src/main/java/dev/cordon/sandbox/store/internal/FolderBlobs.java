package dev.cordon.sandbox.store.internal;

import dev.cordon.sandbox.core.internal.store.Blobs;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.NoSuchFileException;
import java.nio.file.Path;
import java.util.List;

/** Blobs as plain files. */
final class FolderBlobs implements Blobs {
  private static final int TRIES = 50;

  private final StoreFolder store;

  FolderBlobs(StoreFolder store) {
    this.store = store;
  }

  private Path pathOf(String folder) {
    return store.resolve("blobs", Names.checked(folder));
  }

  @Override
  public void put(String folder, String name, byte[] content, int length) throws IOException {
    Path path = pathOf(folder);
    for (int tries = 1; ; tries++) {
      try {
        store.makeWay(path);
        Path blob = path.resolve(Names.checked(name));
        Disk.write(blob, content, length);
        // Asked afterwards, so that of writers which race, none keeps a part of that room.
        if (!store.hasRoomForRecords()) {
          Disk.discard(blob);
          throw new IOException("No space left on device, but for what leases and halts need");
        }
        store.syncWay(path);
        return;
      } catch (NoSuchFileException pruned) {
        store.requirePresent();
        if (tries == TRIES) {
          throw pruned;
        }
      }
    }
  }

  @Override
  public byte[] read(String folder, String name, int offset, int length) throws IOException {
    try {
      return Disk.read(pathOf(folder).resolve(Names.checked(name)), offset, length);
    } catch (NoSuchFileException e) {
      store.requirePresent();
      throw e;
    }
  }

  @Override
  public List<String> names(String folder) throws IOException {
    store.requirePresent();
    return Disk.names(pathOf(folder));
  }

  @Override
  public void delete(String folder, List<String> names) throws IOException {
    store.requirePresent();
    Path path = pathOf(folder);
    for (String name : names) {
      Files.deleteIfExists(path.resolve(Names.checked(name)));
    }
    store.prune(path);
    store.syncWay(path);
  }
}
