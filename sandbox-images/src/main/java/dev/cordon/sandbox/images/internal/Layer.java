package dev.cordon.sandbox.images.internal;

import static java.nio.file.LinkOption.NOFOLLOW_LINKS;

import dev.cordon.sandbox.core.internal.RawPaths;
import dev.cordon.sandbox.internal.Text;
import java.io.IOException;
import java.nio.file.DirectoryStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import java.util.UUID;
import org.apache.commons.compress.archivers.tar.TarArchiveEntry;

/**
 * Applies one layer to a tree.
 *
 * <p>Owners, extended attributes and all of a mode but "executable" are dropped. An ordinary user
 * could not keep them, and the workload must be able to read the image as the image's user could.
 */
final class Layer {
  private static final String WHITEOUT = ".wh.";
  private static final String OPAQUE = ".wh..wh..opq";

  private final Tree tree;
  private final ImageBudget budget;

  // A whiteout hides only what lower layers hold, wherever it stands in its own. These are hashes,
  // so that long names cannot fill the heap.
  private final Set<UUID> own = new HashSet<>();

  private Layer(Tree tree, ImageBudget budget) {
    this.tree = tree;
    this.budget = budget;
  }

  static void apply(Tar tar, Tree tree, ImageBudget budget) throws IOException {
    Layer layer = new Layer(tree, budget);
    for (TarArchiveEntry entry = tar.next(); entry != null; entry = tar.next()) {
      budget.addEntry();
      Path path = path(entry.getName());
      if (path.getNameCount() > 0) {
        layer.apply(tar, entry, path);
      }
    }
  }

  private static Path path(String name) throws IOException {
    if (name.indexOf(0) >= 0 || List.of(name.split("/", -1)).contains("..")) {
      throw new IOException(Text.quote(name) + " leads out of its folder");
    }
    return RawPaths.of("/" + name).normalize();
  }

  private void apply(Tar tar, TarArchiveEntry entry, Path path) throws IOException {
    String name = RawPaths.text(path.getName(path.getNameCount() - 1));
    Path place = tree.place(path);
    if (name.equals(OPAQUE)) {
      tree.makeFolder(Tree.parent(place), budget::addEntry);
      markOwn(Tree.parent(place));
      hide(Tree.parent(place));
    } else if (name.startsWith(WHITEOUT)) {
      String hidden = name.substring(WHITEOUT.length());
      if (hidden.matches("\\.{0,2}")) {
        throw new IOException("The whiteout " + Text.quote(entry.getName()) + " names no file");
      }
      if (Files.isDirectory(tree.onHost(Tree.parent(place)), NOFOLLOW_LINKS)) {
        hide(place.resolveSibling(RawPaths.of(hidden)));
      }
    } else {
      create(tar, entry, place);
      markOwn(place);
    }
  }

  private void create(Tar tar, TarArchiveEntry entry, Path place) throws IOException {
    if (entry.isSymbolicLink()) {
      if (entry.getLinkName().isEmpty() || entry.getLinkName().indexOf(0) >= 0) {
        throw new IOException("The link " + Text.quote(entry.getName()) + " has no target");
      }
      Files.createSymbolicLink(vacate(place), RawPaths.of(entry.getLinkName()));
    } else if (entry.isLink()) {
      link(entry, place);
    } else if (entry.isDirectory()) {
      tree.makeFolder(Tree.parent(place), budget::addEntry);
      tree.makeFolder(place, () -> {});
    } else if (Tar.isFile(entry)) {
      Path file = vacate(place);
      tar.save(file);
      Files.setPosixFilePermissions(
          file, (entry.getMode() & 0111) != 0 ? Tree.OPEN : Tree.READABLE);
      // Python takes its compiled files for stale if their sources' times differ.
      Files.setLastModifiedTime(file, entry.getLastModifiedTime());
    } else {
      // A device or a FIFO is left out, but still hides what was there.
      vacate(place);
    }
  }

  private void link(TarArchiveEntry entry, Path place) throws IOException {
    Path named = path(entry.getLinkName());
    Path original = named.getNameCount() == 0 ? named : tree.place(named);
    Path file = tree.onHost(original);
    if (Files.isSymbolicLink(file)) {
      Path target = Files.readSymbolicLink(file);
      Files.createSymbolicLink(vacate(place), target);
    } else if (!Files.isRegularFile(file, NOFOLLOW_LINKS)) {
      throw new IOException(
          "The hard link %s is to %s, which is not a file of the image"
              .formatted(Text.quote(entry.getName()), Text.quote(entry.getLinkName())));
    } else if (!original.equals(place)) {
      Files.createLink(vacate(place), file);
    }
  }

  private Path vacate(Path place) throws IOException {
    return tree.vacate(place, budget::addEntry);
  }

  private void markOwn(Path place) {
    Path at = place;
    while (at != null && own.add(key(at))) {
      at = at.getParent();
    }
  }

  private void hide(Path place) throws IOException {
    budget.spend(0);
    Path file = tree.onHost(place);
    if (!own.contains(key(place))) {
      RawPaths.delete(file);
    } else if (Files.isDirectory(file, NOFOLLOW_LINKS)) {
      try (DirectoryStream<Path> children = Files.newDirectoryStream(file)) {
        for (Path child : children) {
          hide(place.resolve(child.getFileName()));
        }
      }
    }
  }

  private static UUID key(Path place) {
    return UUID.nameUUIDFromBytes(RawPaths.bytes(place));
  }
}
