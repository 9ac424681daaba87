package dev.cordon.sandbox.microvm.internal;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/** One provider's own folder, which keeper.py deletes when this is closed or the JVM dies. */
record StateFolder(Path path, Process keeper) implements AutoCloseable {
  private static final Duration PATIENCE = Duration.ofSeconds(20);

  static StateFolder in(@Nullable Path given) throws IOException {
    Path root = parent(given);
    Child keeper = new Child(Host.script("keeper", root));
    String name = keeper.line(PATIENCE).orElse("");
    if (name.isEmpty()) {
      keeper.process.toHandle().destroyForcibly();
      throw Host.unavailable(
          "Cannot use the state folder %s: %s. Mend that, or name another in CORDON_STATE."
              .formatted(root, keeper.quotedLastWords()));
    }
    return new StateFolder(root.resolve(name), keeper.process);
  }

  /** Returns the folder that all providers' own lie in. */
  static Path parent(@Nullable Path given) throws IOException {
    if (given != null) {
      return given;
    }
    String named = Objects.requireNonNullElse(System.getenv("CORDON_STATE"), "");
    return named.isEmpty()
        ? Path.of("/var/tmp/cordon-" + Files.getAttribute(Path.of("/proc/self"), "unix:uid"))
        : Path.of(named).toAbsolutePath();
  }

  @Override
  public void close() {
    try {
      keeper.getOutputStream().close();
    } catch (IOException e) {
      // It has died, and the next keeper clears what it left.
    }
    Waiting.isDoneWithin(keeper.onExit(), PATIENCE);
  }
}
