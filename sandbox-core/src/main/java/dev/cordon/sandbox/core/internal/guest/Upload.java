package dev.cordon.sandbox.core.internal.guest;

import dev.cordon.sandbox.core.internal.RawPaths;
import dev.cordon.sandbox.internal.RawText;
import java.io.IOException;
import java.io.InputStream;
import java.nio.file.DirectoryStream;
import java.nio.file.Files;
import java.nio.file.LinkOption;
import java.nio.file.Path;
import java.nio.file.attribute.BasicFileAttributes;

/** Copies a host file or folder into the sandbox. */
final class Upload {
  private final WorkloadFiles guest;

  Upload(WorkloadFiles guest) {
    this.guest = guest;
  }

  /** The application chose the source, so a link is followed there and nowhere below. */
  void copy(Path source, String path) throws IOException {
    Path real = source.toRealPath();
    if (!Files.isDirectory(real) && !Files.isRegularFile(real)) {
      throw new IOException("It is neither a regular file nor a folder.");
    }
    copyEntry(real, path);
  }

  private void copyEntry(Path source, String path) throws IOException {
    BasicFileAttributes kind =
        Files.readAttributes(source, BasicFileAttributes.class, LinkOption.NOFOLLOW_LINKS);
    if (kind.isSymbolicLink()) {
      guest.createLink(path, RawText.decode(RawPaths.bytes(Files.readSymbolicLink(source))));
    } else if (kind.isRegularFile()) {
      try (InputStream in = Files.newInputStream(source, LinkOption.NOFOLLOW_LINKS)) {
        guest.write(path, in::transferTo, Files.isExecutable(source));
      }
    } else if (RawPaths.isFolder(source)) {
      guest.createFolder(path);
      try (DirectoryStream<Path> entries = Files.newDirectoryStream(source)) {
        for (Path entry : entries) {

          copyEntry(entry, path + "/" + RawText.decode(RawPaths.bytes(entry.getFileName())));
        }
      }
    }
  }
}
