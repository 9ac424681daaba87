package dev.cordon.benchmarks;

import static dev.cordon.benchmarks.Bench.expect;
import static dev.cordon.benchmarks.Bench.output;

import dev.cordon.sandbox.Limits;
import dev.cordon.sandbox.SandboxSession;
import dev.cordon.sandbox.SandboxSpec;
import dev.cordon.sandbox.core.Sandboxes;
import dev.cordon.sandbox.store.Stores;
import java.io.IOException;
import java.lang.management.ManagementFactory;
import java.lang.management.MemoryMXBean;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.HashMap;
import java.util.Map;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import javax.crypto.KeyGenerator;

/** Saves of a workspace of 50,000 files and 1 GiB, in a folder store. */
final class Saves {
  private static final String FILL =
      """
      python3 - <<'END'
      import base64, os
      for folder in range(500):
          os.mkdir(f"d{folder}")
          for file in range(100):
              with open(f"d{folder}/f{file}.txt", "wb") as out:
                  out.write(base64.encodebytes(os.urandom(11_925)))
      with open("large.txt", "wb") as out:
          for _ in range(256):
              out.write(base64.encodebytes(os.urandom(777_024)))
      END
      """;
  private static final String MAP =
      "import mmap; f = open('d7/f7.txt', 'r+b'); view = mmap.mmap(f.fileno(), 0); f.close()";
  private static final SandboxSpec SPEC =
      Bench.SPEC.toBuilder()
          .workspace("bench")
          .limits(
              Limits.builder()
                  .disk(3L << 30)
                  .memory(3L << 30)
                  .audit(1L << 30)
                  .lifetime(Duration.ofHours(1))
                  .commandTimeout(Duration.ofMinutes(20))
                  .build())
          .build();
  private static final String DIGEST = "find . -type f | sort | xargs cat | cksum";

  private final Bench bench;
  private final Path store;
  private Map<Path, Long> stored = Map.of();

  Saves(Bench bench) {
    this.bench = bench;
    store = bench.scratch.resolve("store");
  }

  void edits() throws Exception {
    try (Sandboxes sandboxes =
        bench
            .audited()
            .store(Stores.folder(store, KeyGenerator.getInstance("AES").generateKey()))
            .build()) {
      String digest;
      try (SandboxSession session = sandboxes.open(SPEC)) {
        output(session.exec(FILL));
        Series heapBefore = Series.of(liveHeap());
        Series first = Series.of(Series.millis(session::saveWorkspace));
        Series firstSize = Series.of(newlyStored());
        Series heap = Series.of(liveHeap());

        Series times = new Series();
        Series sizes = new Series();
        for (int edit = 0; edit < 20; edit++) {
          output(session.exec("sed -i '9s/.*/edited/' d%d/f%d.txt".formatted(23 * edit, 5 * edit)));
          times.add(saveOneFile(session));
          sizes.add(newlyStored());
          heap.add(liveHeap());
        }
        bench.table.atMost(0.05, "save", "ms", times, first);
        bench.table.beside("save: stored", "KiB", sizes, firstSize);
        bench.table.beside("save: live heap", "MiB", heap, heapBefore);

        output(session.exec("sed -i '1000000s/.*/edited/' large.txt"));
        bench.table.beside("save: large file", "ms", Series.of(saveOneFile(session)), first);
        bench.table.beside("save: large file", "KiB", Series.of(newlyStored()), firstSize);

        expect(session.runCode(MAP).succeeded(), "The file was not mapped");
        session.saveWorkspace();
        session.runCode("view[:6] = b'mapped'");
        bench.table.beside("save: mmap", "ms", Series.of(saveOneFile(session)), first);
        digest = output(session.exec(DIGEST));
      }
      long began = System.nanoTime();
      try (SandboxSession session = sandboxes.open(SPEC)) {
        bench.table.alone("restore", Series.of((double) (System.nanoTime() - began) / 1e6));
        expect(output(session.exec(DIGEST)).equals(digest), "Other files came back");
      }
    }
  }

  private static double saveOneFile(SandboxSession session) throws Exception {
    return Series.millis(
        () -> expect(session.saveWorkspace().changed() == 1, "The edit was not saved"));
  }

  /** Returns the KiB in the store's files that were not there at the last call. */
  private double newlyStored() throws IOException {
    Map<Path, Long> before = stored;
    try (Stream<Path> all = Files.walk(store.resolve("blobs"))) {
      stored =
          all.filter(Files::isRegularFile)
              .collect(Collectors.toMap(file -> file, file -> file.toFile().length()));
    }
    Map<Path, Long> added = new HashMap<>(stored);
    added.keySet().removeAll(before.keySet());
    return added.values().stream().mapToLong(size -> size).sum() / 1024.0;
  }

  private static double liveHeap() {
    MemoryMXBean memory = ManagementFactory.getMemoryMXBean();
    memory.gc();
    return memory.getHeapMemoryUsage().getUsed() / (double) (1 << 20);
  }
}
