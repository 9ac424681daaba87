package dev.cordon.sandbox.core.internal.audit;

import dev.cordon.sandbox.AuditEvent;
import dev.cordon.sandbox.CodeResult;
import dev.cordon.sandbox.Command;
import dev.cordon.sandbox.ExecResult;
import dev.cordon.sandbox.Limit;
import dev.cordon.sandbox.SandboxFiles;
import dev.cordon.sandbox.Snippet;
import dev.cordon.sandbox.core.internal.observe.SessionObserver;
import dev.cordon.sandbox.internal.GuestPath;
import dev.cordon.sandbox.internal.Text;
import java.lang.reflect.Method;
import java.time.Duration;
import java.util.List;
import java.util.Set;
import java.util.concurrent.atomic.AtomicLong;
import java.util.function.Consumer;

/**
 * Records the application's calls: each before it is made, and how commands and code ended. One
 * that the session's end cuts short has no end of its own.
 */
public final class CallLog {

  private final AuditTrail trail;
  private final AtomicLong calls = new AtomicLong();

  public CallLog(AuditTrail trail) {
    this.trail = trail;
  }

  /** Records a command's start, and returns what records its end. */
  public Consumer<ExecResult> started(Command command) {
    if (!command.env().isEmpty()) {
      trail.redactor().hideForNow(command.env());
    }
    Details call = Details.of(Keys.CALL, calls.incrementAndGet());
    trail.record(
        AuditEvent.Type.COMMAND_STARTED,
        call.with(
                Keys.COMMAND,
                command.shellLine().orElseGet(() -> Text.commandLine(command.arguments())))
            .with(Keys.CWD, GuestPath.absolute(command.cwd().orElse(".")))
            .with(Keys.TERMINAL, command.terminal().orElse(null)));
    return trail
        .observer()
        .untilResult(
            result -> {
              if (result.ending() != ExecResult.Ending.SESSION_ENDED) {
                Details ending =
                    call.with(Keys.ENDING, result.ending()).with(Keys.EXIT_CODE, result.exitCode());
                ended(AuditEvent.Type.COMMAND_ENDED, ending, result.limitsHit(), result.duration());
              }
            });
  }

  /** Records the start of some code, and returns what records its end. */
  public Consumer<CodeResult> started(Snippet snippet) {
    Details call = Details.of(Keys.CALL, calls.incrementAndGet());
    trail.record(
        AuditEvent.Type.CODE_STARTED,
        call.with(Keys.LANGUAGE, snippet.language())
            .with(Keys.CONTEXT, snippet.context())
            .with(Keys.CODE, snippet.code()));
    return trail
        .observer()
        .untilResult(
            result -> {
              if (result.ending() != CodeResult.Ending.SESSION_ENDED) {
                Details ending =
                    call.with(Keys.ENDING, result.ending())
                        .with(Keys.STATE_LOST, result.stateLost());
                ended(AuditEvent.Type.CODE_ENDED, ending, result.limitsHit(), result.duration());
              }
            });
  }

  private void ended(AuditEvent.Type type, Details ending, Set<Limit> hit, Duration duration) {
    hit.forEach(limit -> trail.record(AuditEvent.Type.LIMIT_HIT, Keys.LIMIT, limit));
    trail.record(type, ending.with(Keys.DURATION_MILLIS, duration.toMillis()));
  }

  /** Records a call of this method of {@link SandboxFiles}. Content is never recorded. */
  public void fileCall(Method method, Object[] arguments) {
    int path = List.of(method.getParameterTypes()).indexOf(String.class);
    if (path < 0) {
      // Asking what a call has changed is a part of that call.
      return;
    }
    String operation =
        switch (method.getName()) {
          case "openRead", "readString", "readEach", "search" -> "read";
          case "openWrite", "writeFrom", "setMode" -> "write";
          case "exists", "readLink", "realPath" -> "stat";
          case "listEach" -> "list";
          case "downloadWithoutReplacing" -> "download";
          default -> method.getName();
        };
    String to = operation.equals("move") ? GuestPath.absolute((String) arguments[1]) : null;
    trail.record(
        AuditEvent.Type.FILE_CALL,
        Details.of(Keys.OPERATION, operation)
            .with(Keys.PATH, GuestPath.absolute((String) arguments[path]))
            .with(Keys.TO, to));
  }

  public SessionObserver observer() {
    return trail.observer();
  }
}
