package dev.cordon.sandbox.core.internal.guest;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.nio.file.LinkOption.NOFOLLOW_LINKS;

import dev.cordon.sandbox.FileInfo;
import dev.cordon.sandbox.SandboxFiles;
import dev.cordon.sandbox.core.internal.HostNames;
import dev.cordon.sandbox.core.internal.OwnFiles;
import dev.cordon.sandbox.core.internal.RawPaths;
import dev.cordon.sandbox.internal.RawText;
import dev.cordon.sandbox.internal.store.PrivateFiles;
import java.io.IOException;
import java.io.OutputStream;
import java.nio.file.FileSystemException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardCopyOption;
import java.nio.file.StandardOpenOption;
import java.nio.file.attribute.PosixFileAttributeView;
import java.nio.file.attribute.PosixFileAttributes;
import java.nio.file.attribute.PosixFilePermission;
import java.nio.file.attribute.PosixFilePermissions;
import java.util.HashSet;
import java.util.Objects;
import java.util.Optional;
import java.util.Set;
import java.util.UUID;

/**
 * The host's side of one download.
 *
 * <p>The sandbox supplies only names and content. Each name is one path element below a folder that
 * is known not to be a link, and each file is new and then renamed into place, so no link that is
 * already in the target is followed either.
 */
public final class DownloadTarget {
  private static final Set<PosixFilePermission> EXECUTE =
      PosixFilePermissions.fromString("--x--x--x");
  private static final Set<PosixFilePermission> GROUP =
      PosixFilePermissions.fromString("---rwx---");

  private final boolean replacing;
  private final HostNames names = new HostNames();
  private final OwnFiles.Guarded own = OwnFiles.now();

  public DownloadTarget(boolean replacing) {
    this.replacing = replacing;
  }

  /** Returns the real path of the folder that the application named, which it makes if need be. */
  public static Path namedFolder(Path folder) throws IOException {
    return (Files.isDirectory(folder) ? folder : Files.createDirectories(folder)).toRealPath();
  }

  /** Saves the one file that the application named, for which being left out is an error. */
  public void saveNamed(Path target, FileInfo source, SandboxFiles.Content content)
      throws IOException {
    if (Files.isDirectory(target)) {
      throw new IOException("That is a folder. Name the file to create in it.");
    }
    Path folder = namedFolder(Objects.requireNonNull(target.toAbsolutePath().getParent()));
    Path file = folder.resolve(target.getFileName());
    // It may be another spelling of one of Cordon's own.
    file = Files.isRegularFile(file, NOFOLLOW_LINKS) ? file.toRealPath() : file;
    if (!save(file, source, content)) {
      throw new IOException(
          isOwn(file, false)
              ? "That is a policy, ceiling or audit file of Cordon's. Name another."
              : "That exists already. Name another file, or use download to replace it.");
    }
  }

  /** Makes a folder unless it exists, and returns false if it must be left out. */
  public boolean enter(Path folder) throws IOException {
    if (!RawPaths.isFolder(folder)) {
      if (isOwn(folder, true) || isTaken(folder)) {
        return false;
      }
      Files.createDirectory(folder);
    }
    return true;
  }

  /** Returns false if the file must be left out. */
  public boolean save(Path target, FileInfo source, SandboxFiles.Content content)
      throws IOException {
    if (isOwn(target, false) || isTaken(target)) {
      return false;
    }
    boolean executable = source.type() == FileInfo.Type.FILE && (source.mode() & 0100) != 0;
    PosixFileAttributeView old =
        Files.isRegularFile(target, NOFOLLOW_LINKS)
            ? Files.getFileAttributeView(target, PosixFileAttributeView.class, NOFOLLOW_LINKS)
            : null;
    Path draft = target.resolveSibling(".cordon-" + UUID.randomUUID());
    try {
      try (OutputStream out =
          old == null
              ? Files.newOutputStream(draft, StandardOpenOption.CREATE_NEW)
              : Files.newOutputStream(PrivateFiles.file(draft), NOFOLLOW_LINKS)) {
        content.writeTo(out);
      }
      if (old != null) {
        inherit(draft, old.readAttributes(), executable);
      } else if (executable && RawPaths.hasModes(draft)) {
        Set<PosixFilePermission> mode = new HashSet<>(Files.getPosixFilePermissions(draft));
        mode.add(PosixFilePermission.OWNER_EXECUTE);
        Files.setPosixFilePermissions(draft, mode);
      }
      if (replacing) {
        Files.move(
            draft, target, StandardCopyOption.ATOMIC_MOVE, StandardCopyOption.REPLACE_EXISTING);
      } else {
        Files.move(draft, target);
      }
      return true;
    } catch (IOException | RuntimeException | Error e) {
      Files.deleteIfExists(draft);
      throw e;
    }
  }

  /** Gives a draft no right that the file which it replaces did not give to the same people. */
  private static void inherit(Path draft, PosixFileAttributes old, boolean executable)
      throws IOException {
    PosixFileAttributeView view =
        Files.getFileAttributeView(draft, PosixFileAttributeView.class, NOFOLLOW_LINKS);
    Set<PosixFilePermission> mode = new HashSet<>(old.permissions());
    if (!executable) {
      mode.removeAll(EXECUTE);
    }
    try {
      view.setGroup(old.group());
      view.setOwner(old.owner());
    } catch (FileSystemException notOursToGive) {
      if (!view.readAttributes().group().equals(old.group())) {
        mode.removeAll(GROUP);
      }
    }
    view.setPermissions(mode);
  }

  private boolean isOwn(Path path, boolean makesFolder) {
    return own.forbids(path, makesFolder) || OwnFiles.isAuditFile(path);
  }

  private boolean isTaken(Path path) {
    return !replacing && Files.exists(path, NOFOLLOW_LINKS);
  }

  /** Returns the entry of a folder that has a name from the sandbox, unless it must be left out. */
  public Optional<Path> child(Path folder, String name) throws IOException {
    byte[] bytes = name.getBytes(UTF_8);
    return name.codePoints().anyMatch(RawText::isStrayByte)
            || !HostNames.canHold(folder.getFileSystem(), bytes)
            || names.isAlias(folder, bytes)
        ? Optional.empty()
        : Optional.of(RawPaths.resolve(folder, bytes));
  }
}
