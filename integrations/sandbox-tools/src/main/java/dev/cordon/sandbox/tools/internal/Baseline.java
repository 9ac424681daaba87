package dev.cordon.sandbox.tools.internal;

import dev.cordon.sandbox.FileInfo;
import dev.cordon.sandbox.SandboxException;
import dev.cordon.sandbox.SandboxSession;
import dev.cordon.sandbox.internal.FileTree;
import dev.cordon.sandbox.internal.RawText;
import dev.cordon.sandbox.internal.Require;
import dev.cordon.sandbox.internal.Text;
import java.io.ByteArrayInputStream;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.NavigableMap;
import java.util.Objects;
import java.util.Set;
import java.util.TreeMap;
import java.util.TreeSet;

/** A copy of a folder's files, against which their later state is compared. */
public final class Baseline implements AutoCloseable {
  /** A file as Git sees it. A link's content is its target. */
  record Version(String mode, Spool.Blob blob) {}

  private final String top;
  private final boolean usesRules;
  private final Spool spool;
  private final NavigableMap<String, Version> files = new TreeMap<>();

  public Baseline(SandboxSession session, String top, boolean usesRules) throws IOException {
    this.top = top;
    this.usesRules = usesRules;
    spool = new Spool(session.limits().disk());
    try {
      files.putAll(capture(session, spool));
    } catch (IOException | RuntimeException e) {
      spool.close();
      throw e;
    }
  }

  public void diff(SandboxSession session, OutputStream out) throws IOException {
    try (Spool changed = new Spool(session.limits().disk())) {
      Map<String, Version> now = capture(session, changed);
      Set<String> names = new TreeSet<>(files.keySet());
      names.addAll(now.keySet());
      GitDiff diff = new GitDiff(out);
      for (String name : names) {
        diff.write(name, files.get(name), now.get(name));
      }
      diff.flush();
    }
  }

  /** Reads every file, since a size and a time can stay the same over a change. */
  private Map<String, Version> capture(SandboxSession session, Spool into) throws IOException {
    FileTree tree = FileTree.of(session.files());
    String prefix = top.equals("/") ? top : top + "/";
    Walk walk = new Walk(tree, top, usesRules, path -> has(path.substring(prefix.length())));
    if (walk.gap().isPresent()) {
      throw new SandboxException(
          SandboxException.Code.IO_FAILED,
          "Cannot look through " + Text.quote(top) + ". " + walk.gap().get());
    }
    Map<String, Version> found = new HashMap<>();
    Map<String, FileInfo> regular = new LinkedHashMap<>();
    for (FileInfo file : walk.files()) {
      Require.that(!file.path().equals(top), Text.quote(top) + " is not a folder.");
      if (file.type() == FileInfo.Type.LINK) {
        InputStream target = new ByteArrayInputStream(RawText.encode(tree.readLink(file.path())));
        found.put(walk.relative(file), version(walk.relative(file), "120000", target, into));
      } else {
        regular.put(file.path(), file);
      }
    }
    tree.readEach(
        top,
        List.copyOf(regular.keySet()),
        (path, content) -> {
          FileInfo file = Objects.requireNonNull(regular.get(path));
          String mode = (file.mode() & 0100) == 0 ? "100644" : "100755";
          found.put(walk.relative(file), version(walk.relative(file), mode, content, into));
        },
        (path, refusal) -> {
          if (refusal.code() != SandboxException.Code.NOT_FOUND) {
            throw refusal;
          }
        });
    return found;
  }

  private Version version(String name, String mode, InputStream content, Spool into)
      throws IOException {
    Version old = files.get(name);
    return new Version(mode, into.add(content, old == null ? null : old.blob));
  }

  /** What was marked stays in view, as a tracked file does, though .gitignore comes to name it. */
  private boolean has(String name) {
    String below = files.ceilingKey(name + "/");
    return files.containsKey(name) || (below != null && below.startsWith(name + "/"));
  }

  @Override
  public void close() throws IOException {
    spool.close();
  }
}
