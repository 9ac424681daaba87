package dev.cordon.sandbox.store.internal;

import dev.cordon.sandbox.core.internal.store.Records;
import java.io.IOException;
import java.nio.file.NoSuchFileException;
import java.nio.file.Path;
import java.time.Instant;
import java.util.List;
import java.util.Objects;
import java.util.Optional;
import java.util.UUID;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/**
 * Records that take no lock, so that a frozen JVM holds nobody up. A value is the file {@code
 * KEY.record/REVISION/REVISION}, and revisions are random.
 *
 * <p>Every change commits by one rename. A writer puts its value in the present revision's folder,
 * and renames that folder after the new revision. A delete renames it away. That name never exists
 * again, so only one of them can succeed, however late the others come. A new record is renamed
 * into place whole, which fails if a folder that is not empty is there.
 */
final class FolderRecords implements Records {
  private static final String PART = "records";
  private static final String SUFFIX = ".record";
  // A step is tried again only if another's change came between, or the folder is damaged.
  private static final int TRIES = 1000;
  private static final int TRIES_TO_CREATE = 50;

  private final StoreFolder store;

  FolderRecords(StoreFolder store) {
    this.store = store;
  }

  private Path pathOf(String key) {
    return store.resolve(PART, Names.checked(key) + SUFFIX);
  }

  @Override
  public Optional<Entry> read(String key) throws IOException {
    Path record = pathOf(key);
    for (int tries = 0; tries < TRIES; tries++) {
      List<String> revisions = Disk.names(record);
      // A listing may miss a name that is being renamed, but only an empty folder can be removed.
      if (revisions.isEmpty() && Disk.discard(record)) {
        store.requirePresent();
        return Optional.empty();
      }
      for (String revision : revisions) {
        try {
          byte[] value =
              Disk.read(record.resolve(revision).resolve(revision), 0, Integer.MAX_VALUE);
          return Optional.of(new Entry(key, revision, value));
        } catch (NoSuchFileException replaced) {
          Thread.onSpinWait();
        }
      }
    }
    throw new IOException("The record " + record + " is damaged: it has no value");
  }

  @Override
  public void scan(String folder, Consumer<Entry> visitor) throws IOException {
    Path path = store.resolve(PART, Names.checked(folder));
    List<String> names = Disk.names(path);
    if (names.isEmpty()) {
      store.requirePresent();
      store.prune(path);
    }
    for (String name : names) {
      if (name.endsWith(SUFFIX)) {
        read(folder + "/" + name.substring(0, name.length() - SUFFIX.length())).ifPresent(visitor);
      }
    }
  }

  @Override
  public boolean write(String key, @Nullable String revision, byte[] value) throws IOException {
    return revision == null ? create(key, value) : replace(pathOf(key), revision, value);
  }

  private boolean create(String key, byte[] value) throws IOException {
    Path record = pathOf(key);
    Path folder = Objects.requireNonNull(record.getParent());
    for (int tries = 1; read(key).isEmpty(); tries++) {
      String revision = UUID.randomUUID().toString();
      Path draft = store.draft();
      try {
        Path inner = Disk.makeFolder(Disk.makeFolder(draft).resolve(revision));
        Disk.write(inner.resolve(revision), value, value.length);
        Disk.sync(inner);
        Disk.sync(draft);
        store.makeWay(folder);
        if (!Disk.rename(draft, record)) {
          throw new NoSuchFileException(folder.toString());
        }
      } catch (IOException e) {
        // The JDK does not tell a place that was taken from any other failure to rename.
        Disk.discardTree(draft);
        if (tries == TRIES_TO_CREATE) {
          throw e;
        }
        continue;
      }
      store.syncWay(folder);
      return true;
    }
    return false;
  }

  private boolean replace(Path record, String revision, byte[] value) throws IOException {
    String next = UUID.randomUUID().toString();
    Path present = record.resolve(Names.checked(revision));
    // The old value, and those of writers that were killed or are about to lose.
    List<String> outdated = Disk.names(present);
    try {
      Disk.write(present.resolve(next), value, value.length);
    } catch (NoSuchFileException stale) {
      store.requirePresent();
      return false;
    }
    Disk.sync(present);
    if (!Disk.rename(present, record.resolve(next))) {
      return false;
    }
    Disk.sync(record);
    outdated.forEach(name -> Disk.discard(record.resolve(next).resolve(name)));
    return true;
  }

  @Override
  public boolean delete(String key, String revision) throws IOException {
    Path record = pathOf(key);
    Path removed = store.draft();
    if (!Disk.rename(record.resolve(Names.checked(revision)), removed)) {
      store.requirePresent();
      return false;
    }
    store.syncWay(record);
    Disk.discardTree(removed);
    store.prune(record);
    return true;
  }

  @Override
  public Instant now() {
    return Instant.now();
  }

  @Override
  public String toString() {
    return store.toString();
  }
}
