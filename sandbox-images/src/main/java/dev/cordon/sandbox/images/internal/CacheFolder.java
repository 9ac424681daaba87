package dev.cordon.sandbox.images.internal;

import com.sun.security.auth.module.UnixSystem;
import dev.cordon.sandbox.core.internal.RawPaths;
import dev.cordon.sandbox.internal.store.PrivateFiles;
import java.io.IOException;
import java.nio.file.FileSystems;
import java.nio.file.Files;
import java.nio.file.LinkOption;
import java.nio.file.Path;
import java.util.Objects;

/** Where a user's downloads are kept, on any system. */
public final class CacheFolder {
  static final boolean HAS_MODES =
      FileSystems.getDefault().supportedFileAttributeViews().contains("unix");

  private CacheFolder() {}

  /** Returns the folder that a variable names, or else the user's own for this kind of thing. */
  public static Path named(String variable, String kind) throws IOException {
    String named = Objects.requireNonNullElse(System.getenv(variable), "");
    if (!named.isEmpty()) {
      return path(named).toAbsolutePath();
    }
    Path home = path(System.getProperty("user.home", ""));
    boolean own =
        !HAS_MODES
            || (home.isAbsolute() && Files.isWritable(home) && owner(home.toRealPath()) == self());
    return own
        ? home.resolve(".cache/cordon/" + kind)
        : Path.of("/var/tmp/cordon-" + kind + "-" + self());
  }

  /** Returns the private folder for one format of a cache, which it creates if need be. */
  public static Path open(Path cache, String format) throws IOException {
    Path folder = PrivateFiles.createFolder(cache).toRealPath();
    Path top = PrivateFiles.createFolder(folder.resolve(format));
    if (HAS_MODES) {
      requirePrivate(folder, top);
    }
    return top;
  }

  /** Whoever could swap the folder could choose what sandboxes run, and where layers are put. */
  private static void requirePrivate(Path folder, Path top) throws IOException {
    if (owner(top) != self() || (mode(top) & 0170077) != 0040000) {
      throw new IOException(top + " must be a folder, not a link, that you own, with mode 700");
    }
    boolean anyoneMayRename = (mode(folder) & 01002) == 00002;
    if (anyoneMayRename || (owner(folder) != self() && owner(folder) != 0)) {
      throw new IOException(folder + " must belong to you or root, and not be open to all");
    }
  }

  private static Path path(String text) {
    return HAS_MODES ? RawPaths.of(text) : Path.of(text);
  }

  private static int self() throws IOException {
    // UnixSystem takes a user with no account, as in many containers, for root.
    Path process = Path.of("/proc/self");
    return Files.exists(process)
        ? (int) Files.getAttribute(process, "unix:uid")
        : (int) new UnixSystem().getUid();
  }

  private static int owner(Path path) throws IOException {
    return (int) Files.getAttribute(path, "unix:uid", LinkOption.NOFOLLOW_LINKS);
  }

  private static int mode(Path path) throws IOException {
    return (int) Files.getAttribute(path, "unix:mode", LinkOption.NOFOLLOW_LINKS);
  }
}
