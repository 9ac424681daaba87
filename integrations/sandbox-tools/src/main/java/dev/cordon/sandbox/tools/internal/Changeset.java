package dev.cordon.sandbox.tools.internal;

import dev.cordon.sandbox.FileInfo;
import dev.cordon.sandbox.SandboxException;
import dev.cordon.sandbox.internal.FileTree;
import dev.cordon.sandbox.internal.GuestPath;
import dev.cordon.sandbox.internal.RawText;
import dev.cordon.sandbox.internal.Require;
import dev.cordon.sandbox.internal.Text;
import java.time.Duration;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.function.UnaryOperator;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;

/** Works out all that a patch does, before any of it is done. */
public final class Changeset {
  private static final long HEAVIEST = 64 << 20;

  /** A file as it is to be, and the one whose owner it takes. */
  record Draft(TextFile text, int mode, @Nullable String original) {}

  private final FileTree tree;
  private final UnaryOperator<String> absolute;
  // By real path, so that two names of one file are one entry. An empty one is to be deleted.
  private final Map<String, Optional<Draft>> planned = new LinkedHashMap<>();
  private final Map<String, Optional<FileInfo>> present = new HashMap<>();
  private final List<String> summary = new ArrayList<>();
  private long weight;
  private long nanosLeft;

  /** Takes how long this JVM may spend on placing hunks, which is slow in text made to that end. */
  public Changeset(FileTree tree, UnaryOperator<String> absolute, Duration time) {
    nanosLeft = time.toNanos();
    this.tree = tree;
    this.absolute = absolute;
  }

  public void add(FilePatch patch) {
    String from = patch.from;
    String to = patch.to;
    if (from != null && to != null && !patch.moves) {
      boolean onlyAdds = patch.hunks.stream().allMatch(hunk -> hunk.before().isEmpty());
      if (exists(to)) {
        from = to;
      } else if (exists(from)) {
        to = patch.hasGitPrefixes ? to : from;
      } else if (onlyAdds && !patch.hunks.isEmpty()) {
        from = null;
      } else if (!from.equals(to) && exists(withoutTop(to))) {
        to = withoutTop(to);
        from = to;
      }
    }
    if (to == null) {
      delete(Objects.requireNonNull(from, "A patch has a name on one side."), patch);
    } else {
      write(from, to, patch);
    }
  }

  private static String withoutTop(String name) {
    return name.substring(name.indexOf('/') + 1);
  }

  private void delete(String name, FilePatch patch) {
    String path = entry(name);
    Require.that(isThere(path), missing(name));
    FileInfo.Type type = stat(path).map(FileInfo::type).orElse(FileInfo.Type.FILE);
    Require.that(type != FileInfo.Type.FOLDER, Text.quote(name) + " is a folder. Use a command.");
    if (type != FileInfo.Type.LINK && !patch.hunks.isEmpty()) {
      Require.that(
          apply(name, load(name, path).text(), patch, new ArrayList<>()).raw().isBlank(),
          Text.quote(name)
              + " has lines that the patch does not remove. To delete it anyway, give no hunk.");
    }
    planned.put(path, Optional.empty());
    summary.add("Deleted " + Text.quote(name) + ".");
  }

