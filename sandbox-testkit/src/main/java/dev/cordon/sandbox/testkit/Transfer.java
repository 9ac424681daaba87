package dev.cordon.sandbox.testkit;

import static java.nio.file.LinkOption.NOFOLLOW_LINKS;

import dev.cordon.sandbox.FileInfo;
import dev.cordon.sandbox.SandboxException;
import dev.cordon.sandbox.SandboxException.Code;
import dev.cordon.sandbox.internal.Text;
import java.io.IOException;
import java.nio.file.DirectoryStream;
import java.nio.file.Files;
import java.nio.file.InvalidPathException;
import java.nio.file.Path;
import java.nio.file.StandardCopyOption;
import java.nio.file.StandardOpenOption;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import java.util.UUID;

/** One copy between the host and a disk. Below the path that was named, it follows no link. */
final class Transfer {
  private static final int DEEPEST = 100;

  private final MemoryFiles files;
  private final Disk disk;
  private final List<FileInfo> leftOut = new ArrayList<>();

  Transfer(MemoryFiles files, Disk disk) {
    this.files = files;
    this.disk = disk;
  }

  void upload(Path source, String path) throws IOException {
    Path real = source.toRealPath();
    if (!Files.isDirectory(real) && !Files.isRegularFile(real)) {
      throw new IOException("It is neither a regular file nor a folder.");
    }
    uploadEntry(real, path);
  }

  private void uploadEntry(Path source, String path) throws IOException {
    if (Files.isSymbolicLink(source)) {
      String target = Files.readSymbolicLink(source).toString();
      files.change("create", path, at -> disk.createLink(at, target));
    } else if (Files.isRegularFile(source)) {
      byte[] content = Files.readAllBytes(source);
      boolean executable = Files.isExecutable(source);
      files.change("write", path, at -> disk.write(at, content, executable));
    } else if (Files.isDirectory(source)) {
      files.createFolder(path);
      try (DirectoryStream<Path> entries = Files.newDirectoryStream(source)) {
        for (Path entry : entries) {
          uploadEntry(entry, path + "/" + entry.getFileName());
        }
      }
    }
  }

  List<FileInfo> download(String path, Path target) throws IOException {
    FileInfo source = files.stat(path);
    if (source.type() == FileInfo.Type.FOLDER) {
      downloadFolder(path, folder(target), 0);
    } else if (Files.isDirectory(target)) {
      throw new IOException("That is a folder. Name the file to create in it.");
    } else {
      save(source, target);
    }
    return List.copyOf(leftOut);
  }

  private void downloadFolder(String path, Path target, int depth) throws IOException {
    if (depth > DEEPEST) {
      throw new SandboxException(
          Code.LIMIT_EXCEEDED,
          "The download was stopped at too many entries or levels. Download less at a time.");
    }
    for (FileInfo entry : files.list(path)) {
      if (entry.type() == FileInfo.Type.FOLDER) {
        Path inner = child(target, entry.name());
        if (!Files.isDirectory(inner, NOFOLLOW_LINKS)) {
          Files.createDirectory(inner);
        }
        downloadFolder(entry.path(), inner, depth + 1);
      } else if (entry.type() == FileInfo.Type.FILE) {
        save(entry, child(target, entry.name()));
      } else {
        leftOut.add(entry);
      }
    }
  }

  /** Renames a new file into place, so that a link in the target is replaced and not followed. */
  private void save(FileInfo source, Path target) throws IOException {
    byte[] content = files.query("read", source.path(), disk::read);
    Path draft =
        folder(Objects.requireNonNull(target.toAbsolutePath().getParent()))
            .resolve(".cordon-" + UUID.randomUUID());
    try {
      Files.write(draft, content, StandardOpenOption.CREATE_NEW);
      boolean executable = source.type() == FileInfo.Type.FILE && (source.mode() & 0100) != 0;
      if (executable && !draft.toFile().setExecutable(true)) {
        throw new IOException("Cannot make " + target + " executable.");
      }
      Files.move(draft, target, StandardCopyOption.ATOMIC_MOVE);
    } finally {
      Files.deleteIfExists(draft);
    }
  }

  private static Path folder(Path path) throws IOException {
    return Files.isDirectory(path) ? path : Files.createDirectories(path);
  }

  private static Path child(Path folder, String name) throws IOException {
    try {
      Path child = folder.resolve(name);
      // On Windows, a backslash or a drive letter would make one name several elements.
      if (String.valueOf(child.getFileName()).equals(name)) {
        return child;
      }
    } catch (InvalidPathException e) {
      // Reported below.
    }
    throw new IOException("This machine cannot name a file " + Text.quote(name) + ".");
  }
}
