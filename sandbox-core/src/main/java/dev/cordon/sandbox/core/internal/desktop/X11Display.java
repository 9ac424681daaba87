package dev.cordon.sandbox.core.internal.desktop;

import dev.cordon.sandbox.Command;
import dev.cordon.sandbox.ExecResult;
import dev.cordon.sandbox.Limit;
import dev.cordon.sandbox.SandboxException;
import dev.cordon.sandbox.SandboxException.Code;
import dev.cordon.sandbox.core.internal.PythonProgram;
import dev.cordon.sandbox.core.internal.channel.Message;
import dev.cordon.sandbox.core.internal.engine.Workload;
import dev.cordon.sandbox.internal.Text;
import java.io.ByteArrayInputStream;
import java.io.OutputStream;
import java.io.SequenceInputStream;
import java.time.Duration;
import java.util.Map;
import java.util.function.Supplier;

/**
 * Runs each action as one command of the workload's. All state is in the sandbox, so a desktop
 * needs nothing more to come through a snapshot. The request travels on standard input, since a
 * command line would show in the trace.
 */
public final class X11Display implements Display {
  private static final String PYTHON = "/usr/bin/python3";
  private static final int NO_SUCH_PROGRAM = 127;
  private static final PythonProgram PROGRAM =
      new PythonProgram(X11Display.class, "desktop", "failures", "servers", "inputs", "actions");
  private static final String WINDOW_MANAGER =
      PythonProgram.resource(X11Display.class, "desktop/jwmrc.xml");
  private static final String ORIGINS =
      PythonProgram.resource(X11Display.class, "python/desktop/origins.py");

  // The twin of failures.py.
  private static final Map<Integer, Code> FAILURES =
      Map.of(
          64, Code.INVALID_ARGUMENT,
          65, Code.UNSUPPORTED,
          66, Code.NOT_FOUND,
          67, Code.IO_FAILED,
          68, Code.LIMIT_EXCEEDED);

  private final Workload workload;
  private final Supplier<Duration> timeout;

  public X11Display(Workload workload, Supplier<Duration> timeout) {
    this.workload = workload;
    this.timeout = timeout;
  }

  @Override
  public void perform(Message request, OutputStream answer) {
    if (request.kind().equals("start")) {
      request.with("jwmrc", WINDOW_MANAGER);
    } else if (request.has("port")) {
      request.with("origins", ORIGINS);
    }
    Excerpt complaint = new Excerpt();
    Command command =
        Command.argv(PYTHON, "-I", "-B", "-c", PythonProgram.BOOTSTRAP)
            .stdin(
                new SequenceInputStream(
                    new ByteArrayInputStream(PROGRAM.preamble()),
                    new ByteArrayInputStream(request.encode())))
            .stdoutTo(answer)
            .stderrTo(complaint)
            .build();
    ExecResult result = workload.launch(command, false, timeout.get(), ended -> {}).waitFor();
    workload.lifecycle().use();
    if (!result.succeeded()) {
      throw failure(result, Text.printable(complaint.text()));
    }
  }

  private static SandboxException failure(ExecResult result, String complaint) {
    if (result.endedBy().isPresent()) {
      return new SandboxException(
          Code.LIMIT_EXCEEDED,
          "The desktop's action was cut short, and may be partly done. " + result.explanation());
    }
    if (result.limitsHit().contains(Limit.PROCESSES)) {
      return new SandboxException(
          Code.LIMIT_EXCEEDED, "The sandbox is at its processes limit. " + complaint);
    }
    if (result.exitCode() == NO_SUCH_PROGRAM) {
      return new SandboxException(
          Code.UNSUPPORTED,
          "A desktop needs " + PYTHON + " in the image. Install the Debian package python3.");
    }
    Code code = FAILURES.get(result.exitCode());
    return code != null
        ? new SandboxException(code, complaint)
        : new SandboxException(
            Code.IO_FAILED,
            "The desktop's action failed. %s %s"
                .formatted(result.explanation(), complaint)
                .strip());
  }
}
