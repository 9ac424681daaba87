package dev.cordon.sandbox.tools;

import dev.cordon.sandbox.CodeResult;
import dev.cordon.sandbox.ExecResult;
import dev.cordon.sandbox.FileInfo;
import dev.cordon.sandbox.internal.Text;
import dev.cordon.sandbox.internal.ValueObject;
import java.util.List;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/** What came of one tool call: text for the model, and all of it for the application. */
public final class ToolResult extends ValueObject {
  private final String tool;
  private final String text;
  private final boolean error;
  private final @Nullable CodeResult code;
  private final @Nullable ExecResult command;
  private final String fullText;
  private final List<ToolImage> images;
  private final List<FileInfo> files;

  ToolResult(String tool, Report report, int tokenBudget) {
    this.tool = tool;
    text = report.text(tokenBudget);
    fullText = report.text(Integer.MAX_VALUE);
    error = report.isError();
    code = report.code();
    command = report.command();
    images = report.images();
    files = List.copyOf(report.files());
  }

  /** Returns the name of the tool that was called. */
  public String tool() {
    return tool;
  }

  /** Returns what the model should read, cut to the token budget. It is never empty. */
  public String text() {
    return text;
  }

  /** Returns the same text, not cut to the token budget. */
  public String fullText() {
    return fullText;
  }

  /** Returns whether the call was refused, or the code or command did not succeed. */
  public boolean isError() {
    return error;
  }

  /** Returns those of {@link #pictures} that are PNG, as every chart is. */
  public List<byte[]> images() {
    return images.stream()
        .filter(image -> image.mimeType().equals("image/png"))
        .map(ToolImage::bytes)
        .toList();
  }

  /** Returns each chart or picture that the code displayed, or that was read. */
  public List<ToolImage> pictures() {
    return images;
  }

  /**
   * Returns the files that the call created or changed. Of code and commands, these are the ones
   * that {@link CodeResult#files()} would list.
   */
  public List<FileInfo> files() {
    return files;
  }

  /** Returns the session's own result, if code was run. */
  public Optional<CodeResult> codeResult() {
    return Optional.ofNullable(code);
  }

  /** Returns the session's own result, if a command was run. */
  public Optional<ExecResult> execResult() {
    return Optional.ofNullable(command);
  }

  @Override
  public String toString() {
    return Text.printable(tool) + ": " + Text.quote(text);
  }
}
