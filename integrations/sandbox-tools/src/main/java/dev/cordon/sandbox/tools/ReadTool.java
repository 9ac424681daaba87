package dev.cordon.sandbox.tools;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.cordon.sandbox.internal.Require;
import dev.cordon.sandbox.internal.Text;
import dev.cordon.sandbox.tools.internal.TextFile;
import java.util.Optional;
import java.util.function.IntFunction;

/** {@code read_file}. */
final class ReadTool {
  private static final int MOST_NUMBERED = 50_000;

  private ReadTool() {}

  static Tool of(boolean coding) {
    Tool tool =
        Tool.of(
            "read_file",
            "Reads a text file, or a PNG, JPEG, GIF or WebP image, in the sandbox."
                + (coding
                    ? " Each line starts with its number and a tab, which the file lacks."
                    : ""),
            arguments -> prepare(arguments, coding),
            BasicTools.path(coding),
            Parameter.number("start_line", "The first line to read, counted from 1."),
            Parameter.number("line_count", "How many lines to read. The default is all."));
    return coding ? tool.with(Parameter.flag("line_numbers", "The default is true.")) : tool;
  }

  private static Tool.Action prepare(Arguments arguments, boolean coding) {
    String path = Require.path(arguments.required("path"));
    int start = arguments.count("start_line").orElse(1);
    int count = arguments.count("line_count").orElse(Integer.MAX_VALUE);
    boolean numbered = arguments.flag("line_numbers").orElse(coding);
    return bench -> {
      byte[] content = TextFile.read(bench.session.files(), bench.path(path));
      Optional<ToolImage> image = ToolImage.recognise(content);
      if (image.isPresent()) {
        return Report.plain(
                "%s is a %s image of %d bytes."
                    .formatted(Text.quote(path), image.get().format(), content.length))
            .with(image.get());
      }
      TextFile file = TextFile.of(path, content);
      return page(numbered ? file.view() : new String(content, UTF_8), start, count, numbered);
    };
  }

  private static Report page(String text, int start, int count, boolean numbered) {
    int from = afterLines(text, 0, start - 1);
    long total = text.chars().filter(c -> c == '\n').count() + (text.endsWith("\n") ? 0 : 1);
    if (from == text.length()) {
      return Report.plain(
          text.isEmpty()
              ? "The file is empty."
              : "The file has fewer than " + start + " lines: it has " + total + ".");
    }
    int most = numbered ? Math.min(count, MOST_NUMBERED) : count;
    int to = afterLines(text, from, most);
    String part = text.substring(from, to);
    IntFunction<String> more =
        shown ->
            shown == 0
                ? "Line %d of %d is too long to show. See the rest of it with code or a command%s."
                    .formatted(
                        start,
                        total,
                        start < total ? ", or go on with start_line=" + (start + 1) : "")
                : "These are lines %d to %d of %d. Go on with start_line=%d."
                    .formatted(start, start + shown - 1, total, start + shown);
    return Report.page(
        numbered ? TextFile.numbered(TextFile.lines(part), start) : part,
        more,
        most < count && to < text.length() ? more.apply(most) : "");
  }

  private static int afterLines(String text, int from, int lines) {
    int at = from;
    for (int line = 0; line < lines && at < text.length(); line++) {
      int end = text.indexOf('\n', at);
      at = end < 0 ? text.length() : end + 1;
    }
    return at;
  }
}
