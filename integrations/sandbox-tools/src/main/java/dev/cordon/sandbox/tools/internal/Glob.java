package dev.cordon.sandbox.tools.internal;

import dev.cordon.sandbox.internal.Require;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Deque;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Set;
import java.util.function.IntFunction;
import java.util.function.Predicate;
import java.util.regex.MatchResult;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * A pattern of paths as Git has them, with {@code *}, {@code ?}, {@code [a-z]} and {@code **}. One
 * with no slash matches a name at any depth. The JDK's and JGit's become regular expressions, which
 * can take exponential time. This takes at most the pattern's length times the path's.
 */
public final class Glob {
  static final int LONGEST = 1000;

  private static final int MOST_ALTERNATIVES = 64;
  private static final Pattern BRACES = Pattern.compile("(?<!\\\\)\\{([^{}]*)}");
  private static final Pattern TOKEN =
      Pattern.compile("(?s)\\\\(.)|\\[([!^]?+)(.[^]]*+)]|(\\*++)|(\\?)|(.)");

  /** Matches one item, or any run of them if it has no test. */
  private record Step<T>(@Nullable Predicate<T> test) {}

  private final List<Step<int[]>> steps = new ArrayList<>();
  private final boolean anchored;

  Glob(String pattern) {
    anchored = pattern.contains("/");
    List<String> parts = Stream.of(pattern.split("/", -1)).filter(part -> !part.isEmpty()).toList();
    for (int i = 0; i < parts.size(); i++) {
      boolean isDeep = anchored && parts.get(i).equals("**");
      if (isDeep) {
        steps.add(new Step<>(null));
      }
      // At the end, it stands for what a folder holds and not for the folder.
      if (!isDeep || i == parts.size() - 1) {
        List<Step<Integer>> name = name(parts.get(i));
        steps.add(new Step<>(points -> matches(name, at -> points[at], points.length)));
      }
    }
  }

  /** Also takes alternatives in braces, and tests a relative path. */
  public static Predicate<String> of(String pattern) {
    Require.that(pattern.length() <= LONGEST, "A glob can have at most 1,000 characters.");
    Set<String> plain = new LinkedHashSet<>();
    Deque<String> left = new ArrayDeque<>(List.of(pattern));
    for (int made = 1; !left.isEmpty(); ) {
      String next = left.pop();
      Matcher braces = BRACES.matcher(next);
      if (!braces.find()) {
        plain.add(next);
        continue;
      }
      String[] choices = braces.group(1).split(",", -1);
      made += choices.length - 1;
      Require.that(made <= MOST_ALTERNATIVES, "A glob can have at most 64 alternatives.");
      for (String choice : choices) {
        left.add(next.substring(0, braces.start()) + choice + next.substring(braces.end()));
      }
    }
    List<Glob> globs = plain.stream().map(Glob::new).toList();
    return path -> {
      List<int[]> names = names(path);
      return globs.stream().anyMatch(glob -> glob.matches(names));
    };
  }

  static List<int[]> names(String path) {
    return Stream.of(path.split("/", -1)).map(name -> name.codePoints().toArray()).toList();
  }

  boolean matches(List<int[]> names) {
    int from = anchored ? 0 : names.size() - 1;
    return matches(steps, at -> names.get(from + at), names.size() - from);
  }

  private static List<Step<Integer>> name(String pattern) {
    return TOKEN.matcher(pattern).results().map(Glob::step).toList();
  }

  private static Step<Integer> step(MatchResult token) {
    if (token.group(4) != null) {
      return new Step<>(null);
    } else if (token.group(5) != null) {
      return new Step<>(point -> true);
    } else if (token.group(3) != null) {
      int[] set = token.group(3).codePoints().toArray();
      boolean wanted = token.group(2).isEmpty();
      return new Step<>(point -> holds(set, point) == wanted);
    }
    int literal = token.group(token.group(1) != null ? 1 : 6).codePointAt(0);
    return new Step<>(point -> point == literal);
  }

  private static boolean holds(int[] set, int point) {
    for (int at = 0; at < set.length; ) {
      int last = at + 2 < set.length && set[at + 1] == '-' ? at + 2 : at;
      if (set[at] <= point && point <= set[last]) {
        return true;
      }
      at = last + 1;
    }
    return false;
  }

  /** On a mismatch, only the latest wildcard takes one more item, which is enough. */
  private static <T> boolean matches(List<Step<T>> steps, IntFunction<T> items, int count) {
    int step = 0;
    int item = 0;
    int afterWildcard = -1;
    int resume = 0;
    while (item < count) {
      Predicate<T> test = step < steps.size() ? steps.get(step).test : any -> false;
      if (test == null) {
        afterWildcard = ++step;
        resume = item;
      } else if (test.test(items.apply(item))) {
        step++;
        item++;
      } else if (afterWildcard >= 0) {
        step = afterWildcard;
        item = ++resume;
      } else {
        return false;
      }
    }
    return steps.subList(step, steps.size()).stream().allMatch(rest -> rest.test == null);
  }
}
