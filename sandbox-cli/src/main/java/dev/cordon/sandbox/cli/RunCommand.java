package dev.cordon.sandbox.cli;

import dev.cordon.sandbox.Command;
import dev.cordon.sandbox.ExecResult;
import dev.cordon.sandbox.Limit;
import dev.cordon.sandbox.Limits;
import dev.cordon.sandbox.SandboxException;
import dev.cordon.sandbox.SandboxSession;
import dev.cordon.sandbox.SandboxSpec;
import dev.cordon.sandbox.TeardownReport;
import dev.cordon.sandbox.core.Sandboxes;
import java.io.FileDescriptor;
import java.io.FileOutputStream;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.Callable;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;

@CommandLine.Command(
    name = "run",
    description = {
      "Runs one command in a fresh sandbox.",
      "Its streams pass through byte for byte. Denials go to stderr when it ends."
    },
    showEndOfOptionsDelimiterInUsageHelp = true,
    sortOptions = false,
    exitCodeListHeading = "Exit codes:%n",
    exitCodeList = {"N:the command's own", "124:it ran out of time", "125:Cordon itself failed"})
final class RunCommand implements Callable<Integer> {
  private static final int TIMED_OUT = 124;
  private static final int BROKEN_PIPE = 141;
  private static final Duration TIME_WITH_QUESTIONS = Duration.ofMinutes(10);

  @Mixin private PolicyOptions policy = new PolicyOptions();

  @Option(
      names = "--timeout",
      paramLabel = "TIME",
      description =
          "Such as 5s or 10m. Default: the policy's commandTimeout, or 60s, or 10m with --ask.")
  private @Nullable String timeout;

  @Option(names = "--ask", description = "Asks on the terminal about what no rule allows.")
  private boolean ask;

  @Mixin private LearnOptions learning = new LearnOptions();

  private Optional<TerminalApprover> terminal = Optional.empty();

  @Parameters(arity = "1..*", paramLabel = "COMMAND", description = "A program and its arguments.")
  private List<String> command = new ArrayList<>();

  @Override
  public Integer call() {
    terminal = ask ? Optional.of(TerminalApprover.open()) : Optional.empty();
    SandboxSpec spec = learning.prepare(spec(), policy, command);
    try (Sandboxes sandboxes = policy.sandboxes()) {
      SandboxSession session = sandboxes.open(spec);
      int code;
      try (session) {
        code = learning.around(() -> run(session));
      }
      // What was left has been logged.
      return session.teardown().filter(TeardownReport::isClean).isPresent()
          ? code
          : Cordon.OWN_FAILURE;
    }
  }

  private SandboxSpec spec() {
    SandboxSpec spec = policy.spec();
    Limits given = spec.limits();
    Limits.Builder limits = given.toBuilder();
    // Only what the user chose is set, since a ceiling lowers a default and refuses a choice.
    Duration time = given.commandTimeout();
    if (timeout != null) {
      time = PolicyOptions.duration("--timeout", timeout);
      limits.commandTimeout(time);
    } else if (ask && !given.isSet(Limit.COMMAND_TIMEOUT) && policy.ceiling().isEmpty()) {
      time = TIME_WITH_QUESTIONS;
      limits.commandTimeout(time);
    }
    if (!given.isSet(Limit.LIFETIME) && time.compareTo(given.lifetime()) >= 0) {
      limits.lifetime(time.plusMinutes(1));
    }
    SandboxSpec.Builder result = spec.toBuilder().limits(limits.build());
    terminal.ifPresent(result::approver);
    return result.build();
  }

  private int run(SandboxSession session) {
    Command.Builder line =
        Command.argv(command)
            .stdin(System.in)
            .stdoutTo(new FileOutputStream(FileDescriptor.out))
            .stderrTo(new FileOutputStream(FileDescriptor.err));
    terminal.ifPresent(asker -> asker.connect(line));
    ExecResult result;
    try {
      result = session.exec(line.build());
    } catch (SandboxException e) {
      if (e.code() == SandboxException.Code.IO_FAILED && e.getMessage().endsWith("Broken pipe")) {
        // As in "cordon run -- yes | head": quietly, with the code that a shell gives.
        return BROKEN_PIPE;
      }
      throw e;
    } finally {
      terminal.ifPresent(TerminalApprover::finish);
    }
    result.denials().forEach(denial -> Cordon.say("denied: " + denial.message()));
    boolean cutShort = result.ending() == ExecResult.Ending.SESSION_ENDED;
    if (cutShort || result.endedBy().isPresent()) {
      Cordon.say(result.explanation());
    }
    if (cutShort && result.endedBy().isEmpty()) {
      return Cordon.OWN_FAILURE;
    }
    return result.endedBy().orElse(null) == Limit.LIFETIME ? TIMED_OUT : result.exitCode();
  }
}
