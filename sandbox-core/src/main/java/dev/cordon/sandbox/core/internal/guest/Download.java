package dev.cordon.sandbox.core.internal.guest;

import dev.cordon.sandbox.FileInfo;
import dev.cordon.sandbox.Limit;
import dev.cordon.sandbox.Limits;
import dev.cordon.sandbox.SandboxException;
import dev.cordon.sandbox.core.internal.HeapBudget;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.io.UncheckedIOException;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;

/** Copies a sandbox file or folder to the host, within bounds on what the guest may offer. */
final class Download {
  private static final int MOST_ENTRIES = 200_000;
  private static final int DEEPEST = 100;

  /** Returns false if the entry must be left out. */
  private interface Copy {
    boolean to(Path place) throws IOException;
  }

  private final WorkloadFiles guest;
  private final Limits limits;
  private final HeapBudget.Account heap;
  private final DownloadTarget host;
  private final List<FileInfo> leftOut = new ArrayList<>();
  private final byte[] buffer = new byte[128 * 1024];
  private long bytes;
  private long held;
  private int entries;

  Download(WorkloadFiles guest, Limits limits, HeapBudget.Account heap, DownloadTarget host) {
    this.heap = heap;
    this.guest = guest;
    this.limits = limits;
    this.host = host;
  }

  List<FileInfo> copy(String path, Path target) throws IOException {
    FileInfo source = guest.stat(path);
    if (source.type() == FileInfo.Type.FOLDER) {
      copyFolder(source, DownloadTarget.namedFolder(target), 0);
    } else {
      // The application named this one, so a link is followed in the guest, and a FIFO is an error.
      try (InputStream in = guest.openRead(path)) {
        host.saveNamed(target, source, out -> transfer(in, out));
      }
    }
    return List.copyOf(leftOut);
  }

  private void copyFolder(FileInfo folder, Path target, int depth) throws IOException {
    List<FileInfo> listing = guest.list(folder.path(), heap, held);
    entries += listing.size();
    long weight = listing.stream().mapToLong(GuestFiles::weight).sum();
    held += weight;
    if (entries > MOST_ENTRIES || depth > DEEPEST || held > GuestFiles.HEAVIEST_LISTING) {
      throw tooMuch("too many entries or levels");
    }
    Map<String, FileInfo> small = new LinkedHashMap<>();
    for (FileInfo entry : listing) {
      if (entry.type() == FileInfo.Type.FILE && entry.size() <= WorkloadFiles.SMALL) {
        small.put(entry.path(), entry);
      } else {
        copySmall(folder, small, target);
        copyOrLeaveOut(entry, target, place -> copyEntry(entry, place, depth));
      }
    }
    copySmall(folder, small, target);
    held -= weight;
  }

  private void copyOrLeaveOut(FileInfo entry, Path folder, Copy copy) throws IOException {
    Optional<Path> place = host.child(folder, entry.name());
    if (place.isEmpty() || !copy.to(place.get())) {
      leftOut.add(entry);
      held += GuestFiles.weight(entry);
    }
  }

  /**
   * Asks for these together, since a round trip takes longer than reading one, and forgets them.
   */
  private void copySmall(FileInfo folder, Map<String, FileInfo> files, Path target)
      throws IOException {
    if (files.isEmpty()) {
      return;
    }
    try {
      guest.readSmall(
          folder.path(),
          List.copyOf(files.keySet()),
          (path, content) -> {
            try {
              saveSmall(Objects.requireNonNull(files.get(path)), content, target);
            } catch (IOException e) {
              throw new UncheckedIOException(e);
            }
          });
    } catch (UncheckedIOException e) {
      throw Objects.requireNonNull(e.getCause());
    }
    files.clear();
  }

  private void saveSmall(FileInfo file, byte[] content, Path folder) throws IOException {
    if (content.length > WorkloadFiles.SMALL) {
      // It has grown since it was listed.
      copyOrLeaveOut(file, folder, place -> copyEntry(file, place, 0));
    } else {
      count(content.length);
      copyOrLeaveOut(file, folder, place -> host.save(place, file, out -> out.write(content)));
    }
  }

  private boolean copyEntry(FileInfo entry, Path place, int depth) throws IOException {
    if (entry.type() == FileInfo.Type.FILE) {
      return host.save(
          place,
          entry,
          out -> {
            try (InputStream in = guest.openExactly(entry.path())) {
              transfer(in, out);
            }
          });
    }
    boolean entered = entry.type() == FileInfo.Type.FOLDER && host.enter(place);
    if (entered) {
      copyFolder(entry, place, depth + 1);
    }
    return entered;
  }

  private void transfer(InputStream in, OutputStream out) throws IOException {
    for (int count = in.read(buffer); count >= 0; count = in.read(buffer)) {
      count(count);
      out.write(buffer, 0, count);
    }
  }

  private void count(int more) {
    bytes += more;
    // Sparse files and hard links let a guest offer far more than its disk holds.
    if (bytes > limits.disk()) {
      throw tooMuch("more than the sandbox's limit (" + limits.describe(Limit.DISK) + ")");
    }
  }

  private static SandboxException tooMuch(String what) {
    return new SandboxException(
        SandboxException.Code.LIMIT_EXCEEDED,
        "The download was stopped at " + what + ". Download less at a time.");
  }
}
