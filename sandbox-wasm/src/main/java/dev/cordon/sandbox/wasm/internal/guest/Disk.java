package dev.cordon.sandbox.wasm.internal.guest;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.cordon.sandbox.core.internal.channel.Kind;
import dev.cordon.sandbox.core.internal.channel.Message;
import io.roastedroot.zerofs.Configuration;
import io.roastedroot.zerofs.ZeroFs;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.DirectoryNotEmptyException;
import java.nio.file.FileAlreadyExistsException;
import java.nio.file.FileStore;
import java.nio.file.FileSystem;
import java.nio.file.FileSystemException;
import java.nio.file.Files;
import java.nio.file.LinkOption;
import java.nio.file.NoSuchFileException;
import java.nio.file.NotDirectoryException;
import java.nio.file.Path;
import java.nio.file.attribute.PosixFileAttributes;
import java.nio.file.attribute.PosixFilePermissions;
import java.time.Instant;
import java.time.temporal.ChronoUnit;
import java.util.Comparator;
import java.util.Objects;
import java.util.concurrent.atomic.AtomicLong;
import java.util.stream.Stream;

/** A session's files. They are in this JVM's heap, so no path or link can lead to the host's. */
final class Disk {
  static final int LONGEST_PATH = 4096;

  private static final int LONGEST_NAME = 255;
  private static final int BLOCK = 4096;
  private static final int MOST_ENTRIES = 100_000;
  private static final String FULL = "out of disk space";
  private static final int FOLDER = 0040000;
  private static final int FILE = 0100000;
  private static final int LINK = 0120000;

  private final FileSystem files;
  private final long mostEntries;
  private final AtomicLong changes = new AtomicLong();
  // Never too low: it counts attempts, and hears of no removal.
  private long entries;

  Disk(long limit) {
    mostEntries = Math.min(limit / BLOCK, MOST_ENTRIES);
    files =
        ZeroFs.newFileSystem(
            Configuration.unix().toBuilder()
                .setAttributeViews("unix")
                .setWorkingDirectory("/workspace")
                .setBlockSize(BLOCK)
                .setMaxSize(limit)
                .setMaxCacheSize(0)
                .build());
    try {
      Files.createDirectories(path("/tmp"));
      Files.createDirectories(path("/home/sandbox"));
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }

  /** Returns the time by which files are stamped, in nanoseconds. */
  static long now() {
    return ChronoUnit.NANOS.between(Instant.EPOCH, Instant.now());
  }

  /** Returns whether Linux would refuse the path. The application is shown no such name. */
  static boolean isTooLong(String path) {
    return path.length() > LONGEST_PATH
        || Stream.of(path.split("/")).anyMatch(name -> name.getBytes(UTF_8).length > LONGEST_NAME);
  }

  Path path(String name) {
    return files.getPath(name);
  }

  long used() {
    try {
      FileStore store = files.getFileStores().iterator().next();
      return store.getTotalSpace() - store.getUnallocatedSpace();
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }

  /** Notes that a file may have been made or written. */
  void changed() {
    changes.incrementAndGet();
  }

  long changes() {
    return changes.get();
  }

  /** An empty file takes no block, so entries have a limit of their own. */
  synchronized boolean hasRoomForAnEntry() {
    changed();
    if (entries >= mostEntries) {
      try (Stream<Path> all = Files.walk(path("/"))) {
        entries = all.count();
      } catch (IOException | UncheckedIOException e) {
        return false;
      }
    }
    return entries++ < mostEntries;
  }

  void requireRoomForAnEntry() throws IOException {
    if (!hasRoomForAnEntry()) {
      throw new IOException(FULL);
    }
  }

  void createFolders(Path folder) throws IOException {
    Path at = path("/");
    for (Path name : folder) {
      at = at.resolve(name);
      if (!Files.isDirectory(at)) {
        requireRoomForAnEntry();
        try {
          Files.createDirectory(at);
        } catch (FileAlreadyExistsException e) {
          if (!Files.isDirectory(at)) {
            throw at.equals(folder) ? e : new NotDirectoryException(at.toString());
          }
        }
      }
    }
  }

  /** Returns the path with no link in it. Its last parts need not exist. */
  Path resolve(Path path) throws IOException {
    try {
      return path.toRealPath();
    } catch (NoSuchFileException e) {
      Path named =
          resolve(Objects.requireNonNull(path.getParent())).resolve(path.getFileName()).normalize();
      return Files.isSymbolicLink(named)
          ? resolve(named.resolveSibling(Files.readSymbolicLink(named)))
          : named;
    }
  }

  static void requireFile(Path path) throws IOException {
    if (Files.isDirectory(path)) {
      throw new FileSystemException(null, null, "It is a folder");
    }
  }

  void deleteTree(Path top) throws IOException {
    try (Stream<Path> all = Files.walk(top)) {
      for (Path each :
          all.sorted(Comparator.comparingInt(Path::getNameCount).reversed()).toList()) {
        Files.delete(each);
      }
    }
  }

  static Message describe(String name, Path path, LinkOption... options) throws IOException {
    PosixFileAttributes status = Files.readAttributes(path, PosixFileAttributes.class, options);
    int type = status.isDirectory() ? FOLDER : status.isSymbolicLink() ? LINK : FILE;
    return Message.of(Kind.ENTRY)
        .with("name", name)
        .with("mode", type | mode(path, options))
        .with("size", status.size())
        .with("modified", status.lastModifiedTime().toMillis());
  }

  static int mode(Path path, LinkOption... options) throws IOException {
    return (Integer) Files.getAttribute(path, "unix:mode", options) & 0777;
  }

  /** Modes are kept for whoever downloads a file. Nothing here obeys them. */
  static void setMode(Path path, int mode) throws IOException {
    StringBuilder letters = new StringBuilder();
    for (int bit = 0; bit < 9; bit++) {
      letters.append((mode & (0400 >> bit)) == 0 ? '-' : "rwx".charAt(bit % 3));
    }
    Files.setPosixFilePermissions(path, PosixFilePermissions.fromString(letters.toString()));
  }

  /** Puts a failure in Linux's words. */
  static Message explain(Exception failure) {
    String said = String.valueOf(failure.getMessage());
    if (failure instanceof NoSuchFileException) {
      return error("ENOENT", "No such file or directory");
    } else if (failure instanceof NotDirectoryException) {
      return error("ENOTDIR", "Not a directory");
    } else if (failure instanceof FileAlreadyExistsException) {
      return error("EEXIST", "File exists");
    } else if (failure instanceof DirectoryNotEmptyException) {
      return error("ENOTEMPTY", "Directory not empty");
    } else if (failure instanceof FileSystemException refusal) {
      return error("EINVAL", Objects.requireNonNullElse(refusal.getReason(), "Invalid argument"));
    }
    return said.equals(FULL)
        ? error("ENOSPC", "No space left on device")
        : error("EIO", said.substring(0, Math.min(said.length(), 200)));
  }

  private static Message error(String errno, String text) {
    return Message.of(Kind.ERROR).with("errno", errno).with("text", text);
  }
}
