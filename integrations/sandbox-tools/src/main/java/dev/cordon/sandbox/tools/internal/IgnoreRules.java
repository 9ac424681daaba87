package dev.cordon.sandbox.tools.internal;

import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** The rules of one folder's .gitignore, the last first, over those of the folders above it. */
record IgnoreRules(@Nullable IgnoreRules outer, int depth, List<Rule> rules) {
  static final IgnoreRules NONE = new IgnoreRules(null, 0, List.of());

  record Rule(Glob glob, boolean ignores, boolean onlyFolders) {}

  IgnoreRules under(String folder, String file) {
    List<Rule> own = new ArrayList<>();
    for (String line : TextFile.withoutBom(file).lines().toList()) {
      String rule = line.length() > Glob.LONGEST ? "" : line.replaceFirst("(?<!\\\\) +$", "");
      if (!rule.isEmpty() && !rule.startsWith("#")) {
        boolean ignores = !rule.startsWith("!");
        boolean onlyFolders = rule.endsWith("/");
        String glob = rule.substring(ignores ? 0 : 1, rule.length() - (onlyFolders ? 1 : 0));
        own.add(new Rule(new Glob(glob), ignores, onlyFolders));
      }
    }
    Collections.reverse(own);
    return new IgnoreRules(this, folder.equals("/") ? 1 : Glob.names(folder).size(), own);
  }

  /** Takes an absolute path, and something to run now and then, which may throw. */
  boolean ignores(String path, boolean isFolder, Runnable pace) {
    List<int[]> names = outer == null ? List.of() : Glob.names(path);
    int tried = 0;
    for (IgnoreRules at = this; at.outer != null; at = at.outer) {
      List<int[]> below = names.subList(at.depth, names.size());
      for (Rule rule : at.rules) {
        if (++tried % 64 == 0) {
          pace.run();
        }
        if ((isFolder || !rule.onlyFolders) && rule.glob.matches(below)) {
          return rule.ignores;
        }
      }
    }
    return false;
  }
}
