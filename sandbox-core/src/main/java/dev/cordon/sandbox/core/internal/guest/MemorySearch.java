package dev.cordon.sandbox.core.internal.guest;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.cordon.sandbox.internal.FileTree.Found;
import dev.cordon.sandbox.internal.FileTree.Line;
import dev.cordon.sandbox.internal.FileTree.Query;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CancellationException;
import java.util.function.LongPredicate;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.regex.PatternSyntaxException;
import java.util.stream.IntStream;

/** A search as a sandbox makes it, with Java's regular expressions in place of Python's. */
public final class MemorySearch {
  private static final int WIDEST = 300;

  private final Query query;
  private final LongPredicate isTooLong;
  private final Pattern pattern;
  private final List<Line> found = new ArrayList<>();
  private long steps;
  private long matches;
  private boolean late;

  /**
   * Takes a test of whether to give up after so many steps.
   *
   * @throws IllegalArgumentException with what to tell the caller, if the pattern is not valid
   */
  public MemorySearch(Query query, LongPredicate isTooLong) {
    this.isTooLong = isTooLong;
    this.query = query;
    int flags =
        Pattern.UNIX_LINES
            | Pattern.UNICODE_CHARACTER_CLASS
            | (query.literal() ? Pattern.LITERAL : 0)
            | (query.ignoreCase() ? Pattern.CASE_INSENSITIVE : 0);
    try {
      pattern = Pattern.compile(query.pattern(), flags);
    } catch (PatternSyntaxException e) {
      throw new IllegalArgumentException("The pattern is not valid: " + e.getDescription(), e);
    }
  }

  public void through(String path, byte[] content) {
    if (late || IntStream.range(0, Math.min(content.length, 8000)).anyMatch(i -> content[i] == 0)) {
      return;
    }
    String text = new String(content, UTF_8).replaceFirst("^\ufeff", "").replace("\r\n", "\n");
    String[] lines = text.split("\n", -1);
    int count = lines.length - (lines[lines.length - 1].isEmpty() ? 1 : 0);
    Map<Integer, Integer> starts = new HashMap<>();
    try {
      for (int at = 0; at < count && matches - query.skip() < query.most(); at++) {
        Matcher match = pattern.matcher(new Counted(lines[at]));
        if (match.find() && ++matches > query.skip()) {
          starts.put(at, match.start());
        }
      }
    } catch (CancellationException | StackOverflowError e) {
      late = true;
    }
    starts.keySet().stream()
        .flatMapToInt(at -> IntStream.rangeClosed(at - query.context(), at + query.context()))
        .filter(at -> at >= 0 && at < count)
        .distinct()
        .sorted()
        .forEach(
            at -> {
              String shown = around(lines[at], starts.getOrDefault(at, 0));
              found.add(new Line(path, at + 1, shown, starts.containsKey(at)));
            });
  }

  /** Counts the matches so far, the skipped ones too. */
  public long matches() {
    return matches;
  }

  public Found found() {
    return new Found(found, late);
  }

  private static String around(String line, int at) {
    int start = Math.max(0, Math.min(at - WIDEST / 3, line.length() - WIDEST));
    int end = Math.min(start + WIDEST, line.length());
    return (start > 0 ? "[...]" : "")
        + line.substring(start, end)
        + (end < line.length() ? "[...]" : "");
  }

  private final class Counted implements CharSequence {
    private final String text;

    Counted(String text) {
      this.text = text;
    }

    @Override
    public char charAt(int index) {
      if (isTooLong.test(++steps)) {
        throw new CancellationException();
      }
      return text.charAt(index);
    }

    @Override
    public int length() {
      return text.length();
    }

    @Override
    public CharSequence subSequence(int start, int end) {
      return text.subSequence(start, end);
    }

    @Override
    public String toString() {
      return text;
    }
  }
}
