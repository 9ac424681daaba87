package dev.cordon.sandbox.tools.internal;

import static dev.cordon.sandbox.internal.GuestPath.parent;

import dev.cordon.sandbox.FileInfo;
import dev.cordon.sandbox.SandboxException;
import dev.cordon.sandbox.internal.FileTree;
import dev.cordon.sandbox.internal.RawText;
import dev.cordon.sandbox.internal.Require;
import dev.cordon.sandbox.internal.Text;
import java.time.Duration;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.Deque;
import java.util.HashMap;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.CancellationException;
import java.util.function.Predicate;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/**
 * The files and links below a folder, but for what version control keeps and what .gitignore names.
 * It goes a level at a time, at two round trips a level, and follows no link below its top.
 */
public final class Walk {
  private static final Pattern REPOSITORY = Pattern.compile("(?i)\\.(git|hg|svn)");
  private static final Duration LONGEST = Duration.ofSeconds(30);
  // About 200,000 entries.
  private static final long HEAVIEST = 36 << 20;
  private static final int MOST_BYTES_OF_RULES = 512 << 10;

  private record Folder(IgnoreRules rules, boolean ignored) {}

  private final FileTree tree;
  private final String top;
  private final boolean usesRules;
  private final Predicate<String> keptAnyway;
  private final long deadline = System.nanoTime() + LONGEST.toNanos();
  private final List<FileInfo> files = new ArrayList<>();
  private final List<String> gaps = new ArrayList<>();
  private long weight;
  private int bytesOfRules;

  /** Walks at once. An entry that is kept anyway counts even if it is ignored. */
  public Walk(FileTree tree, String top, boolean usesRules, Predicate<String> keptAnyway) {
    this.tree = tree;
    this.top = top;
    this.usesRules = usesRules;
    this.keptAnyway = keptAnyway;
    try {
      Map<String, Folder> level = Map.of(top, new Folder(rulesAbove(), false));
      while (!level.isEmpty()) {
        level = descend(level);
      }
    } catch (CancellationException e) {
      gaps.add(0, String.valueOf(e.getMessage()));
    }
    files.sort(Comparator.comparing(FileInfo::path));
  }

  public List<FileInfo> files() {
    return files;
  }

  /** Says why some files may be missing, if any may. */
  public Optional<String> gap() {
    return gaps.stream().findFirst();
  }

  /** Returns a path from the top, or the name of a top that is a file. */
  public String relative(FileInfo file) {
    return file.path().equals(top) ? file.name() : file.path().substring(child(top, "").length());
  }

  /** Keeps those whose relative paths pass a test that may be slow. */
  public Walk only(Predicate<String> test) {
    long until = System.nanoTime() + LONGEST.toNanos() / 6;
    files.removeIf(file -> System.nanoTime() - until > 0 || !test.test(relative(file)));
    if (System.nanoTime() - until > 0) {
      gaps.add(0, "The glob took too long. Simplify it.");
    }
    return this;
  }

  private static String child(String folder, String name) {
    return (folder.equals("/") ? "" : folder) + "/" + name;
  }

  private IgnoreRules rulesAbove() {
    Deque<String> folders = new ArrayDeque<>();
    for (String at = parent(top); !at.equals("/") && !top.contains("/.."); at = parent(at)) {
      folders.push(at);
    }
    Map<String, String> texts = read(folders.stream().map(at -> child(at, ".gitignore")).toList());
    IgnoreRules rules = IgnoreRules.NONE;
    for (String folder : folders) {
      rules = with(rules, folder, texts.get(child(folder, ".gitignore")));
    }
    return rules;
  }

  private static IgnoreRules with(IgnoreRules rules, String folder, @Nullable String text) {
    return text == null ? rules : rules.under(folder, text);
  }

  private Map<String, Folder> descend(Map<String, Folder> level) {
    List<FileInfo> entries = new ArrayList<>();
    List<SandboxException> topRefused = new ArrayList<>();
    try {
      tree.listEach(
          top,
          List.copyOf(level.keySet()),
          entry -> {
            weight += 128 + entry.path().length();
            if (weight > HEAVIEST) {
              throw new CancellationException("There are too many files. Name a smaller folder.");
            }
            pace();
            entries.add(entry);
          },
          (folder, refusal) -> {
            if (folder.equals(top)) {
              topRefused.add(refusal);
            } else if (refusal.code() != SandboxException.Code.NOT_FOUND && gaps.isEmpty()) {
              gaps.add(refusal.getMessage());
            }
          });
    } catch (CancellationException e) {
      gaps.add(0, String.valueOf(e.getMessage()));
      sift(level, entries);
      return Map.of();
    }
    if (!topRefused.isEmpty()) {
      FileInfo file = tree.stat(top);
      if (file.type() == FileInfo.Type.FOLDER) {
        throw topRefused.get(0);
      }
      files.add(file);
    }
    return sift(level, entries);
  }

  private Map<String, Folder> sift(Map<String, Folder> level, List<FileInfo> entries) {
    Set<String> roots = new HashSet<>();
    List<String> ruleFiles = new ArrayList<>();
    for (FileInfo entry : entries) {
      if (entry.name().equals(".git")) {
        roots.add(parent(entry.path()));
        ruleFiles.add(entry.path() + "/info/exclude");
      } else if (entry.name().equals(".gitignore") && entry.type() == FileInfo.Type.FILE) {
        ruleFiles.add(entry.path());
      }
    }
    Map<String, String> texts = read(ruleFiles);
    Map<String, Folder> ruled = new HashMap<>();
    level.forEach(
        (path, folder) -> {
          IgnoreRules rules = roots.contains(path) ? IgnoreRules.NONE : folder.rules;
          rules = with(rules, path, texts.get(child(path, ".git/info/exclude")));
          ruled.put(
              path,
              new Folder(with(rules, path, texts.get(child(path, ".gitignore"))), folder.ignored));
        });
    Map<String, Folder> next = new LinkedHashMap<>();
    for (FileInfo entry : entries) {
      Folder folder = Objects.requireNonNull(ruled.get(parent(entry.path())));
      boolean isFolder = entry.type() == FileInfo.Type.FOLDER;
      boolean ignored = folder.ignored || folder.rules.ignores(entry.path(), isFolder, this::pace);
      if (REPOSITORY.matcher(entry.name()).matches()
          || (ignored && !keptAnyway.test(entry.path()))) {
        continue;
      }
      Require.that(entry.path().length() < 4000, Text.quote(entry.path()) + " is nested too deep.");
      if (isFolder) {
        next.put(entry.path(), new Folder(folder.rules, ignored));
      } else if (entry.type() != FileInfo.Type.OTHER) {
        files.add(entry);
      }
    }
    return next;
  }

  private Map<String, String> read(List<String> ruleFiles) {
    Map<String, String> texts = new HashMap<>();
    if (usesRules && !ruleFiles.isEmpty()) {
      tree.readEach(
          top,
          ruleFiles,
          (path, content) -> {
            byte[] rules = content.readNBytes(MOST_BYTES_OF_RULES - bytesOfRules + 1);
            bytesOfRules += rules.length;
            if (bytesOfRules > MOST_BYTES_OF_RULES) {
              throw new CancellationException(
                  "The .gitignore files are over 512 KiB. Name a smaller folder, or include the"
                      + " ignored files.");
            }
            texts.put(path, RawText.decode(rules));
          },
          (path, refusal) -> {});
    }
    return texts;
  }

  private void pace() {
    if (System.nanoTime() - deadline > 0) {
      throw new CancellationException("Listing the files took too long. Name a smaller folder.");
    }
  }
}
