package dev.cordon.sandbox.images.internal;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.cordon.sandbox.SandboxException;
import dev.cordon.sandbox.core.internal.PortablePython;
import dev.cordon.sandbox.core.internal.RawPaths;
import dev.cordon.sandbox.core.internal.Threads;
import dev.cordon.sandbox.internal.Text;
import java.io.IOException;
import java.io.OutputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.security.DigestOutputStream;
import java.security.MessageDigest;
import java.time.Duration;
import java.util.HexFormat;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** This machine's Python as a {@link PortablePython}, which is packed when it is first needed. */
public final class LentPython {
  /**
   * The unpacked folder.
   *
   * @param id changes with any file that a running supervisor has mapped into its memory
   */
  public record Copy(Path folder, String id) {}

  private static final Duration PATIENCE = Duration.ofMinutes(2);
  private static final int MOST_BYTES = 512 << 20;

  private final Path python;
  private final Path folder;
  private @Nullable Copy copy;

  /** Takes a folder that does not exist yet. */
  public LentPython(Path python, Path folder) {
    this.python = python;
    this.folder = folder;
  }

  public synchronized Copy get() {
    if (copy == null) {
      try {
        RawPaths.delete(folder);
        pack();
        copy = new Copy(folder, id());
      } catch (IOException e) {
        throw new SandboxException(
            SandboxException.Code.START_FAILED,
            "The image has no Python, and %s could not be copied for it: %s. Check the state folder's space, or install python3 in the image."
                .formatted(python, Text.printable(String.valueOf(e.getMessage()))),
            e);
      }
    }
    return copy;
  }

  /** Through files, so that the tar file never lies in the heap. */
  private void pack() throws IOException {
    Path tar = folder.resolveSibling("python.tar");
    Path said = folder.resolveSibling("python.log");
    Process packer =
        new ProcessBuilder(python.toString(), "-I", "-S", "-B", "-c", PortablePython.PACKER)
            .redirectOutput(tar.toFile())
            .redirectError(said.toFile())
            .start();
    try {
      if (!Threads.settle(packer.onExit(), PATIENCE)) {
        throw new IOException("It took over " + Text.duration(PATIENCE));
      } else if (packer.exitValue() != 0) {
        throw new IOException(new String(Files.readAllBytes(said), UTF_8).strip());
      }
      Programs.unpack(
          Files.newInputStream(tar),
          Files.createDirectory(folder),
          MOST_BYTES,
          new Cancellation(() -> false));
    } finally {
      packer.destroyForcibly();
      Files.deleteIfExists(tar);
      Files.deleteIfExists(said);
    }
  }

  private String id() throws IOException {
    MessageDigest hash = Digest.start("sha256:");
    try (Stream<Path> all = Files.walk(folder);
        OutputStream out = new DigestOutputStream(OutputStream.nullOutputStream(), hash)) {
      for (Path file : all.filter(Files::isRegularFile).sorted().toList()) {
        // Bytecode is read and not mapped, and differs from one packing to the next.
        if (!file.toString().endsWith(".pyc")) {
          Files.copy(file, out);
        }
      }
    }
    return HexFormat.of().formatHex(hash.digest(), 0, 8);
  }
}
