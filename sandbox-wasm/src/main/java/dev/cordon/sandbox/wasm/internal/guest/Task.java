package dev.cordon.sandbox.wasm.internal.guest;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.cordon.sandbox.Limit;
import dev.cordon.sandbox.core.internal.Threads;
import dev.cordon.sandbox.core.internal.channel.ChannelStream;
import dev.cordon.sandbox.core.internal.channel.Kind;
import dev.cordon.sandbox.core.internal.channel.Message;
import dev.cordon.sandbox.internal.Text;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.nio.file.Files;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import run.endive.runtime.Instance;
import run.endive.wasi.WasiExitException;
import run.endive.wasm.WasmModule;

/** One run of a program or an interpreter: an instance of a module, on a thread of its own. */
final class Task {
  private static final Map<String, Integer> SIGNALS =
      Map.of("HUP", 1, "INT", 2, "QUIT", 3, "KILL", 9, "USR1", 10, "USR2", 12, "TERM", 15);
  private static final int ABORTED = -6;
  private static final int CANNOT_RUN = 126;
  private static final int NOT_FOUND = 127;

  final Sandbox sandbox;
  final List<String> arguments;
  final Map<String, String> environment = new LinkedHashMap<>();
  final String cwd;
  final boolean isInterpreter;
  final InputStream stdin;
  final OutputStream stdout;
  final OutputStream stderr;
  final MemoryBudget.Account memory;

  private final ChannelStream main;
  private final @Nullable ChannelStream errors;
  private final Throttle.GuestThread thread;
  private volatile int signal;

  Task(
      Sandbox sandbox,
      Message request,
      @Nullable ChannelStream input,
      ChannelStream main,
      @Nullable ChannelStream errors) {
    this.sandbox = sandbox;
    this.main = main;
    this.errors = errors;
    arguments = request.texts("arg");
    Stream.concat(sandbox.environment().stream(), request.texts("env").stream())
        .map(entry -> entry.split("=", 2))
        .forEach(entry -> environment.put(entry[0], entry[1]));
    cwd = request.text("cwd");
    isInterpreter = request.has("resident");
    stdin = input == null ? InputStream.nullInputStream() : input.input();
    stdout = main.output();
    stderr = errors == null ? OutputStream.nullOutputStream() : errors.output();
    memory = sandbox.memory.open();
    thread = sandbox.throttle.newThread(this::run);
  }

  void begin() {
    if (sandbox.tasks.size() >= sandbox.mostTasks) {
      refuse(
          "start",
          "EAGAIN",
          "The session runs as many programs and interpreters as its limit on processes allows");
    } else if (!Files.isDirectory(sandbox.disk.path(cwd))) {
      refuse("cwd", "ENOENT", "No such file or directory");
    } else {
      sandbox.tasks.put(main.id(), this);
      main.note(Message.of(Kind.STARTED));
      thread.start();
      Threads.whenDone(main.closed(), () -> signal("KILL"));
    }
  }

  private void refuse(String step, String errno, String why) {
    main.note(Message.of(Kind.FAILED).with("step", step).with("errno", errno).with("text", why));
    exit(CANNOT_RUN);
  }

  /** WebAssembly has no handlers, so a signal does what it does by default. */
  void signal(String name) {
    Integer number = SIGNALS.get(name);
    if (number != null && signal == 0) {
      signal = number;
      thread.kill();
    }
  }

  void mark() {
    main.note(Message.of(Kind.MARKED).with("time", Disk.now()));
  }

  private void run() {
    int code;
    sandbox.throttle.enter();
    try {
      code = runProgram();
    } catch (WasiExitException exit) {
      code = exit.exitCode() & 0xff;
    } catch (RuntimeException | Error trap) {
      code = ABORTED;
      complain(explain(trap));
    }
    sandbox.throttle.leave();
    memory.release();
    sandbox.tasks.remove(main.id());
    sandbox.reportUsage();
    exit(signal == 0 ? code : -signal);
  }

  private int runProgram() {
    String name = arguments.get(isInterpreter ? 1 : 0);
    if (isInterpreter ? name.equals("PYTHON") : name.matches("python3?")) {
      Python.run(this);
    } else if (name.equals(isInterpreter ? "JAVASCRIPT" : "js")) {
      JavaScript.run(this);
    } else if (sandbox.modules.names().contains(name)) {
      sandbox.modules.run(name, this);
    } else {
      List<String> all = new ArrayList<>(List.of("python3", "js"));
      all.addAll(sandbox.modules.names());
      complain(
          Text.quote(name)
              + " was not found. This WebAssembly sandbox has no shell, and only these programs: "
              + String.join(", ", all)
              + ".");
      return NOT_FOUND;
    }
    return 0;
  }

  private static String explain(Throwable trap) {
    for (Throwable cause = trap; cause != null; cause = cause.getCause()) {
      if (cause instanceof StackOverflowError) {
        return "The call stack is exhausted: the recursion is too deep.";
      }
    }
    return trap instanceof MemoryBudget.Exhausted
        ? String.valueOf(trap.getMessage())
        : "WebAssembly stopped: " + Objects.requireNonNullElse(trap.getMessage(), trap.toString());
  }

  private void complain(String line) {
    try {
      if (signal == 0) {
        stderr.write((line + "\n").getBytes(UTF_8));
      }
    } catch (IOException e) {
      // Nobody is listening any more.
    }
  }

  private void exit(int code) {
    main.end();
    if (errors != null) {
      errors.end();
    }
    Message exit = Message.of(Kind.EXIT).with("code", code);
    main.note(memory.wasRefused() ? exit.with("limit", Limit.MEMORY.name()) : exit);
  }

  /** Starts to describe an instance whose memories and tables this task pays for. */
  Instance.Builder instanceOf(WasmModule module) {
    return Instance.builder(module)
        .withMemoryFactory(memory::newMemory)
        .withTableFactory(memory::newTable)
        .withStart(false);
  }
}
