package dev.cordon.sandbox.core.internal.store;

import dev.cordon.sandbox.core.Store;
import java.io.IOException;
import java.nio.file.NoSuchFileException;
import java.time.Instant;
import java.time.InstantSource;
import java.util.Arrays;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.ConcurrentNavigableMap;
import java.util.concurrent.ConcurrentSkipListMap;
import java.util.function.Consumer;
import javax.crypto.spec.SecretKeySpec;
import org.jspecify.annotations.Nullable;

/** A store on the heap, for the testkit and for tests. */
public class MemoryStore implements Records, Blobs {
  private final ConcurrentNavigableMap<String, Entry> records = new ConcurrentSkipListMap<>();
  private final ConcurrentNavigableMap<String, byte[]> blobs = new ConcurrentSkipListMap<>();
  private final InstantSource clock;
  private long revisions;

  public MemoryStore(InstantSource clock) {
    this.clock = clock;
  }

  /** Returns this as a store. Its key is no secret, since nothing leaves the heap. */
  public Store asStore() {
    return Store.of(this, this, List.of(new SecretKeySpec(new byte[32], "AES")));
  }

  private static <T> ConcurrentNavigableMap<String, T> in(
      ConcurrentNavigableMap<String, T> all, String folder) {
    return all.subMap(folder + "/", folder + "/~");
  }

  @Override
  public Optional<Entry> read(String key) throws IOException {
    return Optional.ofNullable(records.get(key));
  }

  @Override
  public byte[] read(String folder, String name, int offset, int length) throws IOException {
    byte[] blob = blobs.get(folder + "/" + name);
    if (blob == null) {
      throw new NoSuchFileException(folder + "/" + name);
    }
    return Arrays.copyOfRange(
        blob, Math.min(offset, blob.length), Math.min(offset + length, blob.length));
  }

  @Override
  public void scan(String folder, Consumer<Entry> visitor) throws IOException {
    in(records, folder).values().stream()
        .filter(entry -> entry.key().lastIndexOf('/') == folder.length())
        .forEach(visitor);
  }

  @Override
  public synchronized boolean write(String key, @Nullable String revision, byte[] value)
      throws IOException {
    Entry old = records.get(key);
    boolean expected = old == null ? revision == null : old.revision().equals(revision);
    if (expected) {
      records.put(key, new Entry(key, Long.toString(++revisions), value));
    }
    return expected;
  }

  @Override
  public synchronized boolean delete(String key, String revision) throws IOException {
    Entry old = records.get(key);
    return old != null && old.revision().equals(revision) && records.remove(key, old);
  }

  @Override
  public void delete(String folder, List<String> names) throws IOException {
    names.forEach(name -> blobs.remove(folder + "/" + name));
  }

  @Override
  public Instant now() throws IOException {
    return clock.instant();
  }

  @Override
  public boolean isShared() {
    return false;
  }

  @Override
  public void put(String folder, String name, byte[] content, int length) throws IOException {
    blobs.put(folder + "/" + name, Arrays.copyOf(content, length));
  }

  @Override
  public List<String> names(String folder) throws IOException {
    return in(blobs, folder).keySet().stream()
        .map(key -> key.substring(folder.length() + 1))
        .toList();
  }

  @Override
  public String toString() {
    return "memory";
  }
}
