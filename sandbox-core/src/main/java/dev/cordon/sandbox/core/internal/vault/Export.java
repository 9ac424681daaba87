package dev.cordon.sandbox.core.internal.vault;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static java.nio.charset.StandardCharsets.UTF_8;

import dev.cordon.sandbox.FileInfo;
import dev.cordon.sandbox.SandboxException;
import dev.cordon.sandbox.SandboxException.Code;
import dev.cordon.sandbox.SyncReport;
import dev.cordon.sandbox.core.internal.RawPaths;
import dev.cordon.sandbox.core.internal.guest.DownloadTarget;
import dev.cordon.sandbox.internal.Require;
import dev.cordon.sandbox.internal.Text;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.attribute.FileTime;
import java.time.Instant;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.LinkedHashMap;
import java.util.Map;
import java.util.Optional;
import java.util.stream.Stream;

/** Writes a version into an empty folder of this machine, as a download would: with no link. */
public final class Export implements Index.Visitor {
  private static final int MOST_NAMED = 1000;
  private static final int DEEPEST = 100;

  private record Entered(String path, Path place) {}

  private final DownloadTarget host = new DownloadTarget(false);
  private final Deque<Entered> above = new ArrayDeque<>();
  private final Map<String, String> leftOut = new LinkedHashMap<>();
  private final Path target;
  private final Runnable onProgress;
  private int written;

  private Export(Path target, Runnable onProgress) {
    this.target = target;
    this.onProgress = onProgress;
  }

  public static SyncReport run(Index index, Path folder, Runnable onProgress) {
    try {
      Export export = new Export(DownloadTarget.namedFolder(folder), onProgress);
      try (Stream<Path> entries = Files.list(export.target)) {
        Require.that(
            entries.findAny().isEmpty(),
            "Cannot export to " + Text.quote(folder.toString()) + ", which is not empty.");
      }
      index.walk(export);
      return SyncReport.of(export.written, export.leftOut);
    } catch (IOException e) {
      throw new SandboxException(
          Code.IO_FAILED,
          "Cannot export to %s: %s."
              .formatted(Text.quote(folder.toString()), Text.printable(e.toString())),
          e);
    }
  }

  @Override
  public void visit(Item item, InputStream content) throws IOException {
    onProgress.run();
    String path = item.path();
    if (Item.TOPS.contains(path)) {
      above.clear();
      above.push(new Entered(path, Files.createDirectories(target.resolve(path))));
      return;
    }
    while (!Item.isWithin(path, above.element().path)) {
      above.pop();
    }
    String name = path.substring(above.element().path.length() + 1);
    // A name with a slash is in a folder that was left out.
    if (name.indexOf('/') < 0) {
      write(item, name, content).ifPresentOrElse(why -> leaveOut(path, why), () -> written++);
    }
  }

  /** Returns why not, if it could not. */
  private Optional<String> write(Item item, String rawName, InputStream content)
      throws IOException {
    if (item.type() == Item.Type.LINK) {
      return Optional.of("It is a link to " + Text.quote(Item.shown(item.detail()).substring(1)));
    }
    String name = new String(rawName.getBytes(ISO_8859_1), UTF_8);
    Optional<String> unfit = Optional.of("This machine cannot hold it under that path");
    Path place =
        new String(name.getBytes(UTF_8), ISO_8859_1).equals(rawName) && above.size() <= DEEPEST
            ? host.child(above.element().place, name).orElse(null)
            : null;
    if (place == null || RawPaths.bytes(place).length > 1000) {
      return unfit;
    }
    if (item.type() == Item.Type.DIRECTORY) {
      if (!host.enter(place)) {
        return unfit;
      }
      above.push(new Entered(item.path(), place));
      return Optional.empty();
    }
    Instant modified = Instant.EPOCH.plusNanos(item.status().modified());
    FileInfo file =
        FileInfo.of(name, FileInfo.Type.FILE, item.size(), item.status().mode(), modified);
    try {
      if (!host.save(place, file, out -> copy(content, out))) {
        return unfit;
      }
    } catch (SandboxException e) {
      if (e.code() != Code.BAD_WORKSPACE) {
        throw e;
      }
      return Optional.of("It is damaged in the store");
    }
    Files.setLastModifiedTime(place, FileTime.from(modified));
    return Optional.empty();
  }

  private void copy(InputStream content, OutputStream out) throws IOException {
    for (byte[] piece = content.readNBytes(1 << 20);
        piece.length > 0;
        piece = content.readNBytes(1 << 20)) {
      out.write(piece);
      onProgress.run();
    }
  }

  @Override
  public void damaged(String from, SandboxException damage) {
    leftOut.put(Item.shown(from), "It and some that follow it are damaged in the store's index");
  }

  private void leaveOut(String path, String why) {
    if (leftOut.size() < MOST_NAMED) {
      leftOut.put(Item.shown(path), why);
    } else {
      leftOut.put("/", "More was left out than is named here");
    }
  }
}
