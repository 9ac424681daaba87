package dev.cordon.sandbox.tools;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.cordon.sandbox.Command;
import dev.cordon.sandbox.FileInfo;
import dev.cordon.sandbox.SandboxException;
import dev.cordon.sandbox.SandboxFiles;
import dev.cordon.sandbox.SandboxSession;
import dev.cordon.sandbox.Snippet;
import dev.cordon.sandbox.internal.Fences;
import dev.cordon.sandbox.internal.Require;
import dev.cordon.sandbox.internal.Text;
import java.io.IOException;
import java.io.InputStream;
import java.time.Duration;
import java.util.List;
import java.util.Optional;
import java.util.function.Function;

/** What each tool does. Arguments are checked first, so that a bad call opens no sandbox. */
final class Actions {
  private static final int LARGEST_FILE = 16 << 20;

  private Actions() {}

  static Function<SandboxSession, Report> prepare(Tool tool, Arguments arguments) {
    Optional<Integer> seconds = arguments.count("timeout_seconds");
    return switch (tool) {
      case RUN_CODE -> {
        Snippet.Builder snippet = Snippet.of(arguments.language(), arguments.required("code"));
        yield session -> {
          timeout(seconds, session).ifPresent(snippet::timeout);
          return Report.of(session.runCode(snippet.build()));
        };
      }
      case RUN_COMMAND -> {
        Command.Builder command = Command.shell(Fences.strip(arguments.required("command")));
        yield session -> {
          timeout(seconds, session).ifPresent(command::timeout);
          return Report.of(session.exec(command.build()));
        };
      }
      case READ_FILE -> {
        String path = Require.path(arguments.required("path"));
        int start = arguments.count("start_line").orElse(1);
        int count = arguments.count("line_count").orElse(Integer.MAX_VALUE);
        yield session -> read(session.files(), path, start, count);
      }
      case WRITE_FILE -> {
        String path = Require.path(arguments.required("path"));
        byte[] content = arguments.required("content").getBytes(UTF_8);
        yield session -> {
          session.files().write(path, content);
          return Report.plain("Wrote " + content.length + " bytes to " + Text.quote(path) + ".");
        };
      }
      case LIST_FILES -> {
        String folder = Require.path(arguments.optional("path").orElse("."));
        yield session -> {
          List<FileInfo> entries = session.files().list(folder);
          return Report.plain(
              entries.isEmpty() ? "The folder is empty." : Report.listing(entries, FileInfo::name));
        };
      }
    };
  }

  /** The model may shorten the application's timeout, and never lengthen it. */
  private static Optional<Duration> timeout(Optional<Integer> seconds, SandboxSession session) {
    return seconds
        .map(Duration::ofSeconds)
        .filter(asked -> asked.compareTo(session.limits().commandTimeout()) < 0);
  }

  private static Report read(SandboxFiles files, String path, int start, int count) {
    byte[] content;
    try (InputStream in = files.openRead(path)) {
      content = in.readNBytes(LARGEST_FILE + 1);
    } catch (IOException e) {
      throw e.getCause() instanceof SandboxException cause
          ? cause
          : new SandboxException(
              SandboxException.Code.IO_FAILED, "Cannot read " + Text.quote(path) + ".", e);
    }
    if (content.length > LARGEST_FILE) {
      return Report.refusal(
          Text.quote(path) + " is over 16 MiB. Look at it with code or a command.");
    }
    if (Report.isPng(content)) {
      return Report.image(
          Text.quote(path) + " is a PNG image of " + content.length + " bytes.", content);
    }
    String text = new String(content, UTF_8);
    if (text.indexOf(0) >= 0) {
      return Report.refusal(Text.quote(path) + " is not text. Look at it with code or a command.");
    }
    int from = afterLines(text, 0, start - 1);
    if (from == text.length()) {
      return Report.plain(
          text.isEmpty() ? "The file is empty." : "The file has fewer than " + start + " lines.");
    }
    return Report.plain(text.substring(from, afterLines(text, from, count)));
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
