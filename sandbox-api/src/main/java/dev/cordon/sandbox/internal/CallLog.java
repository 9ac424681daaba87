package dev.cordon.sandbox.internal;

import dev.cordon.sandbox.AuditEvent;
import dev.cordon.sandbox.CodeResult;
import dev.cordon.sandbox.Command;
import dev.cordon.sandbox.ExecResult;
import dev.cordon.sandbox.Limit;
import dev.cordon.sandbox.SandboxFiles;
import dev.cordon.sandbox.Snippet;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.concurrent.atomic.AtomicLong;

/**
 * Records the application's calls: each before it is made, and how commands and code ended. One
 * that the session's end cuts short has no end of its own.
 */
public final class CallLog {
  private final Recorder trail;
  private final AtomicLong calls = new AtomicLong();

  public CallLog(Recorder trail) {
    this.trail = trail;
  }

  /** Returns the number by which the end refers to this start. */
  public long commandStarted(Command command) {
    long call = calls.incrementAndGet();
    String line = command.shellLine().orElseGet(() -> Text.commandLine(command.arguments()));
    String cwd = GuestPath.absolute(command.cwd().orElse("."));
    List<Object> details = new ArrayList<>(List.of("call", call, "command", line, "cwd", cwd));
    command.terminal().ifPresent(size -> Collections.addAll(details, "terminal", size));
    trail.record(AuditEvent.Type.COMMAND_STARTED, details.toArray());
    return call;
  }

  public void commandEnded(long call, ExecResult result) {
    if (result.ending() != ExecResult.Ending.SESSION_ENDED) {
      result.limitsHit().forEach(this::limitHit);
      trail.record(
          AuditEvent.Type.COMMAND_ENDED,
          "call",
          call,
          "ending",
          result.ending(),
          "exitCode",
          result.exitCode(),
          "durationMillis",
          result.duration().toMillis());
    }
  }

  public long codeStarted(Snippet snippet) {
    long call = calls.incrementAndGet();
    trail.record(
        AuditEvent.Type.CODE_STARTED,
        "call",
        call,
        "language",
        snippet.language(),
        "context",
        snippet.context(),
        "code",
        snippet.code());
    return call;
  }

  public void codeEnded(long call, CodeResult result) {
    if (result.ending() != CodeResult.Ending.SESSION_ENDED) {
      result.limitsHit().forEach(this::limitHit);
      trail.record(
          AuditEvent.Type.CODE_ENDED,
          "call",
          call,
          "ending",
          result.ending(),
          "stateLost",
          result.stateLost(),
          "durationMillis",
          result.duration().toMillis());
    }
  }

  public void restartCount() {
    calls.set(0);
  }

  public void limitHit(Limit limit) {
    trail.record(AuditEvent.Type.LIMIT_HIT, "limit", limit);
  }

  /** Returns the same files, with each call recorded. */
  public SandboxFiles recording(SandboxFiles files) {
    return new RecordedFiles(files, trail);
  }
}
