package dev.cordon.sandbox.tools;

import dev.cordon.sandbox.Command;
import dev.cordon.sandbox.ExecResult;
import dev.cordon.sandbox.internal.Fences;
import dev.cordon.sandbox.internal.Require;
import dev.cordon.sandbox.internal.Text;
import java.time.Duration;
import java.util.List;
import java.util.Optional;
import java.util.function.BooleanSupplier;
import java.util.stream.Collectors;

/** The tools for background processes. */
final class ProcessTools {
  private static final int LARGEST_INPUT = 1 << 20;
  private static final Parameter NAME = Parameter.text("name", "The name that start_process gave.");
  private static final Parameter WAIT_FOR =
      Parameter.text("wait_for", "Returns once the new output has this text, such as Listening.")
          .optional();
  private static final Parameter WAIT =
      Parameter.number(
          "wait_seconds",
          "How long to wait at most for that text, or else for the process to exit. The default is"
              + " 30 with wait_for, and otherwise 1.");

  private ProcessTools() {}

  static List<Tool> all() {
    return List.of(
        Tool.of(
            "start_process",
            "Starts a Bash command line that keeps running, such as a server, a watcher or a REPL."
                + " It has no timeout. Leave out any final &. Returns its name and first output.",
            ProcessTools::start,
            Parameter.text("command", "The command line."),
            Parameter.text("name", "What to call it, such as web.").optional(),
            BasicTools.CWD,
            Parameter.flag("terminal", "Gives it a terminal, for a program that prompts."),
            WAIT_FOR,
            WAIT),
        Tool.of(
            "read_process",
            "Returns what a process has printed since it was last read, and whether it still runs.",
            ProcessTools::read,
            NAME,
            WAIT_FOR,
            WAIT,
            Parameter.flag("latest", "If there is too much to show, skips to the end.")),
        Tool.of(
            "write_process",
            "Sends input to a process, and returns what it prints next.",
            ProcessTools::write,
            NAME,
            Parameter.text("text", "The input, as it is. End a line with a newline.").optional(),
            Parameter.flag("close_input", "Ends the input after this text."),
            WAIT_FOR,
            WAIT),
        Tool.of(
            "stop_process",
            "Stops a process and all that it started, and returns its last output.",
            ProcessTools::stop,
            NAME),
        Tool.of(
            "list_processes",
            "Lists the processes from start_process.",
            arguments -> ProcessTools::list));
  }

  /** What a call waits for before it reports. */
  private record Wait(String text, int seconds) {
    static Wait of(Arguments arguments) {
      String text = arguments.optional("wait_for").orElse("");
      Require.that(text.length() <= 200, "wait_for can have at most 200 characters.");
      return new Wait(text, arguments.amount("wait_seconds").orElse(text.isEmpty() ? 1 : 30));
    }

    Report report(Workbench bench, BackgroundProcess process, boolean latest) {
      Duration most = bench.session.limits().commandTimeout();
      Duration asked = Duration.ofSeconds(seconds);
      BooleanSupplier seen = () -> !text.isEmpty() && process.output.has(text);
      process.await(asked.compareTo(most) < 0 ? asked : most, seen);
      boolean missed = !text.isEmpty() && !seen.getAsBoolean();
      return ProcessTools.report(bench, process, latest, false)
          .add(
              TokenBudget.NOTICE,
              missed ? "Its new output does not have " + Text.quote(text) + "." : "");
    }
  }

  private static Tool.Action start(Arguments arguments) {
    // Through a pipe, Python would hold back what it prints until it exits.
    Command.Builder command =
        Command.shell(Fences.strip(arguments.required("command"))).env("PYTHONUNBUFFERED", "1");
    if (arguments.flag("terminal").orElse(false)) {
      command.terminal(120, 24);
    }
    Optional<String> name = arguments.optional("name");
    Require.that(
        name.orElse("a").matches("[\\w.-]{1,40}"),
        "A process's name has up to 40 letters, digits, dots, _ and -.");
    Optional<String> folder = arguments.optional("cwd").map(Require::path);
    Wait wait = Wait.of(arguments);
    return bench -> {
      bench.place(command, folder);
      return wait.report(
          bench,
          bench.processes.start(name, chosen -> new BackgroundProcess(bench, chosen, command)),
          false);
    };
  }

  private static Tool.Action read(Arguments arguments) {
    String name = arguments.required("name");
    Wait wait = Wait.of(arguments);
    boolean latest = arguments.flag("latest").orElse(false);
    boolean waits = !wait.text.isEmpty() || arguments.amount("wait_seconds").isPresent();
    return bench -> {
      BackgroundProcess process = bench.processes.get(name);
      return waits || !process.output.has("")
          ? wait.report(bench, process, latest)
          : report(bench, process, latest, false);
    };
  }

  private static Tool.Action write(Arguments arguments) {
    String name = arguments.required("name");
    boolean closing = arguments.flag("close_input").orElse(false);
    String text = closing ? arguments.text("text").orElse("") : arguments.required("text");
    Require.that(text.length() <= LARGEST_INPUT, "The text is over 1 MiB. Put it in a file.");
    Wait wait = Wait.of(arguments);
    return bench -> {
      BackgroundProcess process = bench.processes.get(name);
      return process.write(text, closing)
          ? wait.report(bench, process, false)
          : report(bench, process, false, false)
              .add(
                  TokenBudget.NOTICE,
                  "It is not reading its input. The rest follows when it does.");
    };
  }

  private static Tool.Action stop(Arguments arguments) {
    String name = arguments.required("name");
    return bench -> {
      BackgroundProcess process = bench.processes.get(name);
      process.stop();
      return report(bench, process, true, true);
    };
  }

  private static Report list(Workbench bench) {
    List<BackgroundProcess> all = bench.processes.all();
    return Report.saying(
        all.isEmpty()
            ? "No process has been started in this sandbox."
            : all.stream()
                .map(process -> process.line + ": " + status(process, process.end()))
                .collect(Collectors.joining("\n")));
  }

  private static String status(BackgroundProcess process, Optional<ExecResult> end) {
    return "The process "
        + process.name
        + end.map(result -> " has ended. " + Report.status(result)).orElse(" is running.");
  }

  private static Report report(
      Workbench bench, BackgroundProcess process, boolean latest, boolean stopped) {
    Optional<ExecResult> end = process.end();
    // What is taken cannot be read again, so it leaves the other sections room.
    long room = (long) bench.tokenBudget * TokenBudget.BYTES_A_TOKEN / 2;
    Unread.Part part = process.output.take((int) Math.min(room, Integer.MAX_VALUE), latest);
    Report report =
        Report.of(part.text(), end, !stopped && !end.map(ExecResult::succeeded).orElse(true));
    if (part.lost() > 0) {
      report.notice(
          part.lost()
              + " earlier characters were dropped. To keep all, send the output to a file.");
    }
    if (part.waiting() > 0) {
      report.add(
          TokenBudget.NOTICE,
          part.waiting()
              + " more characters are waiting. Call read_process again, with latest=true to skip"
              + " to the end.");
    }
    return report
        .add("[status] ", status(process, end) + (part.text().isBlank() ? " No new output." : ""))
        .made(process.made());
  }
}
