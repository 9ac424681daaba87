package dev.cordon.sandbox.internal;

import dev.cordon.sandbox.FileInfo;
import dev.cordon.sandbox.SandboxException;
import dev.cordon.sandbox.SandboxFiles;
import java.io.IOException;
import java.io.InputStream;
import java.time.Duration;
import java.util.List;
import java.util.function.BiConsumer;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/**
 * What the tools need of a sandbox's files beyond the public calls. A call on many files costs few
 * round trips, and is recorded once, under its {@code top} folder.
 */
public interface FileTree extends SandboxFiles {
  /** Takes one file's content, and need not read all of it. */
  interface Reader {
    void read(String path, InputStream content) throws IOException;
  }

  /** A search for up to {@code most} matching lines, after the first {@code skip}. */
  record Query(
      String pattern,
      boolean literal,
      boolean ignoreCase,
      int context,
      int skip,
      int most,
      Duration time) {}

  /** A line that matches, or that stands near one that does. A long one is cut. */
  record Line(String path, long number, String text, boolean matches) {}

  /** The lines in the order of their files, and whether time ran out before the search ended. */
  record Found(List<Line> lines, boolean late) {}

  static FileTree of(SandboxFiles files) {
    if (files instanceof FileTree tree) {
      return tree;
    }
    throw new SandboxException(
        SandboxException.Code.UNSUPPORTED,
        "This needs the files() of a session of Cordon's own. A wrapper must pass them on as they"
            + " are.");
  }

  /** Returns a moment for {@link #changedSince}, which is after every change so far. */
  long now();

  /** Lists the workspace's changed files, as {@code CodeResult.files()} does. */
  List<FileInfo> changedSince(long moment);

  void listEach(
      String top,
      List<String> folders,
      Consumer<FileInfo> entries,
      BiConsumer<String, SandboxException> refused);

  void readEach(
      String top, List<String> paths, Reader reader, BiConsumer<String, SandboxException> refused);

  /** Passes over files that are binary or cannot be read. */
  Found search(String top, List<String> paths, Query query);

  String readLink(String path);

  /** Returns the path with no link and no ".." in it. Its last parts need not exist. */
  String realPath(String path);

  /** Sets a file's mode. Where the workload is root, it also gets the other file's owner. */
  void setMode(String path, int mode, @Nullable String ownedLike);
}
