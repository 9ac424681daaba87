package dev.cordon.sandbox.tools;

import dev.cordon.sandbox.CodeOutput;
import dev.cordon.sandbox.CodeResult;
import dev.cordon.sandbox.Denial;
import dev.cordon.sandbox.ExecResult;
import dev.cordon.sandbox.FileInfo;
import dev.cordon.sandbox.SandboxFiles;
import dev.cordon.sandbox.internal.Text;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.function.Function;
import java.util.function.IntFunction;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** A result in words for a model, as sections that share the token budget. */
final class Report {
  // In place of the session's own words, which may name other tenants' quotas or the kill switch.
  static final String ENDED =
      "The sandbox ended before this call was done. The next call gets a new, empty one.";

  private static final String FILES = "[files written]\n";
  private static final int MOST_FILES_NAMED = 50;
  private static final Pattern COLOURS = Pattern.compile("\\e\\[[0-9;?]{0,32}[A-Za-z]");

  private final List<TokenBudget.Section> sections = new ArrayList<>();
  private final List<ToolImage> images = new ArrayList<>();
  private List<FileInfo> files = List.of();
  private boolean error;
  private @Nullable CodeResult code;
  private @Nullable ExecResult command;

  private Report(boolean error) {
    this.error = error;
  }

  static Report plain(String text) {
    Report report = new Report(false);
    report.sections.add(new TokenBudget.Section("", text));
    return report;
  }

  static Report refusal(String why) {
    return new Report(true).add("Error: ", why);
  }

  /** Like {@link #plain}, for text that may have colours or NUL in it. */
  static Report saying(String text) {
    return new Report(false).add("", text);
  }

  /** Reports lines that are cut only between two, and then say how to go on. */
  static Report page(String lines, IntFunction<String> more) {
    return page(lines, more, "");
  }

  /** The same, where the lines are not all that there is: {@code end} then says how to go on. */
  static Report page(String lines, IntFunction<String> more, String end) {
    Report report = new Report(false);
    String all =
        end.isEmpty() ? lines : lines.replaceFirst("\n?\\z", "\n") + TokenBudget.NOTICE + end;
    report.sections.add(new TokenBudget.Section("", all, more));
    return report;
  }

  /** Reports a background process. Its result is there once it has ended. */
  static Report of(String printed, Optional<ExecResult> end, boolean error) {
    Report report = new Report(error).add("", printed);
    report.command = end.orElse(null);
    return report.denials(end.map(ExecResult::denials).orElse(List.of()));
  }

  Report with(ToolImage image) {
    images.add(image);
    return this;
  }

  /** Lists the files that the call made, after its output. */
  Report made(List<FileInfo> made) {
    return made(made, MOST_FILES_NAMED);
  }

  private Report made(List<FileInfo> made, int most) {
    files = made;
    sections.removeIf(section -> section.heading().equals(FILES));
    if (made.isEmpty()) {
      return this;
    }
    IntFunction<String> more =
        shown -> "There are at least " + (made.size() - shown) + " more. See list_files.";
    String lines =
        made.size() <= most
            ? listing(made, FileInfo::path)
            : listing(made.subList(0, most), FileInfo::path)
                + "\n"
                + TokenBudget.NOTICE
                + more.apply(most);
    int at = sections.size();
    while (at > 0 && sections.get(at - 1).heading().matches("\\[(denied|status)]\\s")) {
      at--;
    }
    sections.add(at, new TokenBudget.Section(FILES, lines, more));
    return this;
  }

  /** Notes the files that the call made, where its text has named them already. */
  Report naming(SandboxFiles sandbox, List<String> paths) {
    files = Workbench.orNone(() -> paths.stream().map(sandbox::stat).toList());
    return this;
  }

  static String status(ExecResult result) {
    return result.ending() == ExecResult.Ending.SESSION_ENDED && result.endedBy().isEmpty()
        ? ENDED
        : result.explanation();
  }

  static Report of(ExecResult result) {
    Report report = new Report(!result.succeeded());
    report.command = result;
    return report
        .printed(result.stdout(), result.stderr())
        .cut(result.truncated())
        .denials(result.denials())
        .add("[status] ", status(result));
  }