  private void write(@Nullable String from, String to, FilePatch patch) {
    boolean inPlace = to.equals(from);
    String target = inPlace ? tree.realPath(absolute.apply(to)) : entry(to);
    Require.that(
        inPlace || !isThere(target),
        Text.quote(to) + " exists already. Patch its lines, or delete it earlier in the patch.");
    Require.that(
        !inPlace || !patch.hunks.isEmpty() || patch.executable != null,
        "The patch has no hunk for " + Text.quote(to) + ". Start each with a line \"@@\".");
    Draft old =
        from == null
            ? new Draft(new TextFile(false, ""), 0644, null)
            : load(from, inPlace ? target : entry(from), patch.hunks.isEmpty());
    List<Integer> places = new ArrayList<>();
    TextFile text = patch.hunks.isEmpty() ? old.text : apply(to, old.text, patch, places);
    int mode = old.mode;
    if (patch.executable != null) {
      mode = patch.executable ? mode | (mode & 0444) >> 2 : mode & ~0111;
    }
    weight += text.raw().length();
    Require.that(weight <= HEAVIEST, "The patch's files are over 64 MiB. Send it in parts.");
    if (from != null && !inPlace && !patch.copies) {
      planned.put(entry(from), Optional.empty());
    }
    planned.put(target, Optional.of(new Draft(text, mode, old.original)));
    if (from == null) {
      summary.add("Created " + Text.quote(to) + ".");
    } else if (inPlace) {
      summary.add("Patched " + Text.quote(to) + (places.isEmpty() ? "." : " at " + lines(places)));
    } else {
      summary.add(
          (patch.copies ? "Copied " : "Renamed ")
              + Text.quote(from)
              + " to "
              + Text.quote(to)
              + (places.isEmpty() ? "." : ", and patched it at " + lines(places)));
    }
  }

  private static String lines(List<Integer> places) {
    return places.stream()
        .map(String::valueOf)
        .collect(Collectors.joining(", ", places.size() == 1 ? "line " : "lines ", "."));
  }

  private TextFile apply(String name, TextFile file, FilePatch patch, List<Integer> places) {
    long deadline = System.nanoTime() + nanosLeft;
    Runnable pace =
        () ->
            Require.that(
                System.nanoTime() - deadline < 0, "The patch takes too long. Send it in parts.");
    PatchedText text = new PatchedText(file, pace);
    for (Hunk hunk : patch.hunks) {
      try {
        places.add(text.apply(hunk));
      } catch (SandboxException e) {
        throw Require.invalid(
            "Hunk %d of %s does not apply. %s"
                .formatted(places.size() + 1, Text.quote(name), e.getMessage()));
      }
    }
    nanosLeft = deadline - System.nanoTime();
    return text.file();
  }

  private Draft load(String name, String path) {
    return load(name, path, false);
  }

  private Draft load(String name, String path, boolean mayBeBinary) {
    if (planned.containsKey(path)) {
      return planned.get(path).orElseThrow(() -> Require.invalid(missing(name)));
    }
    FileInfo info = stat(path).orElseThrow(() -> Require.invalid(missing(name)));
    Require.that(
        info.type() == FileInfo.Type.FILE,
        Text.quote(name) + " is not a regular file. Use a command for it.");
    byte[] content = TextFile.read(tree, path);
    TextFile text =
        mayBeBinary ? new TextFile(false, RawText.decode(content)) : TextFile.of(name, content);
    return new Draft(text, info.mode(), path);
  }

  private String missing(String name) {
    return "There is no file " + Text.quote(absolute.apply(name)) + ".";
  }

  /** Returns the real path of a name itself, which may be a link. */
  private String entry(String name) {
    String path = absolute.apply(name);
    int slash = path.lastIndexOf('/');
    return GuestPath.absolute(tree.realPath(path.substring(0, slash + 1)) + path.substring(slash));
  }

  private boolean exists(String name) {
    return isThere(entry(name));
  }

  private boolean isThere(String path) {
    return planned.containsKey(path) ? planned.get(path).isPresent() : stat(path).isPresent();
  }

  private Optional<FileInfo> stat(String path) {
    return present.computeIfAbsent(
        path,
        key -> {
          try {
            return Optional.of(tree.stat(path));
          } catch (SandboxException e) {
            if (e.code() != SandboxException.Code.NOT_FOUND) {
              throw e;
            }
            return Optional.empty();
          }
        });
  }

  /** Makes every change or none, and returns the paths that were written. */
  public List<String> commit() {
    new Commit(tree, path -> stat(path).isPresent()).run(planned);
    return planned.entrySet().stream()
        .filter(plan -> plan.getValue().isPresent())
        .map(Map.Entry::getKey)
        .toList();
  }

  public String summary() {
    return String.join("\n", summary);
  }
}
