package dev.cordon.sandbox.images.internal;

import dev.cordon.sandbox.SandboxException;
import dev.cordon.sandbox.core.internal.PortablePython;
import dev.cordon.sandbox.core.internal.RawPaths;
import dev.cordon.sandbox.internal.Text;
import java.nio.file.Files;
import java.nio.file.LinkOption;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.Supplier;

/**
 * What a sandbox's root is made of.
 *
 * @param name the reference and the id of an OCI image
 * @param sourceByTarget the read-only mounts that complete it, in order
 * @param python the supervisor's program, or the place of a Python that is lent
 * @param lentPython that Python's folder on this machine
 * @param workingDir the root itself if there is none
 * @param release is run once the sandbox is gone
 */
public record Root(
    Optional<String> name,
    Path folder,
    Map<String, String> sourceByTarget,
    Path python,
    Optional<Path> lentPython,
    List<String> env,
    Path workingDir,
    Runnable release) {
  public static Root of(HostImage image, Path python) {
    return new Root(
        Optional.empty(),
        image.root(),
        image.sourceByTarget(),
        python,
        Optional.empty(),
        List.of(),
        Path.of("/"),
        () -> {});
  }

  /** Takes the image over, and closes it if it throws. */
  public static Root of(String reference, Image image, Supplier<LentPython.Copy> lender) {
    try {
      Optional<LentPython.Copy> lent = Optional.empty();
      if (image.python().isEmpty()) {
        makeMountPoint(reference, image.root());
        lent = Optional.of(lender.get());
      }
      String with = lent.map(copy -> " with the host's Python " + copy.id()).orElse("");
      return new Root(
          Optional.of(reference + " (" + image.id() + ")" + with),
          image.root(),
          Map.of(),
          image.python().orElse(Path.of(PortablePython.FOLDER)),
          lent.map(LentPython.Copy::folder),
          image.env(),
          image.workingDir(),
          image::close);
    } catch (RuntimeException | Error e) {
      image.close();
      throw e;
    }
  }

  /** Not at the pull, since an older Cordon may have cached the image. No link is followed. */
  private static void makeMountPoint(String reference, Path root) {
    Path folder = root;
    for (Path name : Path.of(PortablePython.FOLDER)) {
      folder = folder.resolve(name);
      if (!folder.toFile().mkdir() && !Files.isDirectory(folder, LinkOption.NOFOLLOW_LINKS)) {
        throw new SandboxException(
            SandboxException.Code.IMAGE_UNAVAILABLE,
            "Cannot use the image %s. It has no Python, and no folder can be made at %s for one. Remove what the image has there."
                .formatted(Text.quote(reference), PortablePython.FOLDER));
      }
    }
  }

  /** Returns what takes the place of {@code python3}. */
  public List<String> command() {
    return lentPython.isPresent() ? PortablePython.COMMAND : List.of(RawPaths.text(python));
  }

  public Tree tree() {
    return new Tree(folder, sourceByTarget.keySet());
  }
}
