package dev.cordon.sandbox.core.internal.guest;

import dev.cordon.sandbox.FileInfo;
import dev.cordon.sandbox.Limits;
import dev.cordon.sandbox.SandboxException;
import dev.cordon.sandbox.SandboxException.Code;
import dev.cordon.sandbox.core.internal.HeapBudget;
import dev.cordon.sandbox.internal.FileTree;
import dev.cordon.sandbox.internal.GuestPath;
import dev.cordon.sandbox.internal.Require;
import dev.cordon.sandbox.internal.Text;
import java.io.IOException;
import java.io.InputStream;
import java.nio.file.NoSuchFileException;
import java.nio.file.Path;
import java.util.List;
import java.util.function.BiConsumer;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/** The calls on a sandbox's files that are made of simpler ones, whatever holds the files. */
public abstract class WorkloadFiles implements FileTree {
  /** The largest file that travels whole, among others. */
  static final int SMALL = 64 << 10;

  /** A small file to be written, or with no content a folder to be made. */
  @SuppressWarnings("ArrayRecordComponent")
  record Small(String path, byte @Nullable [] content, boolean executable) {}

  private final Supplier<Limits> limits;
  private final Supplier<HeapBudget> budget;

  protected WorkloadFiles(Supplier<Limits> limits, Supplier<HeapBudget> budget) {
    this.limits = limits;
    this.budget = budget;
  }

  /** Writes a file, unless the content fails on the way. */
  public abstract void write(String path, Content content, boolean executable) throws IOException;

  public abstract void createLink(String path, String target);

  protected abstract void deleteTree(String path);

  /** Opens a file for reading unless it is a link, where a process could have made it one. */
  InputStream openExactly(String path) {
    return openRead(path);
  }

  /** Makes these in their order, and throws for the first that cannot be made. */
  void createEach(String top, List<Small> entries) throws IOException {
    for (Small entry : entries) {
      byte[] content = entry.content();
      if (content == null) {
        createFolder(entry.path());
      } else {
        write(entry.path(), out -> out.write(content), entry.executable());
      }
    }
  }

  /**
   * Passes on each file's content, up to one byte more than a small one has. It follows no link.
   */
  void readSmall(String top, List<String> paths, BiConsumer<String, byte[]> contents)
      throws IOException {
    for (String path : paths) {
      byte[] content;
      try (InputStream in = openExactly(path)) {
        content = in.readNBytes(SMALL + 1);
      }
      contents.accept(path, content);
    }
  }

  /** Lists a folder for a caller whose account holds other entries of this weight. */
  List<FileInfo> list(String folder, HeapBudget.Account heap, long held) {
    return list(folder);
  }

  static SandboxException unwrap(IOException e, String doing) {
    return e.getCause() instanceof SandboxException cause
        ? cause
        : new SandboxException(
            e instanceof NoSuchFileException ? Code.NOT_FOUND : Code.IO_FAILED,
            "Cannot " + doing + ": " + Text.printable(e.toString()),
            e);
  }

  @Override
  public final void write(String path, byte[] content) {
    writeFrom(path, out -> out.write(content));
  }

  @Override
  public final void writeFrom(String path, Content content) {
    try {
      write(path, content, false);
    } catch (IOException e) {
      throw unwrap(e, "write " + Text.quote(path));
    }
  }

  @Override
  public final void delete(String path) {
    Require.that(
        !GuestPath.absolute(path).matches("(?s)/|/workspace|.*/\\.\\."),
        "Cannot delete " + Text.quote(path) + " itself. Delete what it holds by name.");
    deleteTree(path);
  }

  @Override
  public final void upload(Path source, String path) {
    try {
      new Upload(this).copy(source, GuestPath.absolute(path));
    } catch (IOException e) {
      throw unwrap(e, "upload " + Text.quote(source.toString()));
    }
  }

  @Override
  public final List<FileInfo> download(String path, Path target) {
    return download(path, target, true);
  }

  @Override
  public final List<FileInfo> downloadWithoutReplacing(String path, Path target) {
    return download(path, target, false);
  }

  private List<FileInfo> download(String path, Path target, boolean replacing) {
    try (HeapBudget.Account heap = budget.get().open()) {
      return new Download(this, limits.get(), heap, new DownloadTarget(replacing))
          .copy(GuestPath.absolute(path), target);
    } catch (IOException e) {
      throw unwrap(e, "download to " + Text.quote(target.toString()));
    }
  }
}
