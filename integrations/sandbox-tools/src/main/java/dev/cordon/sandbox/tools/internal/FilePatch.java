package dev.cordon.sandbox.tools.internal;

import java.util.ArrayList;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** What a patch does to one file. A name is null where the file does not exist. */
public final class FilePatch {
  @Nullable String from;
  @Nullable String to;
  // Two names that differ may otherwise be one file's, as in "--- a.orig" and "+++ a".
  boolean moves;
  boolean copies;
  boolean hasGitPrefixes;
  @Nullable Boolean executable;
  final List<Hunk> hunks = new ArrayList<>();

  FilePatch(@Nullable String from, @Nullable String to) {
    name(from, to);
  }

  void name(@Nullable String old, @Nullable String now) {
    hasGitPrefixes = (old == null || old.startsWith("a/")) && (now == null || now.startsWith("b/"));
    from = old != null && hasGitPrefixes ? old.substring(2) : old;
    to = now != null && hasGitPrefixes ? now.substring(2) : now;
  }
}
