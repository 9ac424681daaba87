package dev.cordon.sandbox.tools;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.cordon.sandbox.internal.RawText;
import dev.cordon.sandbox.internal.Require;
import dev.cordon.sandbox.internal.Text;
import dev.cordon.sandbox.tools.internal.TextFile;
import java.util.Arrays;
import java.util.Optional;
import java.util.function.IntFunction;
import java.util.stream.IntStream;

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
      TextFile.requireText(path, content);
      return page(content, start, count, numbered);
    };
  }

  /** Decodes only the lines that are asked for, since text takes several times the heap. */
  private static Report page(byte[] text, int start, int count, boolean numbered) {
    int from = afterLines(text, 0, start - 1);
    long total = IntStream.range(0, text.length - 1).filter(at -> text[at] == '\n').count() + 1;
    if (from == text.length) {
      return Report.plain(
          text.length == 0
              ? "The file is empty."
              : "The file has fewer than " + start + " lines: it has " + total + ".");
    }
    int most = numbered ? Math.min(count, MOST_NUMBERED) : count;
    int to = afterLines(text, from, most);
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
        numbered
            ? withNumbers(Arrays.copyOfRange(text, from, to), start)
            : new String(text, from, to - from, UTF_8),
        more,
        most < count && to < text.length ? more.apply(most) : "");
  }

  private static String withNumbers(byte[] lines, int start) {
    String view = TextFile.view(RawText.decode(lines));
    return view.equals("\ufeff")
        ? "The file is empty."
        : TextFile.numbered(TextFile.lines(start == 1 ? TextFile.withoutBom(view) : view), start);
  }

  private static int afterLines(byte[] text, int from, int lines) {
    int at = from;
    for (int line = 0; line < lines && at < text.length; at++) {
      line += text[at] == '\n' ? 1 : 0;
    }
    return at;
  }
}
