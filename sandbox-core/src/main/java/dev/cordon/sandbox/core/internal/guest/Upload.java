package dev.cordon.sandbox.core.internal.guest;

import dev.cordon.sandbox.core.internal.RawPaths;
import dev.cordon.sandbox.core.internal.guest.WorkloadFiles.Small;
import dev.cordon.sandbox.internal.RawText;
import java.io.IOException;
import java.io.InputStream;
import java.nio.file.DirectoryStream;
import java.nio.file.Files;
import java.nio.file.LinkOption;
import java.nio.file.Path;
import java.nio.file.attribute.BasicFileAttributes;
import java.util.ArrayList;
import java.util.List;

/** Copies a host file or folder into the sandbox. */
final class Upload {
  // Small files go together, since a round trip takes longer than writing one.
  private static final int MOST_GATHERED = 256 << 10;

  private final WorkloadFiles guest;
  private final List<Small> gathered = new ArrayList<>();
  private int weight;

  Upload(WorkloadFiles guest) {
    this.guest = guest;
  }

  /** The application chose the source, so a link is followed there and nowhere below. */
  void copy(Path source, String path) throws IOException {
    Path real = source.toRealPath();
    if (!Files.isDirectory(real) && !Files.isRegularFile(real)) {
      throw new IOException("It is neither a regular file nor a folder.");
    }
    if (Files.isDirectory(real)) {
      copyEntry(real, path);
      flush();
    } else {
      stream(real, path);
    }
  }

  private void stream(Path source, String path) throws IOException {
    try (InputStream in = Files.newInputStream(source, LinkOption.NOFOLLOW_LINKS)) {
      guest.write(path, in::transferTo, Files.isExecutable(source));
    }
  }

  private void copyFile(Path source, String path, long size) throws IOException {
    if (size <= WorkloadFiles.SMALL) {
      byte[] content;
      try (InputStream in = Files.newInputStream(source, LinkOption.NOFOLLOW_LINKS)) {
        content = in.readNBytes((int) size + 1);
      }
      if (content.length <= size) {
        gather(new Small(path, content, Files.isExecutable(source)), content.length);
        return;
      }
    }
    flush();
    stream(source, path);
  }

  private void gather(Small entry, int size) throws IOException {
    gathered.add(entry);
    weight += size + entry.path().length();
    if (weight > MOST_GATHERED) {
      flush();
    }
  }

  private void flush() throws IOException {
    if (!gathered.isEmpty()) {
      guest.createEach(gathered.get(0).path(), gathered);
      gathered.clear();
      weight = 0;
    }
  }

  private void copyEntry(Path source, String path) throws IOException {
    BasicFileAttributes kind =
        Files.readAttributes(source, BasicFileAttributes.class, LinkOption.NOFOLLOW_LINKS);
    if (kind.isSymbolicLink()) {
      flush();
      guest.createLink(path, RawText.decode(RawPaths.bytes(Files.readSymbolicLink(source))));
    } else if (kind.isRegularFile()) {
      copyFile(source, path, kind.size());
    } else if (RawPaths.isFolder(source)) {
      gather(new Small(path, null, false), 0);
      try (DirectoryStream<Path> entries = Files.newDirectoryStream(source)) {
        for (Path entry : entries) {

          copyEntry(entry, path + "/" + RawText.decode(RawPaths.bytes(entry.getFileName())));
        }
      }
    }
  }
}
