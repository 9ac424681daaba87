package dev.cordon.sandbox.core.internal.guest;

import dev.cordon.sandbox.AuditEvent;
import dev.cordon.sandbox.Command;
import dev.cordon.sandbox.Denial;
import dev.cordon.sandbox.ExecResult;
import dev.cordon.sandbox.Limit;
import dev.cordon.sandbox.Limits;
import dev.cordon.sandbox.SandboxProcess;
import dev.cordon.sandbox.core.internal.RateLimit;
import dev.cordon.sandbox.core.internal.Threads;
import dev.cordon.sandbox.core.internal.audit.AuditTrail;
import java.time.Duration;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import org.jspecify.annotations.Nullable;

/** A session's running commands, each of which hears of what befalls the session meanwhile. */
public final class Commands {
  private final Supervisor supervisor;
  private final Limits limits;
  private final AuditTrail trail;
  private final RateLimit starvations = new RateLimit(1, 10);
  private final Set<RunningCommand> running = ConcurrentHashMap.newKeySet();

  public Commands(Supervisor supervisor, Limits limits, AuditTrail trail) {
    this.supervisor = supervisor;
    this.limits = limits;
    this.trail = trail;
  }

  public ExecResult exec(Command command) {
    return launch(command, false, command.timeout().orElse(limits.commandTimeout())).waitFor();
  }

  public SandboxProcess start(Command command) {
    RunningCommand process = launch(command, true, command.timeout().orElse(null));
    process.awaitStart();
    return process;
  }

  private RunningCommand launch(Command command, boolean background, @Nullable Duration timeout) {
    RunningCommand process = new RunningCommand(supervisor, limits, command, this::recordLimits);
    // Listed first: a session that ends from here on tells it, and one that has ended throws.
    running.add(process);
    Threads.whenDone(process.result(), () -> running.remove(process));
    try {
      supervisor.use();
      process.launch(background, timeout);
    } catch (RuntimeException e) {
      running.remove(process);
      throw e;
    }
    return process;
  }

  private void recordLimits(ExecResult result) {
    result.limitsHit().forEach(this::recordLimit);
  }

  /** Records that a command's leftover child was killed for its memory. It is the guest's word. */
  public void leftoverStarved() {
    if (starvations.tryTake()) {
      recordLimit(Limit.MEMORY);
    }
  }

  private void recordLimit(Limit limit) {
    trail.record(AuditEvent.Type.LIMIT_HIT, "limit", limit);
  }

  public void denied(Denial denial) {
    running.forEach(command -> command.outcome().denied(denial));
  }

  public void hit(Limit limit) {
    running.forEach(command -> command.outcome().hit(limit));
  }

  public void throttled(Duration time) {
    running.forEach(command -> command.outcome().throttled(time));
  }

  public void sessionEnded(EndCause cause) {
    running.forEach(command -> command.finish(cause));
  }
}
