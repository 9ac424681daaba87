package dev.cordon.sandbox.tools;

import dev.cordon.sandbox.CodeResult;
import dev.cordon.sandbox.ExecResult;
import dev.cordon.sandbox.internal.Require;
import dev.cordon.sandbox.internal.Text;
import dev.cordon.sandbox.internal.ValueObject;
import java.util.List;
import java.util.stream.Stream;

/** What a {@link CustomTool} has to say. The model reads it cut to the token budget. */
public final class ToolOutput extends ValueObject {
  private final Object content; // Text, or the session's own result.
  private final boolean error;
  private final List<ToolImage> images;

  private ToolOutput(Object content, boolean error, List<ToolImage> images) {
    this.content = Require.given(content, "A tool's output");
    this.error = error;
    this.images = images;
  }

  /** Reports success. */
  public static ToolOutput text(String text) {
    return new ToolOutput(text, false, List.of());
  }

  /** Reports a failure that the model may read, and perhaps mend. */
  public static ToolOutput error(String why) {
    return new ToolOutput(why, true, List.of());
  }

  /** Reports a command as {@code run_command} does. */
  public static ToolOutput of(ExecResult result) {
    return new ToolOutput(result, false, List.of());
  }

  /** Reports code as {@code run_code} does, with its charts. */
  public static ToolOutput of(CodeResult result) {
    return new ToolOutput(result, false, List.of());
  }

  /** Returns this with one more picture, which is a PNG, JPEG, GIF or WebP file. */
  public ToolOutput withImage(byte[] file) {
    ToolImage image =
        ToolImage.recognise(file.clone())
            .orElseThrow(() -> Require.invalid("The image is not PNG, JPEG, GIF or WebP."));
    return new ToolOutput(
        content, error, Stream.concat(images.stream(), Stream.of(image)).toList());
  }

  Report report() {
    Report report;
    if (content instanceof ExecResult command) {
      report = Report.of(command);
    } else if (content instanceof CodeResult code) {
      report = Report.of(code);
    } else if (error) {
      report = Report.refusal(content.toString().isBlank() ? "It failed." : content.toString());
    } else {
      report = Report.saying(content.toString().isBlank() ? "Done." : content.toString());
    }
    images.forEach(report::with);
    return report;
  }

  @Override
  public String toString() {
    return Text.quote(content.toString());
  }
}
