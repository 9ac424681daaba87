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
        Disk.write(path.resolve(Names.checked(name)), content, length);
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
