package dev.cordon.sandbox.images.internal;

import dev.cordon.sandbox.internal.Text;
import java.io.IOException;
import java.io.InputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;
import org.apache.commons.compress.archivers.tar.TarArchiveEntry;

/** Unpacks a tar file of programs, on any system. It makes no links, so no name can lead out. */
public final class Programs {
  private static final int MOST_ENTRIES = 5000;
  private static final String PART = "(?!\\.\\.(/|$))[\\w.+-]++";

  private Programs() {}

  /** Fills an existing folder. All that it makes can be read and run by whoever can reach it. */
  public static void unpack(InputStream source, Path into, long mostBytes, Cancellation wanted)
      throws IOException {
    ImageSettings bounds =
        new ImageSettings(
            null, Map.of(), List.of(), mostBytes, MOST_ENTRIES, ImageSettings.DEFAULTS.listener());
    ImageBudget budget = new ImageBudget(bounds, wanted);
    try (Tar tar = new Tar(source, "sha256:", budget)) {
      for (TarArchiveEntry entry = tar.next(); entry != null; entry = tar.next()) {
        budget.addEntry();
        String name = entry.getName();
        if (name.length() > 255
            || !name.matches(PART + "(/" + PART + ")*/?")
            || !(entry.isDirectory() || Tar.isFile(entry))) {
          throw new IOException(Text.quote(name) + " is not a plain file inside the archive");
        }
        Path path = into.resolve(name).normalize();
        Files.createDirectories(entry.isDirectory() ? path : path.getParent());
        if (!entry.isDirectory()) {
          tar.save(path);
        }
      }
    } catch (BadImage e) {
      throw new IOException(
          "The archive holds over %s or %d entries".formatted(Text.size(mostBytes), MOST_ENTRIES));
    }
    if (CacheFolder.HAS_MODES) {
      try (Stream<Path> all = Files.walk(into)) {
        for (Path each : all.toList()) {
          Files.setPosixFilePermissions(each, Tree.OPEN);
        }
      }
    }
  }
}
