package dev.cordon.sandbox.cli;

import static java.nio.file.StandardCopyOption.ATOMIC_MOVE;
import static java.nio.file.StandardOpenOption.SYNC;
import static java.nio.file.StandardOpenOption.WRITE;

import dev.cordon.sandbox.SandboxException;
import dev.cordon.sandbox.core.PolicyFile;
import dev.cordon.sandbox.core.internal.policy.PolicyText;
import dev.cordon.sandbox.internal.MountSources;
import dev.cordon.sandbox.internal.Require;
import dev.cordon.sandbox.internal.Text;
import dev.cordon.sandbox.internal.store.ListedFiles;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.LinkOption;
import java.nio.file.Path;
import java.nio.file.attribute.PosixFileAttributeView;
import java.nio.file.attribute.PosixFilePermission;
import java.util.Arrays;
import java.util.HashSet;
import java.util.List;
import java.util.Objects;
import java.util.Set;
import java.util.UUID;
import org.jspecify.annotations.Nullable;

/** Where a learned policy goes. What can go wrong with it is found before the command runs. */
final class LearnedFile {
  private final Path file;
  private final String name;
  private final @Nullable Path policy;
  private final PolicyText text;

  LearnedFile(Path given, @Nullable Path policy, List<Path> others) {
    this.policy = policy;
    // Listed, so that nothing comes back to it through a writable mount.
    file = MountSources.real(ListedFiles.add(given).toAbsolutePath());
    name = Text.quote(given.toString());
    Require.that(
        others.stream().noneMatch(this::is),
        "--learn " + name + " is also the ceiling or the audit file. Name another.");
    Require.that(
        (Files.notExists(given) || Files.isRegularFile(given))
            && Files.isDirectory(folder())
            && Files.isWritable(folder()),
        "--learn " + name + " must be a file in a folder that exists, and that you may write to.");
    Require.that(
        policy == null || Files.isRegularFile(policy),
        "--learn copies the policy, so --policy must be a file and not a pipe.");
    if (!is(policy) && file.toFile().length() > 0) {
      requirePolicy();
    }
    text = policy == null ? PolicyText.empty(given) : PolicyText.read(policy, given);
    text.with(List.of("GET example.com/trial"), List.of("A trial."));
  }

  private Path folder() {
    return Objects.requireNonNullElse(file.getParent(), file);
  }

  private boolean is(@Nullable Path other) {
    return other != null && MountSources.real(other.toAbsolutePath()).equals(file);
  }

  private void requirePolicy() {
    try {
      PolicyFile.read(file);
    } catch (SandboxException e) {
      throw Require.invalid(
          "--learn %s would replace a file that does not read as a policy. Name another, or remove it. %s"
              .formatted(name, e.getMessage()));
    }
  }

  boolean takesComments() {
    return text.takesComments();
  }

  /** Replaces the file in one step. Content that the new policy was not made from is kept aside. */
  void write(List<String> rules, List<String> comments) {
    byte[] bytes = text.with(rules, comments);
    Path draft = file.resolveSibling(".cordon-" + UUID.randomUUID());
    try {
      try {
        Files.createFile(draft);
        // Before the content, since a policy's variables may be private.
        copyPermissions(Files.exists(file) || policy == null ? file : policy, draft);
        Files.write(draft, bytes, WRITE, SYNC);
        keepAside(bytes);
        Files.move(draft, file, ATOMIC_MOVE);
      } finally {
        Files.deleteIfExists(draft);
      }
    } catch (IOException e) {
      throw new SandboxException(
          SandboxException.Code.IO_FAILED, "Cannot write " + name + ": " + e + ".", e);
    }
  }

  private static void copyPermissions(Path from, Path to) throws IOException {
    PosixFileAttributeView view = Files.getFileAttributeView(from, PosixFileAttributeView.class);
    if (view != null && Files.exists(from)) {
      Set<PosixFilePermission> permissions = new HashSet<>(view.readAttributes().permissions());
      permissions.add(PosixFilePermission.OWNER_WRITE);
      Files.setPosixFilePermissions(to, permissions);
    }
  }

  private void keepAside(byte[] replacement) throws IOException {
    byte[] old = Files.exists(file) ? Files.readAllBytes(file) : new byte[0];
    if (old.length == 0 || Arrays.equals(old, replacement) || Arrays.equals(old, text.original())) {
      return;
    }
    Path copy = Path.of(file + ".bak");
    for (int number = 2; Files.exists(copy, LinkOption.NOFOLLOW_LINKS); number++) {
      copy = Path.of(file + ".bak" + number);
    }
    Files.copy(file, copy);
    Cordon.say("what " + name + " held is now in " + Text.quote(copy.toString()));
  }

  @Override
  public String toString() {
    return name;
  }
}
