package dev.cordon.sandbox.core.internal.store;

import java.io.IOException;
import java.time.Instant;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/**
 * Small values that change, each by an atomic compare-and-set across every JVM that shares them.
 *
 * <p>A key is segments of {@code [a-z0-9-]} joined by slashes, and none is the folder of another. A
 * write that has returned is durable. One that throws may or may not have happened. Every call ends
 * within a bounded time, and a JVM that is frozen at any point holds no other up.
 */
public interface Records {
  /** A value as it was read. No two writes to a key have the same revision, even over a delete. */
  @SuppressWarnings("ArrayRecordComponent")
  record Entry(String key, String revision, byte[] value) {}

  Optional<Entry> read(String key) throws IOException;

  /** Shows each entry directly in a folder, in any order. The visitor may use the store. */
  void scan(String folder, Consumer<Entry> visitor) throws IOException;

  /** Writes if the key still has that revision, or for null if it is absent. Says if it did. */
  boolean write(String key, @Nullable String revision, byte[] value) throws IOException;

  /** Deletes if the key still has that revision, and says whether it did. */
  boolean delete(String key, String revision) throws IOException;

  /** Reads the one clock by which every JVM that shares the store sets and judges deadlines. */
  Instant now() throws IOException;

  /** Returns false if only this JVM can see the records, so that there is nothing to poll for. */
  default boolean isShared() {
    return true;
  }

  default List<Entry> list(String folder) throws IOException {
    List<Entry> all = new ArrayList<>();
    scan(folder, all::add);
    return all;
  }

  /** Writes whatever is there, for a key that has one writer or whose writers agree. */
  default void put(String key, byte[] value) throws IOException {
    while (!write(key, read(key).map(Entry::revision).orElse(null), value)) {
      Thread.onSpinWait();
    }
  }
}
