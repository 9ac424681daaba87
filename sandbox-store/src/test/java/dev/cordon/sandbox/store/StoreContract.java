package dev.cordon.sandbox.store;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.assertj.core.api.Assertions.within;

import dev.cordon.sandbox.core.Store;
import dev.cordon.sandbox.core.internal.store.Blobs;
import dev.cordon.sandbox.core.internal.store.Records;
import dev.cordon.sandbox.core.internal.store.Records.Entry;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.NoSuchFileException;
import java.time.Instant;
import java.time.temporal.ChronoUnit;
import java.util.Arrays;
import java.util.Collections;
import java.util.List;
import java.util.Optional;
import java.util.Random;
import java.util.concurrent.Callable;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import java.util.concurrent.atomic.AtomicInteger;
import javax.crypto.SecretKey;
import javax.crypto.spec.SecretKeySpec;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;

/** What core relies on in every store. */
abstract class StoreContract {
  static final SecretKey KEY = new SecretKeySpec(new byte[32], "AES");

  Records records;
  Blobs blobs;

  /** Returns a further object for the one store of this test, which starts empty. */
  abstract Store connect();

  @BeforeEach
  void open() {
    records = connect().settings().records();
    blobs = connect().settings().blobs();
  }

  static byte[] bytes(Object text) {
    return text.toString().getBytes(UTF_8);
  }

  static String text(Entry entry) {
    return new String(entry.value(), UTF_8);
  }

  static void race(int threads, Callable<Object> task) throws Exception {
    ExecutorService pool = Executors.newFixedThreadPool(threads);
    try {
      for (Future<?> done : pool.invokeAll(Collections.nCopies(threads, task))) {
        done.get();
      }
    } finally {
      pool.shutdown();
    }
  }

  @Test
  void aWriteNeedsThePresentRevision() throws IOException {
    assertThat(records.read("a/b")).isEmpty();
    assertThat(records.write("a/b", null, bytes("one"))).isTrue();
    assertThat(records.write("a/b", null, bytes("again"))).isFalse();
    Entry first = records.read("a/b").orElseThrow();
    assertThat(text(first)).isEqualTo("one");

    assertThat(records.write("a/b", first.revision(), new byte[0])).isTrue();
    assertThat(records.write("a/b", first.revision(), bytes("stale"))).isFalse();
    assertThat(records.delete("a/b", first.revision())).isFalse();
    assertThat(connect().settings().records().read("a/b").orElseThrow().value()).isEmpty();
  }

  @Test
  void aRevisionStaysStaleOverADeleteAndTheSameValue() throws IOException {
    records.put("top", bytes("same"));
    String old = records.read("top").orElseThrow().revision();
    assertThat(records.delete("top", old)).isTrue();
    assertThat(records.write("top", old, bytes("stale"))).isFalse();
    assertThat(records.read("top")).isEmpty();

    records.put("top", bytes("same"));
    assertThat(records.write("top", old, bytes("stale"))).isFalse();
    assertThat(records.delete("top", old)).isFalse();
    assertThat(records.read("top").map(StoreContract::text)).contains("same");
  }

  @Test
  void aScanShowsOneFolderToAVisitorThatUsesTheStore() throws IOException {
    for (String key : List.of("a/x", "a/y", "a/deep/z", "a-b/x", "ab/x")) {
      records.put(key, bytes(key));
    }
    assertThat(records.list("a")).map(StoreContract::text).containsExactlyInAnyOrder("a/x", "a/y");
    records.scan(
        "a",
        entry -> {
          try {
            records.delete(entry.key(), entry.revision());
          } catch (IOException e) {
            throw new UncheckedIOException(e);
          }
        });
    assertThat(records.list("a")).isEmpty();
    assertThat(records.list("a/deep")).map(Entry::key).containsExactly("a/deep/z");
    assertThat(records.list("none")).isEmpty();
  }

  @Test
  void racingWritersLoseNoUpdate() throws Exception {
    records.put("count", bytes(0));
    race(
        4,
        () -> {
          Records own = connect().settings().records();
          for (int added = 0; added < 25; ) {
            Entry seen = own.read("count").orElseThrow();
            byte[] next = bytes(Integer.parseInt(text(seen)) + 1);
            added += own.write("count", seen.revision(), next) ? 1 : 0;
          }
          return null;
        });
    assertThat(records.read("count").map(StoreContract::text)).contains("100");
  }

  @Test
  void racingCreatesAndDeletesEachHaveOneWinner() throws Exception {
    AtomicInteger present = new AtomicInteger();
    race(
        4,
        () -> {
          Records own = connect().settings().records();
          for (int round = 0; round < 40; round++) {
            present.addAndGet(own.write("a/b/c", null, bytes("x")) ? 1 : 0);
            Optional<Entry> seen = own.read("a/b/c");
            present.addAndGet(
                seen.isPresent() && own.delete("a/b/c", seen.get().revision()) ? -1 : 0);
          }
          return null;
        });
    assertThat(records.list("a/b")).hasSize(present.get());
  }

  @Test
  void anInterruptedThreadKeepsItsFlagAndHarmsNothing() throws IOException {
    Thread.currentThread().interrupt();
    try {
      records.put("a", bytes("one"));
    } catch (IOException refused) {
      // A store may refuse such a thread.
    } finally {
      assertThat(Thread.interrupted()).isTrue();
    }
    records.put("a", bytes("two"));
    assertThat(records.read("a").map(StoreContract::text)).contains("two");
  }

  @Test
  void theClockTellsTheTime() throws IOException {
    assertThat(records.now()).isCloseTo(Instant.now(), within(10, ChronoUnit.MINUTES));
  }

  @Test
  void aBlobIsReadInRanges() throws IOException {
    byte[] content = new byte[400_000];
    new Random(1).nextBytes(content);
    blobs.put("f", "n", content, 300_000);
    blobs.put("f", "empty", content, 0);

    assertThat(blobs.read("f", "n", 0, Integer.MAX_VALUE))
        .isEqualTo(Arrays.copyOf(content, 300_000));
    assertThat(blobs.read("f", "n", 7, 3)).isEqualTo(Arrays.copyOfRange(content, 7, 10));
    assertThat(blobs.read("f", "n", 299_999, 5)).containsExactly(content[299_999]);
    assertThat(blobs.read("f", "n", 300_000, 5)).isEmpty();
    assertThat(blobs.read("f", "n", 7, 0)).isEmpty();
    assertThat(blobs.read("f", "empty", 0, 5)).isEmpty();
    assertThatThrownBy(() -> blobs.read("f", "other", 0, 1))
        .isInstanceOf(NoSuchFileException.class);
  }

  @Test
  void blobsAreListedAndDeletedByFolder() throws IOException {
    blobs.put("f", "a", bytes("a"), 1);
    blobs.put("f", "b", bytes("b"), 1);
    blobs.put("f-2", "c", bytes("c"), 1);
    assertThat(blobs.names("f")).containsExactlyInAnyOrder("a", "b");

    blobs.delete("f", List.of("a", "missing"));
    blobs.delete("f", List.of());
    blobs.delete("none", List.of("a"));
    assertThat(blobs.names("f")).containsExactly("b");
    blobs.delete("f", List.of("b"));
    assertThat(blobs.names("f")).isEmpty();
    assertThat(blobs.names("f-2")).containsExactly("c");
  }
}
