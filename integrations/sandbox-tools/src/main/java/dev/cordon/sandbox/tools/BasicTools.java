package dev.cordon.sandbox.tools;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.cordon.sandbox.Command;
import dev.cordon.sandbox.FileInfo;
import dev.cordon.sandbox.SandboxSession;
import dev.cordon.sandbox.Snippet;
import dev.cordon.sandbox.internal.Fences;
import dev.cordon.sandbox.internal.Require;
import dev.cordon.sandbox.internal.Text;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;

/** The five tools that every model gets, and the working directory that coding adds to them. */
final class BasicTools {
  static final Parameter CWD =
      Parameter.text("cwd", "The folder to run it in. The default is the working directory.")
          .optional();

  private static final Parameter TIMEOUT =
      Parameter.number("timeout_seconds", "Stops it sooner than the sandbox's own limit would.");

  private BasicTools() {}

  static Parameter path(boolean coding) {
    return Parameter.text("path", "Absolute, or relative to " + base(coding) + ".");
  }

  private static String base(boolean coding) {
    return coding ? "the working directory" : "/workspace";
  }

  static List<Tool> all(boolean coding, boolean hasShell) {
    Tool runCode =
        Tool.of(
            "run_code",
            "Runs code in a private Linux sandbox, as a notebook cell. Variables and files are kept"
                + " between calls, and the working directory is /workspace. Returns what was"
                + " printed, the last expression's value and any error. Charts are captured."
                + " Nobody can answer input().",
            BasicTools::runCode,
            Parameter.text("code", "The code to run."),
            Parameter.text("language", "The default is python.")
                .optional()
                .oneOf("python", "javascript", "bash"),
            TIMEOUT);
    Tool runCommand =
        Tool.of(
            "run_command",
            "Runs a Bash command line in the sandbox, starting afresh in "
                + base(coding)
                + ", with no input. Returns its output and exit code. What a process started with"
                + " & prints later comes with later results.",
            BasicTools::runCommand,
            Parameter.text("command", "The command line."),
            TIMEOUT);
    Tool write =
        Tool.of(
            "write_file",
            "Creates or replaces a text file in the sandbox, and creates its folders.",
            BasicTools::write,
            path(coding),
            Parameter.text("content", "The file's whole content."));
    Tool list =
        Tool.of(
            "list_files",
            "Lists a folder in the sandbox. Files that were uploaded for you are in /workspace.",
            BasicTools::list,
            Parameter.text("path", "The folder. The default is " + base(coding) + ".").optional());
    Tool changeDirectory =
        Tool.of(
            "change_directory",
            "Sets the working directory, which starts as /workspace, for commands, processes and"
                + " file tools. It does not move run_code. A cd in a command does not last.",
            BasicTools::changeDirectory,
            path(true));
    List<Tool> all = new ArrayList<>();
    all.add(hasShell ? runCode.statingPolicy() : runCodeInWebAssembly());
    if (hasShell) {
      all.add((coding ? runCommand.with(CWD) : runCommand).statingPolicy());
    }
    all.addAll(List.of(ReadTool.of(coding), write, list));
    if (coding) {
      all.add(changeDirectory);
    }
    return all;
  }

  private static Tool runCodeInWebAssembly() {
    return Tool.of(
            "run_code",
            "Runs code in a private WebAssembly sandbox, as a notebook cell. Variables and files"
                + " are kept between calls, and the working directory is /workspace. Returns what"
                + " was printed, the last expression's value and any error. There is no shell, no"
                + " pip and no npm, and there are no sockets, threads or processes. Python has most"
                + " of its standard library, without asyncio or sqlite3, and no numpy or pandas;"
                + " use urllib.request for HTTP. JavaScript is not Node, and has only fetch, timers"
                + " and require(\"fs\"). Code runs slowly, and a timeout loses the variables.",
            BasicTools::runCode,
            Parameter.text("code", "The code to run."),
            Parameter.text("language", "The default is python.")
                .optional()
                .oneOf("python", "javascript"),
            TIMEOUT)
        .statingPolicy();
  }

  private static Tool.Action runCode(Arguments arguments) {
    Optional<Integer> seconds = arguments.count("timeout_seconds");
    Snippet.Builder snippet = Snippet.of(arguments.language(), arguments.required("code"));
    return bench -> {
      timeout(seconds, bench.session).ifPresent(snippet::timeout);
      return Report.of(bench.session.runCode(snippet.build()));
    };
  }

  private static Tool.Action runCommand(Arguments arguments) {
    Optional<Integer> seconds = arguments.count("timeout_seconds");
    Command.Builder command = Command.shell(Fences.strip(arguments.required("command")));
    Optional<String> folder = arguments.optional("cwd").map(Require::path);
    return bench -> {
      timeout(seconds, bench.session).ifPresent(command::timeout);
      return bench.watching(
          () -> Report.of(bench.session.exec(bench.place(command, folder).build())));
    };
  }

  /** The model may shorten the application's timeout, and never lengthen it. */
  private static Optional<Duration> timeout(Optional<Integer> seconds, SandboxSession session) {
    return seconds
        .map(Duration::ofSeconds)
        .filter(asked -> asked.compareTo(session.limits().commandTimeout()) < 0);
  }

  private static Tool.Action write(Arguments arguments) {
    String path = Require.path(arguments.required("path"));
    byte[] content = arguments.required("content").getBytes(UTF_8);
    return bench ->
        bench.inTurn(
            () -> {
              String absolute = bench.path(path);
              bench.session.files().write(absolute, content);
              return Report.plain("Wrote " + content.length + " bytes to " + Text.quote(path) + ".")
                  .naming(bench.session.files(), List.of(absolute));
            });
  }

  private static Tool.Action list(Arguments arguments) {
    String folder = Require.path(arguments.optional("path").orElse("."));
    return bench -> {
      List<FileInfo> entries = bench.session.files().list(bench.path(folder));
      return entries.isEmpty()
          ? Report.plain("The folder is empty.")
          : Report.page(
              Report.listing(entries, FileInfo::name),
              shown ->
                  "These are the first %d of %d entries. Go on with a command: LC_ALL=C ls -A FOLDER | tail -n +%d"
                      .formatted(shown, entries.size(), shown + 1));
    };
  }

  private static Tool.Action changeDirectory(Arguments arguments) {
    String given = Require.path(arguments.required("path"));
    return bench -> {
      String folder = bench.tree().realPath(bench.path(given));
      Require.that(
          bench.tree().stat(folder).type() == FileInfo.Type.FOLDER,
          Text.quote(folder) + " is not a folder.");
      bench.enter(folder);
      return Report.plain("The working directory is " + Text.quote(folder) + ".");
    };
  }
}
