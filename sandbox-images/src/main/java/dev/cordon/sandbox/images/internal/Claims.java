package dev.cordon.sandbox.images.internal;

import dev.cordon.sandbox.internal.Text;
import java.io.IOException;
import java.nio.channels.FileChannel;
import java.nio.channels.FileLock;
import java.nio.file.DirectoryStream;
import java.nio.file.Files;
import java.nio.file.NoSuchFileException;
import java.nio.file.Path;
import java.nio.file.StandardOpenOption;
import java.time.Duration;
import java.util.HashSet;
import java.util.Set;
import java.util.UUID;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Says which parts of a cache are in use, across JVMs. A claim is a locked file, so the kernel ends
 * it when its JVM dies.
 *
 * <p>Such a lock belongs to the process, and closing any descriptor of the file drops it. So a JVM
 * never opens a claim that bears its own mark, and only one of its threads has the gate open. Both
 * hold for copies of this class in other class loaders too.
 */
final class Claims {
  /** Work on the cache. */
  interface Step<T> {
    T run() throws IOException;
  }

  /** A claim of this JVM's. */
  record Claim(Path file, FileChannel channel) implements AutoCloseable {
    @Override
    public void close() {
      try (channel) {
        Files.deleteIfExists(file);
      } catch (IOException e) {
        LOG.warn("Cannot remove {}", file, e);
      }
    }
  }

  private static final Logger LOG = LoggerFactory.getLogger(Claims.class);
  private static final Duration LONGEST_WAIT = Duration.ofSeconds(60);

  // A literal is one object for the whole JVM. Other releases in it must have the same one.
  private static final Object ONE_THREAD = "dev.cordon.sandbox.gvisor image cache gate";

  private final Path gate;
  private final Path folder;
  private final String mark;

  Claims(Path gate, Path folder) throws IOException {
    this.gate = gate;
    this.folder = folder;
    ProcessHandle self = ProcessHandle.current();
    String identity =
        self.pid()
            + " "
            + self.info().startInstant()
            + Files.readSymbolicLink(Path.of("/proc/self/ns/pid"));
    mark = Text.sha256(identity).substring(0, 16);
  }

  /** Runs a brief step while no other thread or JVM takes a claim or acts on the lack of one. */
  <T> T exclusively(Cancellation cancellation, Step<T> step) throws IOException {
    long start = System.nanoTime();
    while (System.nanoTime() - start < LONGEST_WAIT.toNanos()) {
      synchronized (ONE_THREAD) {
        try (FileChannel channel = open(gate, StandardOpenOption.CREATE);
            FileLock lock = channel.tryLock()) {
          if (lock != null) {
            return step.run();
          }
        }
      }
      cancellation.pause(5);
    }
    throw new IOException("Another process has held " + gate + " for a minute");
  }

  /** Claims a subject, which others may do too. The gate must be shut. */
  Claim take(String subject) throws IOException {
    Path file = folder.resolve(subject + "." + mark + "." + UUID.randomUUID());
    Claim claim = new Claim(file, open(file, StandardOpenOption.CREATE_NEW));
    try {
      if (claim.channel.tryLock() == null) {
        throw new IOException("Cannot lock " + file);
      }
      return claim;
    } catch (IOException e) {
      claim.close();
      throw e;
    }
  }

  /** Returns the subjects of live claims, and removes dead ones. The gate must be shut. */
  Set<String> live() throws IOException {
    Set<String> subjects = new HashSet<>();
    try (DirectoryStream<Path> files = Files.newDirectoryStream(folder, "*.*.*")) {
      for (Path file : files) {
        String[] parts = String.valueOf(file.getFileName()).split("\\.", -1);
        if (parts[1].equals(mark) || isLocked(file)) {
          subjects.add(parts[0]);
        } else {
          Files.deleteIfExists(file);
        }
      }
    }
    return subjects;
  }

  private static boolean isLocked(Path file) throws IOException {
    try (FileChannel channel = open(file, StandardOpenOption.READ);
        FileLock lock = channel.tryLock()) {
      return lock == null;
    } catch (NoSuchFileException e) {
      return false;
    }
  }

  private static FileChannel open(Path file, StandardOpenOption how) throws IOException {
    return FileChannel.open(file, how, StandardOpenOption.WRITE);
  }
}
