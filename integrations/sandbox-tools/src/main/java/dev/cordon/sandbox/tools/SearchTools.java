package dev.cordon.sandbox.tools;

import dev.cordon.sandbox.FileInfo;
import dev.cordon.sandbox.internal.FileTree;
import dev.cordon.sandbox.internal.Require;
import dev.cordon.sandbox.internal.Text;
import dev.cordon.sandbox.tools.internal.Glob;
import dev.cordon.sandbox.tools.internal.Walk;
import java.time.Duration;
import java.util.List;
import java.util.StringJoiner;
import java.util.function.IntFunction;
import java.util.function.Predicate;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** The tools that look through many files. */
final class SearchTools {
  private static final int MOST_MATCHES = 500;
  private static final int MOST_NAMES = 2000;
  private static final int MOST_CONTEXT = 10;
  private static final Duration LONGEST = Duration.ofSeconds(10);
  private static final String SKIPS = " It skips .git and what .gitignore names.";
  private static final String GLOB =
      "Such as *.py, which matches a name at any depth, or src/**/*.{ts,tsx}.";
  private static final Pattern LEADING_FOLDERS = Pattern.compile("[^*?\\[{\\\\]*/");
  private static final Parameter IGNORED =
      Parameter.flag("include_ignored", "Also looks at what .gitignore names.");
  private static final Parameter OFFSET =
      Parameter.number("offset", "How many results to skip, to go on after a cut.");

  private SearchTools() {}

  static List<Tool> all() {
    return List.of(
        Tool.of(
            "search_files",
            "Finds the lines of text files that match a regular expression, as PATH:LINE:TEXT."
                + SKIPS,
            SearchTools::search,
            Parameter.text("pattern", "In Python's syntax. It is tried on one line at a time."),
            Parameter.text("path", "A folder or a file. The default is the working directory.")
                .optional(),
            Parameter.text("glob", "Which files to search. " + GLOB).optional(),
            Parameter.flag("literal", "Takes the pattern as plain text."),
            Parameter.flag("ignore_case", "Takes upper and lower case for the same."),
            Parameter.number("context", "How many lines to show around each match, up to 10."),
            IGNORED,
            OFFSET),
        Tool.of(
            "find_files",
            "Finds files by their names, and lists their paths in order." + SKIPS,
            SearchTools::find,
            Parameter.text("glob", GLOB),
            Parameter.text("path", "The folder. The default is the working directory.").optional(),
            IGNORED,
            OFFSET));
  }

  /** Which files a call is about. The walk starts at the folders that its glob starts with. */
  private record Scope(String path, String folders, Predicate<String> glob, boolean all) {
    static Scope of(Arguments arguments, String glob) {
      Require.that(
          !glob.startsWith("!"), "A glob cannot leave files out with !. Name those that you want.");
      Matcher leading = LEADING_FOLDERS.matcher(glob);
      String folders = leading.lookingAt() ? Require.path(leading.group()) : "";
      String rest = glob.substring(folders.length());
      return new Scope(
          Require.path(arguments.optional("path").orElse(".")),
          folders,
          Glob.of((folders.isEmpty() ? "" : "/") + rest + (glob.endsWith("/") ? "**" : "")),
          arguments.flag("include_ignored").orElse(false));
    }

    String top(Workbench bench) {
      return bench.path(folders.startsWith("/") ? folders : path + "/" + folders);
    }

    Walk walk(Workbench bench) {
      return new Walk(bench.tree(), top(bench), !all, ignored -> false).only(glob);
    }

    String nothing(int offset) {
      if (offset > 0) {
        return "There are no more than " + offset + " matches.";
      }
      return all ? "Nothing matches." : "Nothing matches. Ignored files were not looked at.";
    }
  }

  private static Tool.Action find(Arguments arguments) {
    Scope scope =
        Scope.of(
            arguments,
            arguments.optional("glob").orElseThrow(() -> Arguments.missing("glob")).strip());
    int offset = arguments.amount("offset").orElse(0);
    return bench -> {
      Walk walk = scope.walk(bench);
      int total = walk.files().size();
      List<String> names =
          walk.files().stream()
              .skip(offset)
              .limit(MOST_NAMES)
              .map(file -> bench.shown(file.path()))
              .toList();
      IntFunction<String> more =
          shown ->
              "These are files %d to %d of %d. Go on with offset=%d, or narrow the glob."
                  .formatted(offset + 1, offset + shown, total, offset + Math.max(1, shown));
      Report report =
          names.isEmpty()
              ? Report.plain(scope.nothing(offset))
              : Report.page(
                  String.join("\n", names),
                  more,
                  offset + names.size() < total ? more.apply(names.size()) : "");
      return withGap(report, walk);
    };
  }

  private static Tool.Action search(Arguments arguments) {
    String pattern = arguments.required("pattern");
    Require.that(
        !pattern.isEmpty() && pattern.length() <= 10_000, "A pattern has 1 to 10,000 characters.");
    Require.that(
        pattern.indexOf('\n') < 0,
        "A pattern is tried on one line at a time. Search for one line.");
    Scope scope = Scope.of(arguments, arguments.optional("glob").orElse("*").strip());
    boolean literal = arguments.flag("literal").orElse(false);
    boolean ignoreCase = arguments.flag("ignore_case").orElse(false);
    int context = Math.min(arguments.amount("context").orElse(0), MOST_CONTEXT);
    int offset = arguments.amount("offset").orElse(0);
    return bench -> {
      Duration limit = bench.session.limits().commandTimeout();
      Duration time = limit.compareTo(LONGEST) < 0 ? limit : LONGEST;
      String top = scope.top(bench);
      Walk walk = scope.walk(bench);
      List<String> paths =
          walk.files().stream()
              .filter(file -> file.type() == FileInfo.Type.FILE || file.path().equals(top))
              .map(FileInfo::path)
              .toList();
      int most = MOST_MATCHES / (1 + context);
      FileTree.Found found =
          bench
              .tree()
              .search(
                  top,
                  paths,
                  new FileTree.Query(pattern, literal, ignoreCase, context, offset, most, time));
      if (!found.late()) {
        return withGap(
            found.lines().isEmpty()
                ? Report.plain(scope.nothing(offset))
                : matches(bench, found.lines(), offset, most),
            walk);
      }
      String late =
          "The search was stopped after %s. Simplify the pattern, or narrow it with path or glob."
              .formatted(Text.duration(time));
      return found.lines().isEmpty()
          ? Report.refusal(late)
          : matches(bench, found.lines(), offset, most).add(TokenBudget.NOTICE, late);
    };
  }

  private static Report matches(Workbench bench, List<FileTree.Line> lines, int offset, int most) {
    StringJoiner text = new StringJoiner("\n");
    for (FileTree.Line line : lines) {
      String gap = line.matches() ? ":" : "-";
      String shown = line.text().replaceAll("[\\p{Cc}\\p{Cs}&&[^\t]]", "\ufffd");
      text.add(bench.shown(line.path()) + gap + line.number() + gap + shown);
    }
    IntFunction<String> more =
        shown -> {
          long seen = lines.stream().limit(shown).filter(FileTree.Line::matches).count();
          return "There may be more matches. Go on with offset=%d, or narrow the search."
              .formatted(offset + Math.max(1, seen));
        };
    boolean isFull = lines.stream().filter(FileTree.Line::matches).count() >= most;
    return Report.page(text.toString(), more, isFull ? more.apply(lines.size()) : "");
  }

  private static Report withGap(Report report, Walk walk) {
    return report.add(
        TokenBudget.NOTICE,
        walk.gap().map(why -> "Some files were not looked at. " + why).orElse(""));
  }
}
