package dev.cordon.sandbox.tools.internal;

import com.github.difflib.algorithm.Change;
import dev.cordon.sandbox.internal.Require;
import java.util.Arrays;
import java.util.List;
import java.util.function.BiFunction;
import java.util.function.IntUnaryOperator;

/** A file with one text put in place of another, and the line where that first happened. */
public record Replacement(TextFile file, int count, int line) {
  private static final int MOST_MATCHES = 100_000;
  private static final int MOST_SHOWN = 10;

  /** Throws with what the model needs to mend its call, if the text is missing or ambiguous. */
  public static Replacement of(TextFile file, String oldText, String newText, boolean all) {
    String view = file.view();
    String before = TextFile.view(TextFile.withoutBom(oldText));
    String after = TextFile.view(TextFile.withoutBom(newText));
    Require.that(!before.isEmpty(), "old_text is empty. To write a whole file, use write_file.");
    int[] starts = find(before, view);
    if (before.equals(after) || (starts.length == 0 && oldText.contains("\r"))) {
      // The model means the carriage returns themselves.
      int[] exact = choose(file.raw(), oldText, find(oldText, file.raw()), all, file);
      return splice(file, exact, at -> at, oldText.length(), (from, to) -> newText);
    }
    if (starts.length == 0 && !view.isEmpty() && (view + "\n").endsWith(before)) {
      // It took the last line to have a newline.
      starts = new int[] {view.length() + 1 - before.length()};
      before = before.substring(0, before.length() - 1);
      after = after.endsWith("\n") ? after.substring(0, after.length() - 1) : after;
    }
    List<String> wanted = TextFile.lines(after);
    List<Change> changes = LineDiff.changes(TextFile.lines(before), wanted);
    Places places = new Places(file.raw());
    return splice(
        file,
        choose(view, before, starts, all, file),
        places::rawIndex,
        before.length(),
        (from, to) -> {
          List<String> raw = TextFile.lines(file.raw().substring(from, to));
          return String.join("", TextFile.rewrite(raw, changes, wanted, places.endingAt(from)));
        });
  }

  private static int[] find(String part, String whole) {
    return Occurrences.of(part.chars().toArray(), whole::charAt, whole.length(), MOST_MATCHES);
  }

  private static int[] choose(String text, String part, int[] starts, boolean all, TextFile file) {
    if (starts.length == 0) {
      throw Require.invalid(
          "old_text is not in the file, so nothing was changed. "
              + NearMiss.describe(
                  TextFile.lines(file.view()), TextFile.lines(TextFile.view(part))));
    }
    Require.that(
        starts.length < MOST_MATCHES,
        "old_text matches 100,000 times or more, so nothing was changed. Use code or a command.");
    if (starts.length > 1 && !all) {
      StringBuilder message =
          new StringBuilder(
              "old_text matches %d times, so nothing was changed. Add the lines around the one that you mean, or set replace_all. The matches start at these lines:\n"
                  .formatted(starts.length));
      for (int start : Arrays.copyOf(starts, Math.min(starts.length, MOST_SHOWN))) {
        int end = text.indexOf('\n', start);
        String line =
            text.substring(text.lastIndexOf('\n', start - 1) + 1, end < 0 ? text.length() : end);
        message
            .append(lineOf(text, start))
            .append('\t')
            .append(NearMiss.narrow(TextFile.view(line + "\n")));
      }
      throw Require.invalid(message + (starts.length > MOST_SHOWN ? "and more" : ""));
    }
    return starts;
  }

  private static int lineOf(String text, int index) {
    return (int) text.chars().limit(index).filter(c -> c == '\n').count() + 1;
  }

  private static Replacement splice(
      TextFile file,
      int[] starts,
      IntUnaryOperator rawIndex,
      int length,
      BiFunction<Integer, Integer, String> replacement) {
    StringBuilder result = new StringBuilder(file.raw().length() + 4096);
    int kept = 0;
    int free = 0;
    int count = 0;
    int line = 0;
    for (int start : starts) {
      if (start >= free) {
        free = start + length;
        int from = rawIndex.applyAsInt(start);
        int to = rawIndex.applyAsInt(free);
        line = count++ == 0 ? lineOf(file.raw(), from) : line;
        result.append(file.raw(), kept, from).append(replacement.apply(from, to));
        kept = to;
        Require.that(
            result.length() <= TextFile.LARGEST,
            "The file would be over 16 MiB, so nothing was changed. Use code or a command.");
      }
    }
    result.append(file.raw(), kept, file.raw().length());
    return new Replacement(new TextFile(file.hasBom(), result.toString()), count, line);
  }

  /** Answers questions about ever later places in one pass over the raw text. */
  private static final class Places {
    private final String raw;
    private int viewAt;
    private int rawAt;
    private int newline = -1;
    private String ending = "\n";

    Places(String raw) {
      this.raw = raw;
    }

    int rawIndex(int viewIndex) {
      for (; viewAt < viewIndex; viewAt++) {
        rawAt += raw.startsWith("\r\n", rawAt) ? 2 : 1;
      }
      return rawAt;
    }

    String endingAt(int index) {
      if (newline < index) {
        int next = raw.indexOf('\n', index);
        newline = next < 0 ? raw.length() : next;
        ending = raw.startsWith("\r\n", raw.lastIndexOf('\n', newline) - 1) ? "\r\n" : "\n";
      }
      return ending;
    }
  }
}
