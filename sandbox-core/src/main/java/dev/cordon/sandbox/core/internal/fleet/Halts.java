package dev.cordon.sandbox.core.internal.fleet;

import dev.cordon.sandbox.Selector;
import dev.cordon.sandbox.core.internal.store.Records;
import dev.cordon.sandbox.core.internal.store.Records.Entry;
import dev.cordon.sandbox.core.internal.store.Turn;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.time.Instant;
import java.util.Comparator;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.ConcurrentHashMap;

/** The kill switches in the store, and those of this provider that have yet to get there. */
final class Halts {
  record Stored(List<List<String>> selector, Asker asker, long since) {}

  private static final String FOLDER = "halts";

  private final Records records;
  private final Map<Selector, Halt> unsent = new ConcurrentHashMap<>();
  private final Turn changing = new Turn();

  Halts(Records records) {
    this.records = records;
  }

  /** Puts a halt in force here, and for the others at the next {@link #send}. */
  void add(Halt halt) {
    unsent.put(halt.selector(), halt);
  }

  /** Says whether a halt that was added has reached the store. */
  boolean isSent(Selector selector) {
    return !unsent.containsKey(selector);
  }

  void send() throws IOException {
    if (!unsent.isEmpty()) {
      changing.take(
          () -> {
            for (Halt halt : List.copyOf(unsent.values())) {
              records.put(keyOf(halt.selector()), encode(halt));
              unsent.remove(halt.selector(), halt);
            }
          });
    }
  }

  private static byte[] encode(Halt halt) throws IOException {
    return Json.write(
        new Stored(halt.selector().terms(), halt.asker(), halt.since().toEpochMilli()));
  }

  private static Halt decode(Entry entry) throws IOException {
    Stored stored = Json.read(entry, Stored.class);
    return new Halt(
        Json.selector(stored.selector()), stored.asker(), Instant.ofEpochMilli(stored.since()));
  }

  /** Loads the classes that a halt needs, which takes longer than all the rest of it. */
  static void warmUp() {
    Halt sample = new Halt(Selector.tenant("sample"), Asker.application(), Instant.EPOCH);
    try {
      decode(new Entry(keyOf(sample.selector()), "", encode(sample))).explanation();
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }

  private static String keyOf(Selector selector) {
    return FOLDER + "/" + Json.nameOf(selector);
  }

  Optional<Entry> find(Selector selector) throws IOException {
    send();
    return records.read(keyOf(selector));
  }

  /** If the halt has been set again since it was found, that came after this, and stays. */
  void remove(Entry halt) throws IOException {
    records.delete(halt.key(), halt.revision());
  }

  /** Returns the halts in force, oldest first. */
  List<Halt> all() throws IOException {
    // These first, since one leaves them only once it is in the store.
    Map<Selector, Halt> all = new HashMap<>(unsent);
    for (Entry entry : records.list(FOLDER)) {
      Halt halt = decode(entry);
      all.put(halt.selector(), halt);
    }
    return all.values().stream().sorted(Comparator.comparing(Halt::since)).toList();
  }
}