  static Report of(CodeResult result) {
    Report report = new Report(!result.succeeded());
    report.code = result;
    report.printed(result.stdout(), result.stderr());
    List<String> shown = new ArrayList<>(result.outputs().stream().map(report::show).toList());
    if (result.outputs().stream()
        .noneMatch(output -> output.text("text/plain").orElse("").equals(result.text()))) {
      shown.add(result.text());
    }
    report.add("[output]\n", String.join("\n", shown));
    result
        .error()
        .ifPresent(
            error ->
                report.add(
                    "[error]\n",
                    error.traceback().isEmpty()
                        ? error.name() + ": " + error.message()
                        : error.traceback()));
    report
        .cut(result.truncated())
        .made(result.files(), Integer.MAX_VALUE)
        .denials(result.denials());
    if (!result.succeeded() || result.stateLost() || !result.explanation().equals("Completed.")) {
      report.add(
          "[status] ",
          result.ending() == CodeResult.Ending.SESSION_ENDED && result.endedBy().isEmpty()
              ? ENDED
              : result.explanation());
    }
    return report.sections.isEmpty() ? report.add("", "The code ran, and showed nothing.") : report;
  }

  private String show(CodeOutput output) {
    Optional<ToolImage> image =
        Stream.of("image/png", "image/jpeg", "image/gif", "image/webp")
            .flatMap(type -> output.bytes(type).flatMap(ToolImage::recognise).stream())
            .findFirst();
    if (image.isPresent()) {
      images.add(image.get());
      return "(image " + images.size() + " was captured)";
    }
    return output.text("text/llm+plain").orElseGet(() -> describe(output));
  }

  /** Names the forms that the text does not stand for, which only the application can show. */
  private static String describe(CodeOutput output) {
    String text =
        Stream.of("text/markdown", "text/plain", "application/json", "text/html")
            .flatMap(type -> output.text(type).stream())
            .findFirst()
            .orElse("");
    boolean saysNothing = text.isEmpty() || text.matches("<[^<>\\n]*>");
    List<String> others =
        output.mimeTypes().stream()
            .filter(type -> !type.equals("text/plain"))
            .filter(type -> saysNothing || !type.matches("text/.*|application/json"))
            .toList();
    return others.isEmpty()
        ? text
        : (text + " (captured as " + Text.printable(String.join(", ", others)) + ")")
            .stripLeading();
  }

  private Report printed(String stdout, String stderr) {
    return add("", Terminal.show(stdout)).add("[stderr]\n", Terminal.show(stderr));
  }

  /** Says that something was left out, unless a mark in the text does. */
  private Report cut(boolean truncated) {
    return truncated && sections.stream().noneMatch(part -> part.body().contains(" bytes cut ...]"))
        ? add("[notice] ", "The output was over its limit, so some of it was left out.")
        : this;
  }

  void background(String printed) {
    add("[printed in the background, since the last call]\n", Terminal.show(printed));
  }

  static String listing(List<FileInfo> files, Function<FileInfo, String> name) {
    return files.stream()
        .map(
            file ->
                Text.printable(name.apply(file))
                    + switch (file.type()) {
                      case FILE -> " (" + file.size() + " bytes)";
                      case FOLDER -> "/";
                      case LINK -> " (link)";
                      case OTHER -> " (special file)";
                    })
        .collect(Collectors.joining("\n"));
  }

  private Report denials(List<Denial> denials) {
    return add(
        "[denied]\n", denials.stream().map(Denial::message).collect(Collectors.joining("\n")));
  }

  Report add(String heading, String text) {
    // Databases that keep chat histories refuse NUL, and colours only cost tokens.
    String body = COLOURS.matcher(text).replaceAll("").replace('\0', '\ufffd').stripTrailing();
    if (!body.isEmpty()) {
      sections.add(new TokenBudget.Section(heading, body));
    }
    return this;
  }

  void notice(String text) {
    sections.add(0, new TokenBudget.Section("[notice] ", text));
  }

  void fail(String why) {
    error = true;
    notice(why);
  }

  /** Takes back the word that the next sandbox is empty. */
  void outlastsItsSandbox() {
    String kept = ENDED.replace("a new, empty one", "a new one, and says what was kept");
    sections.replaceAll(
        part -> part.body().equals(ENDED) ? new TokenBudget.Section(part.heading(), kept) : part);
  }

  String text(int tokens) {
    return TokenBudget.fit(
        sections,
        tokens,
        code != null || command != null
            ? "To see what was cut, send the output to a file and use read_file."
            : "To see what was cut, ask for less at a time.");
  }

  boolean isError() {
    return error;
  }

  List<FileInfo> files() {
    return files;
  }

  List<ToolImage> images() {
    return List.copyOf(images);
  }

  @Nullable CodeResult code() {
    return code;
  }

  @Nullable ExecResult command() {
    return command;
  }
}
