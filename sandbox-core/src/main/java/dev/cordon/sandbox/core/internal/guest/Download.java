package dev.cordon.sandbox.core.internal.guest;

import static java.nio.file.LinkOption.NOFOLLOW_LINKS;

import dev.cordon.sandbox.FileInfo;
import dev.cordon.sandbox.Limit;
import dev.cordon.sandbox.Limits;
import dev.cordon.sandbox.SandboxException;
import dev.cordon.sandbox.internal.Text;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.nio.file.Files;
import java.nio.file.InvalidPathException;
import java.nio.file.Path;
import java.nio.file.StandardCopyOption;
import java.nio.file.StandardOpenOption;
import java.util.ArrayList;
import java.util.List;
import java.util.UUID;

/**
 * Copies a sandbox file or folder to the host.
 *
 * <p>The guest supplies only names and content. Each name is one path element below a folder that
 * is known not to be a link, and each file is new and then renamed into place, so no link that is
 * already in the target is followed either.
 */
final class Download {
  private static final int MOST_ENTRIES = 200_000;
  private static final int DEEPEST = 100;

  private final GuestFiles guest;
  private final Limits limits;
  private final List<FileInfo> leftOut = new ArrayList<>();
  private final byte[] buffer = new byte[128 * 1024];
  private long bytes;
  private long held;
  private int entries;

  Download(GuestFiles guest, Limits limits) {
    this.guest = guest;
    this.limits = limits;
  }

  List<FileInfo> copy(String path, Path target) throws IOException {
    FileInfo source = guest.stat(path);
    if (source.type() == FileInfo.Type.FOLDER) {
      copyFolder(source, Files.isDirectory(target) ? target : Files.createDirectories(target), 0);
    } else if (Files.isDirectory(target)) {
      throw new IOException("That is a folder. Name the file to create in it.");
    } else {
      // The application named this one, so a link is followed in the guest, and a FIFO is an error.
      try (InputStream in = guest.openRead(path)) {
        Path parent = target.toAbsolutePath().getParent();
        if (parent != null && !Files.isDirectory(parent)) {
          Files.createDirectories(parent);
        }
        save(in, target, source.type() == FileInfo.Type.FILE ? source.mode() : 0);
      }
    }
    return List.copyOf(leftOut);
  }

  private void copyFolder(FileInfo folder, Path target, int depth) throws IOException {
    List<FileInfo> listing = guest.list(folder.path());
    entries += listing.size();
    long weight = listing.stream().mapToLong(GuestFiles::weight).sum();
    held += weight;
    if (entries > MOST_ENTRIES || depth > DEEPEST || held > GuestFiles.HEAVIEST_LISTING) {
      throw tooMuch("too many entries or levels");
    }
    for (FileInfo entry : listing) {
      if (entry.name().codePoints().anyMatch(Utf8::isStrayByte)) {
        leaveOut(entry);
      } else if (entry.type() == FileInfo.Type.FOLDER) {
        Path inner = child(target, entry.name());
        if (!Files.isDirectory(inner, NOFOLLOW_LINKS)) {
          Files.createDirectory(inner);
        }
        copyFolder(entry, inner, depth + 1);
      } else if (entry.type() == FileInfo.Type.FILE) {
        try (InputStream in = guest.openExactly(entry.path())) {
          save(in, child(target, entry.name()), entry.mode());
        }
      } else {
        leaveOut(entry);
      }
    }
    held -= weight;
  }

  private void leaveOut(FileInfo entry) {
    leftOut.add(entry);
    held += GuestFiles.weight(entry);
  }

  static Path child(Path folder, String name) throws IOException {
    try {
      Path child = folder.resolve(name);
      // On Windows, a backslash or a drive letter would make one guest name several host elements.
      if (String.valueOf(child.getFileName()).equals(name)) {
        return child;
      }
    } catch (InvalidPathException e) {
      // Reported below.
    }
    throw new IOException(
        "This machine cannot name a file "
            + Text.quote(name)
            + ". On Linux, start the JVM in a UTF-8 locale such as LANG=C.UTF-8.");
  }

  private void save(InputStream in, Path target, int mode) throws IOException {
    Path draft = target.resolveSibling(".cordon-" + UUID.randomUUID());
    try {
      try (OutputStream out = Files.newOutputStream(draft, StandardOpenOption.CREATE_NEW)) {
        for (int count = in.read(buffer); count >= 0; count = in.read(buffer)) {
          bytes += count;
          // Sparse files and hard links let a guest offer far more than its disk holds.
          if (bytes > limits.disk()) {
            throw tooMuch("more than the sandbox's limit (" + limits.describe(Limit.DISK) + ")");
          }
          out.write(buffer, 0, count);
        }
      }
      if ((mode & 0100) != 0 && !draft.toFile().setExecutable(true)) {
        throw new IOException("Cannot make " + target + " executable.");
      }
      Files.move(draft, target, StandardCopyOption.ATOMIC_MOVE);
    } finally {
      Files.deleteIfExists(draft);
    }
  }

  private static SandboxException tooMuch(String what) {
    return new SandboxException(
        SandboxException.Code.LIMIT_EXCEEDED,
        "The download was stopped at " + what + ". Download less at a time.");
  }
}
