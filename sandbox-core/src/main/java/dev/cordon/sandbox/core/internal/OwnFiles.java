package dev.cordon.sandbox.core.internal;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static java.nio.file.LinkOption.NOFOLLOW_LINKS;

import dev.cordon.sandbox.Mount;
import dev.cordon.sandbox.internal.MountSources;
import dev.cordon.sandbox.internal.Require;
import dev.cordon.sandbox.internal.Text;
import dev.cordon.sandbox.internal.store.ListedFiles;
import dev.cordon.sandbox.internal.store.PrivateFiles;
import java.io.IOException;
import java.io.InputStream;
import java.net.URI;
import java.nio.file.FileSystems;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.HashSet;
import java.util.Objects;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/**
 * The files of this machine that decide what a workload may do, or record what it did. Nothing that
 * comes out of a sandbox may change one.
 */
public final class OwnFiles {
  private static final int MOST_LINKS = 40;
  private static final String AUDIT_MARK = "\"product\":{\"name\":\"Cordon\"";
  private static final Pattern BESIDE_A_LOG = Pattern.compile("(?is).+\\.(lock|deleted)");
  private static final int MARK_WITHIN = 32 << 10;

  private static final Set<Path> KEYS = ConcurrentHashMap.newKeySet();
  private static final Set<Path> STORES = ConcurrentHashMap.newKeySet();

  private OwnFiles() {}

  /** Lists a file that no workload may even read, and returns it. */
  public static Path addKey(Path file) {
    KEYS.add(MountSources.real(file.toAbsolutePath()));
    return ListedFiles.add(file);
  }

  /** Lists the folder of a store, no part of which a workload may see. */
  public static void addStore(Path folder) {
    if (folder.getFileSystem().equals(FileSystems.getDefault())) {
      STORES.add(MountSources.real(ListedFiles.add(folder).toAbsolutePath()));
    }
  }

  /** Refuses a mount, whose links have been resolved, that would show a key or a store. */
  public static void requireNoKeyIn(Mount mount) {
    for (Path store : STORES) {
      Require.that(
          !store.startsWith(mount.source()) && !mount.source().startsWith(store),
          "Cannot mount %s, since it overlaps the store in %s. Keep the store outside the mount."
              .formatted(Text.quote(mount.toString()), Text.quote(store.toString())));
    }
    for (Path key : KEYS) {
      Require.that(
          !key.startsWith(mount.source()),
          "Cannot mount %s, since the workload could then read the signing key %s. Move the key."
              .formatted(Text.quote(mount.toString()), Text.quote(key.toString())));
    }
  }

  /** Looks where the listed paths lead now. */
  public static Guarded now() {
    Guarded guarded = new Guarded();
    ListedFiles.paths().forEach(guarded::add);
    return guarded;
  }

  /** Paths that must not change, with all that could make their names lead elsewhere. */
  public static final class Guarded {
    private final Set<String> ends = new HashSet<>();
    private final Set<String> ways = new HashSet<>();

    /** Adds an absolute path, which need not exist. */
    public void add(Path path) {
      follow(path);
      // Windows has short names and junctions too, which only it can resolve.
      follow(MountSources.real(path));
    }

    private void follow(Path path) {
      Deque<Path> names = new ArrayDeque<>();
      path.forEach(names::add);
      Path at = Objects.requireNonNull(path.getRoot());
      for (int links = 0; !names.isEmpty(); ) {
        ways.add(folded(at));
        Path next = at.resolve(names.pop()).normalize();
        Path target = links < MOST_LINKS ? targetOf(next) : null;
        if (target == null) {
          at = next;
          continue;
        }
        links++;
        ends.add(folded(next));
        for (int i = target.getNameCount() - 1; i >= 0; i--) {
          names.push(target.getName(i));
        }
        at = Objects.requireNonNullElse(target.getRoot(), at);
      }
      ends.add(folded(at));
    }

    private static String folded(Path path) {
      return HostNames.folded(path.toString());
    }

    private static @Nullable Path targetOf(Path link) {
      try {
        return Files.readSymbolicLink(link);
      } catch (IOException notALink) {
        return null;
      }
    }

    /**
     * Says whether a change to this real path is forbidden. On the way to a guarded path, only a
     * folder may be made.
     */
    public boolean forbids(Path path, boolean makesFolder) {
      for (Path at = path; at != null && !ends.isEmpty(); at = at.getParent()) {
        if (ends.contains(folded(at))) {
          return true;
        }
      }
      return !makesFolder && ways.contains(folded(path));
    }
  }

  /**
   * Says whether this real path belongs to an audit log: by its name, to one of this JVM's, or by
   * its mode and first line, to any other's.
   */
  public static boolean isAuditFile(Path path) {
    String name = String.valueOf(path.getFileName());
    return ListedFiles.namesIn(Objects.requireNonNullElse(path.getParent(), path)).stream()
            .anyMatch(names -> names.matcher(name).matches())
        || holdsEvents(path)
        || (BESIDE_A_LOG.matcher(name).matches()
            && holdsEvents(
                Path.of(URI.create(path.toUri().toString().replaceFirst("\\.\\w+/?$", "")))));
  }

  private static boolean holdsEvents(Path file) {
    try {
      if (!PrivateFiles.isPrivateFile(file)) {
        return false;
      }
      try (InputStream in = Files.newInputStream(file, NOFOLLOW_LINKS)) {
        String start = new String(in.readNBytes(MARK_WITHIN), ISO_8859_1);
        return start.startsWith("{") && start.lines().findFirst().orElse("").contains(AUDIT_MARK);
      }
    } catch (IOException absentOrAnothers) {
      return false;
    }
  }
}
