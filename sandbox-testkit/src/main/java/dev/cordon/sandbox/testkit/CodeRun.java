package dev.cordon.sandbox.testkit;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.cordon.sandbox.CodeError;
import dev.cordon.sandbox.CodeResult;
import dev.cordon.sandbox.Limit;
import dev.cordon.sandbox.Snippet;
import dev.cordon.sandbox.internal.GuestPath;
import java.time.Duration;
import java.util.List;
import java.util.Objects;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/** A run of a snippet. */
final class CodeRun extends Run {
  private final long number;
  private final long diskVersion;
  private final boolean afterALoss;
  private @Nullable CodeResult result;

  /** Called under the lock. */
  CodeRun(Machine machine, Call call, Snippet snippet, boolean afterALoss) {
    super(
        machine,
        call,
        GuestPath.absolute("."),
        snippet.timeout().orElse(machine.limits().commandTimeout()),
        new Printed(snippet.onStdout(), Optional.empty()),
        new Printed(snippet.onStderr(), Optional.empty()));
    this.afterALoss = afterALoss;
    diskVersion = machine.disk.version();
    number = machine.log.codeStarted(snippet);
  }

  CodeResult run() {
    launch(false);
    awaitEnd();
    synchronized (machine.lock) {
      return Objects.requireNonNull(result);
    }
  }

  boolean killedItsInterpreter() {
    return result != null && result.ending() == CodeResult.Ending.INTERPRETER_DIED;
  }

  @Override
  void ended(Fate fate, Duration duration) {
    boolean gone = fate.way() == Fate.Way.SESSION_ENDED;
    boolean died = gone || fate.way() == Fate.Way.KILLED;
    CodeResult.Builder builder =
        CodeResult.builder()
            .ending(
                switch (fate.way()) {
                  case EXITED ->
                      fate.error() == null ? CodeResult.Ending.COMPLETED : CodeResult.Ending.FAILED;
                  case KILLED -> CodeResult.Ending.INTERPRETER_DIED;
                  case TIMED_OUT -> CodeResult.Ending.TIMED_OUT;
                  case SESSION_ENDED -> CodeResult.Ending.SESSION_ENDED;
                })
            .explanation(
                fate.explainCode(machine.limits())
                    + (afterALoss && !died
                        ? " It ran in a new interpreter, since the last one died. State was lost:"
                            + " earlier variables are gone, and files are kept."
                        : ""))
            .stateLost(afterALoss || died)
            .text(value)
            .stdout(new String(cut(stdout.all()), UTF_8))
            .stderr(new String(cut(stderr.all()), UTF_8))
            .files(gone ? List.of() : machine.disk.changedSince(diskVersion))
            .denials(denials)
            .duration(duration);
    outputs.forEach(builder::output);
    limitsHit.forEach(builder::limitHit);
    Optional.ofNullable(fate.limit()).ifPresent(builder::endedBy);
    Optional.ofNullable(fate.error()).ifPresent(builder::error);
    result = builder.build();
    machine.log.codeEnded(number, result);
  }

  @Override
  void stumble(CodeError error, @Nullable Limit limit) {
    conclude(Fate.raised(error, limit));
  }

  @Override
  void abandon() {
    finish(Fate.raised(CodeError.of("KeyboardInterrupt", "", ""), null));
  }
}
