package dev.cordon.sandbox;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.InputStream;
import java.io.OutputStream;
import java.nio.file.Path;
import java.util.List;

/**
 * A sandbox's files, reached with the workload's own rights.
 *
 * <p>Relative paths start at {@code /workspace}. A path is always data and never passes through a
 * shell. Failures are {@link SandboxException}s that name the path; the streams throw {@link
 * java.io.IOException}s with such a cause.
 */
public interface SandboxFiles {
  /** Opens a regular file for reading. FIFOs, devices and sockets are refused. */
  InputStream openRead(String path);

  /**
   * Opens a regular file for writing, creating its folders. The new content replaces the old in one
   * step when the stream is closed, so a write that fails leaves the old file as it was.
   */
  OutputStream openWrite(String path);

  /**
   * Reads a whole file into memory. Since the workload chooses its size, a file over 64 MiB is
   * refused: use {@link #openRead} or {@link #download} for those.
   */
  byte[] read(String path);

  /** Reads a whole file as UTF-8, with U+FFFD in place of bytes that are not. */
  default String readString(String path) {
    return new String(read(path), UTF_8);
  }

  /** Writes a whole file, as {@link #openWrite} does. */
  void write(String path, byte[] content);

  /** Writes a whole file as UTF-8. */
  default void write(String path, String content) {
    write(path, content.getBytes(UTF_8));
  }

  /** Describes a file. A symbolic link is described, not followed. */
  FileInfo stat(String path);

  /** Returns whether anything has that name. */
  default boolean exists(String path) {
    try {
      stat(path);
      return true;
    } catch (SandboxException e) {
      if (e.code() != SandboxException.Code.NOT_FOUND) {
        throw e;
      }
      return false;
    }
  }

  /** Lists a folder, sorted by name. One of more than about 100,000 entries is refused. */
  List<FileInfo> list(String folder);

  /** Creates a folder and its parents, unless it exists. */
  void createFolder(String path);

  /** Moves a file or folder, creating the target's folders and replacing a file of that name. */
  void move(String from, String to);

  /** Deletes a file, a link, or a folder with all that it holds. Links are never followed. */
  void delete(String path);

  /**
   * Copies a host file or folder to {@code path}. Inside a folder, links are copied as links and
   * never followed, so they cannot draw other host files in.
   */
  void upload(Path source, String path);

  /**
   * Copies a sandbox file or folder to {@code target}. Only folders and regular files arrive, with
   * no mode bit but the owner's right to execute, and nothing is written outside the target. The
   * total is capped at the disk limit.
   *
   * @return what was left out: links, FIFOs, sockets and devices
   */
  List<FileInfo> download(String path, Path target);
}
