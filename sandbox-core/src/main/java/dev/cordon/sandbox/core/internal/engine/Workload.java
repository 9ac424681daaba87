package dev.cordon.sandbox.core.internal.engine;

import dev.cordon.sandbox.CodeResult;
import dev.cordon.sandbox.Command;
import dev.cordon.sandbox.ExecResult;
import dev.cordon.sandbox.ForwardedPort;
import dev.cordon.sandbox.Limits;
import dev.cordon.sandbox.SandboxFiles;
import dev.cordon.sandbox.SandboxProcess;
import dev.cordon.sandbox.SandboxSpec;
import dev.cordon.sandbox.SessionUsage;
import dev.cordon.sandbox.Snippet;
import dev.cordon.sandbox.SyncReport;
import dev.cordon.sandbox.TeardownReport.Check;
import dev.cordon.sandbox.core.internal.HeapBudget;
import dev.cordon.sandbox.core.internal.audit.AuditTrail;
import dev.cordon.sandbox.core.internal.audit.Recorder;
import dev.cordon.sandbox.core.internal.egress.Egress;
import dev.cordon.sandbox.core.internal.function.Functions;
import dev.cordon.sandbox.core.internal.workspace.LastingWorkspace;
import dev.cordon.sandbox.core.internal.workspace.SandboxTree;
import dev.cordon.sandbox.core.spi.Remains;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.time.Duration;
import java.util.Map;
import java.util.Optional;
import java.util.function.Consumer;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/**
 * What runs one session's commands and code and holds its files: a machine with a supervisor, or
 * the testkit's scripts. It decides nothing. The {@link Session} admits and records each call
 * first.
 *
 * <p>The methods stand in the order of a session's life.
 */
public interface Workload extends Egress.Listener {
  /** What a workload is given of its session. */
  record Context(
      Lifecycle lifecycle,
      SandboxSpec spec,
      Settings settings,
      AuditTrail trail,
      Egress egress,
      Functions functions,
      Lease lease,
      HeapBudget heap,
      @Nullable LastingWorkspace workspace) {}

  /** The limits that are in force, and the image if the backend knows more than the spec says. */
  record Started(Limits limits, Optional<String> image) {}

  /** A port of this machine that leads into the sandbox. */
  interface Port extends ForwardedPort {
    /** Starts taking connections. The action runs once the port and all of them have closed. */
    void serve(Recorder connections, Runnable onClosed);
  }

  Lifecycle lifecycle();

  /** Returns whether it was started in a pool, before its session was known. */
  default boolean isPooled() {
    return false;
  }

  /** Is called once, under the engine's lock, before any method below. */
  void attach(Context session);

  /** Starts the sandbox, from what {@link #save} wrote if that is given. No workload runs yet. */
  Started start(@Nullable InputStream saved) throws IOException;

  /** Returns the files that a lasting workspace keeps. It is called once, after {@link #start}. */
  SandboxTree tree();

  /** Gives the sandbox its session's variables, certificates and mounts. */
  void bind();

  /** Shows later commands the grants' present stand-ins, without waiting. */
  default void grantsChanged() {}

  /** Starts a command. The listener hears its result before any caller does. */
  SandboxProcess launch(
      Command command, boolean background, @Nullable Duration timeout, Consumer<ExecResult> onExit);

  /** Runs code. It asks for the listener when the code's turn has come, before running any. */
  CodeResult runCode(Snippet snippet, Duration timeout, Supplier<Consumer<CodeResult>> onStart);

  void closeContext(String name);

  String takeBackgroundOutput();

  SandboxFiles files();

  Port listen(int sandboxPort, int localPort);

  SyncReport syncMounts();

  /** Returns for how long nothing has been running. It is not asked while paused. */
  Duration quietFor();

  /** Fills in what it can tell without waking the sandbox. */
  default void measure(SessionUsage.Builder usage) {}

  /** Moves the deadlines that hold while the JVM cannot act, or throws. */
  default void extend(Duration remaining) {}

  default void leaseChanged() {}

  default void pause() {}

  default void resume() {}

  void save(OutputStream out) throws IOException;

  /** Stops the workload and cuts its connections, without waiting. It is called for every cause. */
  void cutOff(EndCause cause);

  /** Returns the most that syncing the mounts and saving the workspace may add to teardown. */
  default Duration longestSync() {
    return Duration.ZERO;
  }

  /** Syncs and saves if the cause allows that, and destroys the sandbox, within a bounded time. */
  Remains destroy(EndCause cause);

  /** Tells calls under way the final cause, and returns the checks that failed in this JVM. */
  default Map<Check, String> finish(EndCause cause) {
    return Map.of();
  }

  /** Records what the sandbox did last, for as long as the sinks take. */
  default void drainTrace() {}
}
