package dev.cordon.sandbox.tools.internal;

import dev.cordon.sandbox.internal.Require;
import java.util.Comparator;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/**
 * Applies hunks to a text, one after another. A hunk is found by its lines. Its numbers only choose
 * among places that match, since models miscount.
 */
final class PatchedText {
  private final Runnable pace;
  private final List<String> lines;
  // For each line, a number for its view without the white space at its end.
  private final List<Integer> keys;
  private final Map<String, Integer> ids = new HashMap<>();
  private boolean hasBom;
  private boolean lacksNewline;
  private int shift;
  private int cursor;

  /** Takes something to run before each pass over the lines, which may throw. */
  PatchedText(TextFile file, Runnable pace) {
    this.pace = pace;
    hasBom = file.hasBom();
    lines = TextFile.lines(file.raw());
    lacksNewline = Hunk.lacksNewline(lines);
    if (lacksNewline) {
      int last = lines.size() - 1;
      // A return of its own must not be taken for a part of the ending that it is lent.
      String ending = lines.get(last).endsWith("\r") ? "\r\n" : endingBefore(last);
      lines.set(last, lines.get(last) + ending);
    }
    keys = keys(lines);
  }

  TextFile file() {
    String text = String.join("", lines);
    int cut = lacksNewline ? TextFile.ending(text).length() : 0;
    return new TextFile(hasBom, text.substring(0, text.length() - cut));
  }

  /** Returns the line at which it applied. */
  int apply(Hunk hunk) {
    List<String> before = Hunk.views(hunk.before());
    List<String> after = Hunk.views(hunk.after());
    int at = locate(hunk, before);
    int end = at + before.size();
    boolean endsFile = end == lines.size();
    List<String> old = lines.subList(at, end);
    String usual = endingBefore(at);
    // A hunk that has the very bytes of CRLF lines, or changes nothing else, means its endings.
    List<String> given = terminated(hunk.before(), usual);
    List<String> wanted = terminated(hunk.after(), usual);
    boolean exact =
        lines.isEmpty()
            || (given.equals(old)
                && Stream.concat(hunk.before().stream(), hunk.after().stream())
                    .anyMatch(line -> line.endsWith("\r\n")));
    List<String> replacement =
        exact ? wanted : TextFile.rewrite(old, LineDiff.changes(before, after), after, usual);
    if (at == 0 && startsWithBom(hunk.before()) != startsWithBom(hunk.after())) {
      hasBom = startsWithBom(hunk.after());
    }
    old.clear();
    old.addAll(replacement);
    keys.subList(at, end).clear();
    keys.addAll(at, keys(replacement));
    if (endsFile && (Hunk.lacksNewline(hunk.before()) || Hunk.lacksNewline(hunk.after()))) {
      lacksNewline = Hunk.lacksNewline(hunk.after());
    }
    cursor = at + replacement.size();
    shift = hunk.place() < 0 ? shift : cursor - hunk.place() - before.size();
    return at + 1;
  }

  private static boolean startsWithBom(List<String> lines) {
    return !lines.isEmpty() && lines.get(0).startsWith("\ufeff");
  }

  private static List<String> terminated(List<String> lines, String ending) {
    return lines.stream()
        .map(line -> TextFile.withoutBom(line.endsWith("\n") ? line : line + ending))
        .toList();
  }

  private String endingBefore(int at) {
    boolean isCrlf = !lines.isEmpty() && lines.get(Math.max(0, at - 1)).endsWith("\r\n");
    return isCrlf ? "\r\n" : "\n";
  }

  private List<Integer> keys(List<String> some) {
    return LineDiff.ids(Hunk.views(some).stream().map(String::stripTrailing).toList(), ids);
  }

  private int locate(Hunk hunk, List<String> before) {
    pace.run();
    int anchor = anchor(hunk);
    int expected = hunk.place() + shift;
    if (before.isEmpty()) {
      int unnumbered = anchor < 0 ? lines.size() : anchor + 1;
      return hunk.place() < 0 ? unnumbered : Math.max(0, Math.min(expected, lines.size()));
    }
    int[] starts = find(before);
    if (starts.length == 0) {
      boolean isThere = hunk.after().size() > 1 && find(hunk.after()).length > 0;
      throw Require.invalid(
          "Its lines are not in the file. "
              + (isThere ? "The new lines are, so it may have been applied already. " : "")
              + NearMiss.describe(Hunk.views(lines), before));
    }
    int last = starts[starts.length - 1];
    boolean meansEnd = hunk.atEnd() || Hunk.lacksNewline(hunk.before());
    if (starts.length == 1 || (meansEnd && last + before.size() == lines.size())) {
      return last;
    }
    if (hunk.place() >= 0) {
      List<Integer> nearest =
          IntStream.of(starts)
              .boxed()
              .sorted(Comparator.comparingInt(start -> Math.abs(start - expected)))
              .limit(2)
              .toList();
      if (2L * Math.abs(nearest.get(0) - expected) < Math.abs(nearest.get(1) - expected)) {
        return nearest.get(0);
      }
    } else {
      int[] later =
          IntStream.of(starts).filter(at -> at >= (anchor < 0 ? cursor : anchor)).toArray();
      if (later.length == 1 || (later.length > 1 && anchor >= 0)) {
        return later[0];
      }
    }
    throw Require.invalid(
        "Its lines match %d times, at lines %s. Add more context, or give the right line number."
            .formatted(
                starts.length, IntStream.of(starts).limit(10).map(at -> at + 1).boxed().toList()));
  }

  private int[] find(List<String> part) {
    int[] wanted = keys(part).stream().mapToInt(id -> id).toArray();
    return Occurrences.of(wanted, keys::get, keys.size(), Integer.MAX_VALUE);
  }

  /** Returns the line of the last anchor that is found, or -1. */
  private int anchor(Hunk hunk) {
    int found = -1;
    for (String anchor : hunk.anchors()) {
      pace.run();
      found =
          IntStream.range(found < 0 ? cursor : found + 1, lines.size())
              .filter(at -> lines.get(at).stripLeading().startsWith(anchor))
              .findFirst()
              .orElse(found);
    }
    return found;
  }
}
