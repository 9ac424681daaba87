package dev.cordon.sandbox.tools;

import dev.cordon.sandbox.CodeOutput;
import dev.cordon.sandbox.CodeResult;
import dev.cordon.sandbox.Denial;
import dev.cordon.sandbox.ExecResult;
import dev.cordon.sandbox.FileInfo;
import dev.cordon.sandbox.internal.Text;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Optional;
import java.util.function.Function;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** A result in words for a model, as sections that share the token budget. */
final class Report {
  // In place of the session's own words, which may name other tenants' quotas or the kill switch.
  static final String ENDED =
      "The sandbox ended before this call was done. The next call gets a new, empty one.";

  private static final byte[] PNG = {(byte) 0x89, 'P', 'N', 'G', '\r', '\n', 0x1a, '\n'};
  private static final Pattern COLOURS = Pattern.compile("\\e\\[[0-9;?]{0,32}[A-Za-z]");

  private final List<TokenBudget.Section> sections = new ArrayList<>();
  private final List<byte[]> images = new ArrayList<>();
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

  static Report image(String text, byte[] png) {
    Report report = plain(text);
    report.images.add(png);
    return report;
  }

  static Report of(ExecResult result) {
    Report report = new Report(!result.succeeded());
    report.command = result;
    return report
        .printed(result.stdout(), result.stderr())
        .cut(result.truncated())
        .denials(result.denials())
        .add(
            "[status] ",
            result.ending() == ExecResult.Ending.SESSION_ENDED && result.endedBy().isEmpty()
                ? ENDED
                : result.explanation());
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
        .add("[files written]\n", listing(result.files(), FileInfo::path))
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
    Optional<byte[]> png = output.bytes("image/png").filter(Report::isPng);
    if (png.isPresent()) {
      images.add(png.get());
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

  static boolean isPng(byte[] content) {
    return content.length > PNG.length && Arrays.equals(content, 0, PNG.length, PNG, 0, PNG.length);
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

  private Report add(String heading, String text) {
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
    return TokenBudget.fit(sections, tokens);
  }

  boolean isError() {
    return error;
  }

  List<byte[]> images() {
    return List.copyOf(images);
  }

  @Nullable CodeResult code() {
    return code;
  }

  @Nullable ExecResult command() {
    return command;
  }
}
