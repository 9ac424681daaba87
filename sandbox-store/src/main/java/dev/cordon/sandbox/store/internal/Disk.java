package dev.cordon.sandbox.store.internal;

import static java.nio.file.LinkOption.NOFOLLOW_LINKS;
import static java.nio.file.StandardOpenOption.CREATE;
import static java.nio.file.StandardOpenOption.READ;
import static java.nio.file.StandardOpenOption.TRUNCATE_EXISTING;
import static java.nio.file.StandardOpenOption.WRITE;

import dev.cordon.sandbox.core.internal.Threads;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.channels.FileChannel;
import java.nio.file.AccessDeniedException;
import java.nio.file.DirectoryIteratorException;
import java.nio.file.DirectoryStream;
import java.nio.file.FileAlreadyExistsException;
import java.nio.file.FileSystems;
import java.nio.file.Files;
import java.nio.file.NoSuchFileException;
import java.nio.file.Path;
import java.nio.file.StandardCopyOption;
import java.nio.file.attribute.FileAttribute;
import java.nio.file.attribute.PosixFilePermissions;
import java.util.ArrayList;
import java.util.List;
import java.util.Set;

/** The steps on files that a folder store is made of. Each makes only what is private. */
final class Disk {
  // The JDK copies through a direct buffer of the size of the call, and keeps it for the thread.
  private static final int SLICE = 128 << 10;
  private static final int RENAME_TRIES = 200;

  private Disk() {}

  static boolean isPosix(Path path) {
    return path.getFileSystem().supportedFileAttributeViews().contains("posix");
  }

  private static FileAttribute<?>[] mode(Path path, String mode) {
    return isPosix(path)
        ? new FileAttribute<?>[] {
          PosixFilePermissions.asFileAttribute(PosixFilePermissions.fromString(mode))
        }
        : new FileAttribute<?>[0];
  }

  /** Makes one folder, unless it exists. */
  static Path makeFolder(Path folder) throws IOException {
    try {
      return Files.createDirectory(folder, mode(folder, "rwx------"));
    } catch (FileAlreadyExistsException e) {
      return folder;
    }
  }

  /** Writes a file and waits for the disk. Its name is durable once its folder is synced. */
  static void write(Path file, byte[] content, int length) throws IOException {
    boolean interrupted = Thread.interrupted();
    try (FileChannel out =
        FileChannel.open(file, Set.of(CREATE, TRUNCATE_EXISTING, WRITE), mode(file, "rw-------"))) {
      for (int at = 0; at < length; ) {
        at += out.write(ByteBuffer.wrap(content, at, Math.min(SLICE, length - at)));
      }
      out.force(true);
    } catch (IOException e) {
      discard(file);
      throw e;
    } finally {
      passOn(interrupted);
    }
  }

  static byte[] read(Path file, int offset, int length) throws IOException {
    boolean interrupted = Thread.interrupted();
    try (FileChannel in = FileChannel.open(file, READ)) {
      byte[] range = new byte[(int) Math.max(0, Math.min(length, in.size() - offset))];
      for (int at = 0; at < range.length; ) {
        int count =
            in.read(
                ByteBuffer.wrap(range, at, Math.min(SLICE, range.length - at)), (long) offset + at);
        if (count < 0) {
          throw new IOException(file + " shrank while it was read");
        }
        at += count;
      }
      return range;
    } finally {
      passOn(interrupted);
    }
  }

  /** Makes a folder's names durable. Windows cannot open a folder, and journals its names. */
  static void sync(Path folder) throws IOException {
    if (isPosix(folder) && folder.getFileSystem().equals(FileSystems.getDefault())) {
      boolean interrupted = Thread.interrupted();
      try (FileChannel channel = FileChannel.open(folder, READ)) {
        channel.force(true);
      } catch (NoSuchFileException e) {
        // A later change has moved or removed it.
      } finally {
        passOn(interrupted);
      }
    }
  }

  // A channel refuses a thread that was interrupted earlier, which may be cleaning up after that.
  private static void passOn(boolean interrupted) {
    if (interrupted) {
      Thread.currentThread().interrupt();
    }
  }

  /** Renames in one step, and says whether there was anything to rename. */
  static boolean rename(Path from, Path to) throws IOException {
    for (int tries = 1; ; tries++) {
      try {
        Files.move(from, to, StandardCopyOption.ATOMIC_MOVE);
        return true;
      } catch (NoSuchFileException e) {
        return false;
      } catch (AccessDeniedException e) {
        // Windows refuses to rename a folder while a file in it is being read.
        if (isPosix(from) || tries == RENAME_TRIES || Files.exists(to)) {
          throw e;
        }
        try {
          Thread.sleep(10);
        } catch (InterruptedException interrupt) {
          throw Threads.interruptedIo();
        }
      }
    }
  }

  /** Names what is in a folder. One that does not exist has nothing in it. */
  static List<String> names(Path folder) throws IOException {
    List<String> names = new ArrayList<>();
    try (DirectoryStream<Path> entries = Files.newDirectoryStream(folder)) {
      entries.forEach(entry -> names.add(String.valueOf(entry.getFileName())));
    } catch (NoSuchFileException e) {
      return List.of();
    } catch (DirectoryIteratorException e) {
      throw e.getCause();
    }
    // The Finder leaves one of these in each folder that it shows.
    if (names.remove(".DS_Store")) {
      discard(folder.resolve(".DS_Store"));
    }
    return names;
  }

  /** Removes a file or an empty folder if it can, and says whether it is gone. */
  static boolean discard(Path path) {
    try {
      Files.deleteIfExists(path);
      return true;
    } catch (IOException inUse) {
      return false;
    }
  }

  /** Removes what it can of a tree. */
  static void discardTree(Path path) throws IOException {
    if (Files.isDirectory(path, NOFOLLOW_LINKS)) {
      for (String name : names(path)) {
        discardTree(path.resolve(name));
      }
    }
    discard(path);
  }
}
