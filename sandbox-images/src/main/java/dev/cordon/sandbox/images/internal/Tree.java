package dev.cordon.sandbox.images.internal;

import dev.cordon.sandbox.core.internal.RawPaths;
import dev.cordon.sandbox.internal.Text;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.LinkOption;
import java.nio.file.Path;
import java.nio.file.attribute.PosixFilePermission;
import java.nio.file.attribute.PosixFilePermissions;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.Objects;
import java.util.Optional;
import java.util.Set;

/**
 * A folder of this machine, seen as a sandbox's root.
 *
 * <p>The kernel must never follow one of its links, since it would do so from the host's root. So
 * links are followed here, one name at a time, and the kernel gets only paths whose folders are
 * real. Nothing else writes to a tree meanwhile.
 */
public final class Tree {
  static final Path ROOT = Path.of("/");
  public static final Set<PosixFilePermission> OPEN = PosixFilePermissions.fromString("rwxr-xr-x");
  public static final Set<PosixFilePermission> READABLE =
      PosixFilePermissions.fromString("rw-r--r--");

  private static final int MOST_LINKS = 40;

  // Within what can be deleted again, wherever the cache is.
  private static final int DEEPEST = 200;
  private static final int LONGEST = 3000;

  private final Path root;
  private final Set<String> borrowed;

  /** Takes the folders, such as /usr, at which the sandbox sees this machine's own. */
  public Tree(Path root, Set<String> borrowed) {
    this.root = root;
    this.borrowed = borrowed;
  }

  /** Returns where a path lies on this machine. Its folders must have been resolved. */
  public Path onHost(Path resolved) {
    if (resolved.getNameCount() == 0) {
      return root;
    }
    return borrowed.stream().anyMatch(resolved::startsWith)
        ? resolved
        : root.resolve(resolved.subpath(0, resolved.getNameCount()));
  }

  /** Follows every link in a path, which need not exist, as the sandbox would. */
  public Path resolve(Path path) throws IOException {
    Deque<Path> names = new ArrayDeque<>();
    path.forEach(names::add);
    Path at = ROOT;
    int links = 0;
    while (!names.isEmpty()) {
      Path name = names.pop();
      if (name.toString().equals("..")) {
        at = at.getParent();
        if (at == null) {
          throw new IOException(Text.quote(RawPaths.text(path)) + " leads out of the image");
        }
      } else if (!name.toString().equals(".")) {
        Path next = bounded(at.resolve(name));
        if (!Files.isSymbolicLink(onHost(next))) {
          at = next;
          continue;
        }
        if (++links > MOST_LINKS) {
          throw new IOException(Text.quote(RawPaths.text(path)) + " leads through too many links");
        }
        Path target = RawPaths.of(RawPaths.bytes(Files.readSymbolicLink(onHost(next))));
        for (int index = target.getNameCount() - 1; index >= 0; index--) {
          names.push(target.getName(index));
        }
        at = target.isAbsolute() ? ROOT : at;
      }
    }
    return at;
  }

  /** Resolves all but the last name, which must be an ordinary one. */
  Path place(Path path) throws IOException {
    return bounded(resolve(parent(path)).resolve(path.getName(path.getNameCount() - 1)));
  }

  static Path parent(Path path) {
    return Objects.requireNonNullElse(path.getParent(), ROOT);
  }

  private static Path bounded(Path path) throws IOException {
    if (path.getNameCount() > DEEPEST || RawPaths.bytes(path).length > LONGEST) {
      throw new IOException(Text.quote(RawPaths.text(path)) + " is too long or too deep");
    }
    return path;
  }

  /** Makes a folder and those above it, in place of anything else, and calls back for each. */
  void makeFolder(Path placed, Runnable onMade) throws IOException {
    Path folder = onHost(placed);
    if (!Files.isDirectory(folder, LinkOption.NOFOLLOW_LINKS)) {
      makeFolder(parent(placed), onMade);
      onMade.run();
      Files.deleteIfExists(folder);
      // Set outright, since the JVM's umask may be strict and the workload owns nothing here.
      Files.setPosixFilePermissions(Files.createDirectory(folder), OPEN);
    }
  }

  /** Makes room for a new file or link, and returns where it goes. */
  Path vacate(Path placed, Runnable onMade) throws IOException {
    makeFolder(parent(placed), onMade);
    RawPaths.delete(onHost(placed));
    return onHost(placed);
  }

  /** Returns the regular file to which a path leads, if there is one. */
  public Optional<Path> file(Path path) {
    try {
      return Optional.of(resolve(path))
          .filter(real -> Files.isRegularFile(onHost(real), LinkOption.NOFOLLOW_LINKS));
    } catch (IOException e) {
      return Optional.empty();
    }
  }
}
