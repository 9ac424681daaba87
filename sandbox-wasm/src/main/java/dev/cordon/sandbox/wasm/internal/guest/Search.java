package dev.cordon.sandbox.wasm.internal.guest;

import dev.cordon.sandbox.core.internal.channel.Kind;
import dev.cordon.sandbox.core.internal.channel.Message;
import dev.cordon.sandbox.core.internal.guest.MemorySearch;
import dev.cordon.sandbox.internal.FileTree;
import java.io.BufferedInputStream;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.io.InputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.TimeUnit;

/** One search through files. The pattern runs here, and so at the sandbox's cost. */
final class Search {
  /** Takes each line to show. */
  interface Sink {
    void send(Message line) throws IOException;
  }

  // A line that is longer is searched in pieces.
  private static final int BLOCK = 256 << 10;

  private final Disk disk;
  private final List<String> names;
  private final FileTree.Query query;
  private final long deadline;
  private final MemorySearch search;
  private int sent;

  Search(Disk disk, Message call) {
    this.disk = disk;
    names = call.texts("name");
    query =
        new FileTree.Query(
            call.text("pattern"),
            call.has("literal"),
            call.has("ignoreCase"),
            (int) call.count("context"),
            (int) call.count("skip"),
            (int) call.count("most"),
            Duration.ofMillis(call.count("millis")));
    deadline = System.nanoTime() + query.time().toNanos();
    search =
        new MemorySearch(query, steps -> steps % 4096 == 0 && System.nanoTime() - deadline > 0);
  }

  /**
   * Returns how many matches are still to be skipped.
   *
   * @throws InterruptedException once time has run out, which is told by hanging up
   */
  long run(Sink sink) throws IOException, InterruptedException {
    for (int index = 0; index < names.size(); index++) {
      Path path = disk.path(names.get(index));
      if (Files.isRegularFile(path)) {
        try (InputStream file = new BufferedInputStream(Files.newInputStream(path))) {
          through(index, file, sink);
        }
      }
    }
    return Math.max(0, query.skip() - search.matches());
  }

  private void through(int index, InputStream file, Sink sink)
      throws IOException, InterruptedException {
    long before = 0;
    for (byte[] block = nextLines(file); block.length > 0; block = nextLines(file)) {
      search.through("", block);
      FileTree.Found found = search.found();
      for (; sent < found.lines().size(); sent++) {
        FileTree.Line line = found.lines().get(sent);
        sink.send(
            Message.of(Kind.ENTRY)
                .with("file", index)
                .with("line", before + line.number())
                .with("text", line.text())
                .with("match", line.matches() ? 1 : 0));
      }
      if (found.late()) {
        TimeUnit.NANOSECONDS.sleep(deadline - System.nanoTime());
        throw new InterruptedException();
      }
      for (byte each : block) {
        before += each == '\n' ? 1 : 0;
      }
    }
  }

  private static byte[] nextLines(InputStream file) throws IOException {
    ByteArrayOutputStream block = new ByteArrayOutputStream();
    block.writeBytes(file.readNBytes(BLOCK));
    for (int next = file.read(); next >= 0; next = file.read()) {
      block.write(next);
      if (next == '\n' || block.size() >= 2 * BLOCK) {
        break;
      }
    }
    return block.toByteArray();
  }
}
