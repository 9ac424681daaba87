package dev.cordon.sandbox;

import dev.cordon.sandbox.internal.Interruptible;
import java.time.Duration;
import java.time.Instant;
import java.util.Collection;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.function.Consumer;
import java.util.function.Supplier;

/**
 * One sandbox, from opening to teardown.
 *
 * <pre>{@code
 * session.files().write("sales.csv", bytes);
 * ExecResult result = session.exec("wc -l sales.csv");
 * }</pre>
 *
 * <p>A workload that fails, times out or is blocked gives a result, not an exception. Once the
 * session has ended, calls that need the sandbox throw {@link SandboxException.Code#SESSION_ENDED}
 * with the reason.
 *
 * <p>A session is thread-safe and runs any number of commands at once. Interrupting a blocked call
 * stops its command.
 */
public interface SandboxSession extends AutoCloseable {
  /** Where a session is in its life. May gain constants. */
  enum State {
    OPENING,
    RUNNING,
    PAUSED,
    CLOSING,
    ENDED
  }

  /** Returns the id that listings, reports and audit events use for this session. */
  String id();

  /** Returns whom the session acts for. */
  Identity identity();

  /** Returns where the session is in its life. */
  State state();

  /** Returns the limits in force, with defaults filled in. */
  Limits limits();

  /** Describes the backend that this session runs on, which may be a fallback. */
  Capabilities capabilities();

  /**
   * Returns what the sandbox is using now. Asking is not activity, and wakes no sandbox that is
   * idle or paused. Once the session has ended, this gives its totals of CPU time and bytes.
   */
  default SessionUsage usage() {
    throw new SandboxException(
        SandboxException.Code.UNSUPPORTED, getClass().getName() + " does not implement usage.");
  }

  /** Returns when the lifetime runs out. */
  Instant expiresAt();

  /** Lengthens the lifetime, within the provider's ceiling and what a remote backend allows. */
  void extend(Duration more);

  /** Runs a shell line in {@code /workspace}, or an image's working directory, and waits for it. */
  default ExecResult exec(String shellLine) {
    return exec(Command.shell(shellLine).build());
  }

  /**
   * Runs a command and waits until its own process exits. Children that it leaves in the background
   * live on, and what they print from then on goes to {@link #takeBackgroundOutput}.
   *
   * @throws SandboxException if the working directory cannot be entered, or an output listener or
   *     the input stream throws
   */
  ExecResult exec(Command command);

  /** Like {@link #execAsync(Command)}, for a shell line. */
  default CompletableFuture<ExecResult> execAsync(String shellLine) {
    return execAsync(Command.shell(shellLine).build());
  }

  /**
   * Runs {@link #exec(Command)} on a thread of its own. Cancelling the future kills the command, as
   * does completing it in any other way, such as by {@code orTimeout}.
   */
  default CompletableFuture<ExecResult> execAsync(Command command) {
    return Interruptible.call(() -> exec(command));
  }

  /** Starts a command in the background. It has no timeout unless the command sets one. */
  SandboxProcess start(Command command);

  /** Runs Python as a notebook cell, in the default context. */
  default CodeResult runCode(String python) {
    return runCode(Snippet.python(python).build());
  }

  /**
   * Runs code as a notebook cell and waits for it. What it defines is kept for later calls in the
   * same language and context, which take turns.
   *
   * @throws SandboxException if an output listener throws, or the session already has 32
   *     interpreters
   */
  CodeResult runCode(Snippet snippet);

  /** Like {@link #runCodeAsync(Snippet)}, for Python in the default context. */
  default CompletableFuture<CodeResult> runCodeAsync(String python) {
    return runCodeAsync(Snippet.python(python).build());
  }

  /**
   * Runs {@link #runCode(Snippet)} on a thread of its own. Cancelling the future interrupts the
   * code and keeps its variables. Calls that are under way together take their turns in any order.
   */
  default CompletableFuture<CodeResult> runCodeAsync(Snippet snippet) {
    return Interruptible.call(() -> runCode(snippet));
  }

  /**
   * Kills a context's interpreters and all that they started, if it has any. The next call in that
   * context starts afresh.
   */
  void closeContext(String name);

  /**
   * Returns what has been printed outside any call since this was last asked: by the children that
   * a command left in the background, and by interpreters between calls. It keeps 32 KiB of each of
   * the two, and says where it was cut.
   */
  default String takeBackgroundOutput() {
    return "";
  }

  /** Returns the sandbox's files, as the workload sees them. */
  SandboxFiles files();

  /** Forwards a free port of this machine's loopback to a port of the sandbox's. */
  default ForwardedPort forward(int sandboxPort) {
    return forward(sandboxPort, 0);
  }

  /**
   * Forwards a port of this machine's loopback to a port of the sandbox's, until the result is
   * closed or the session ends. The server may start later, on 127.0.0.1, ::1 or every address.
   *
   * @param localPort the port of 127.0.0.1 to listen on, or 0 for any free one
   * @throws SandboxException if the local port is taken, or the session already forwards 32 ports
   */
  ForwardedPort forward(int sandboxPort, int localPort);

  /** Like {@link #forwardWithToken(int, int)}, on a free port. */
  default GuardedPort forwardWithToken(int sandboxPort) {
    return forwardWithToken(sandboxPort, 0);
  }

  /**
   * Like {@link #forward(int, int)}, for an HTTP server that only those who are given the port's
   * link or token may reach.
   */
  default GuardedPort forwardWithToken(int sandboxPort, int localPort) {
    throw new SandboxException(
        SandboxException.Code.UNSUPPORTED, "This provider's ports cannot demand a token.");
  }

  /**
   * Returns the session's desktop, and starts one of 1280x800 pixels if none is running. From then
   * on, only calls, forwarded connections and commands that have not exited keep the session from
   * being idle.
   *
   * @throws SandboxException that names the Debian packages which the image lacks, if any
   */
  default Desktop desktop() {
    throw new SandboxException(SandboxException.Code.UNSUPPORTED, "This provider has no desktop.");
  }

  /**
   * Like {@link #desktop()}, with sides of 200 to 4,096 pixels.
   *
   * @throws SandboxException if a desktop of another size is running
   */
  default Desktop desktop(int width, int height) {
    throw new SandboxException(SandboxException.Code.UNSUPPORTED, "This provider has no desktop.");
  }

  /**
   * Brings the changes in writable mounts back to this machine now, as closing also does. Nothing
   * that changed here meanwhile is overwritten or deleted: the report names what was left out.
   */
  default SyncReport syncMounts() {
    throw new SandboxException(
        SandboxException.Code.UNSUPPORTED, "This provider has no mounts. Use files().download.");
  }

  /**
   * Saves what has changed in the spec's {@link Workspace} now, as every orderly end also does. If
   * this throws, the version before stays whole.
   *
   * @return the count of changes, and the paths that could not be read
   */
  default SyncReport saveWorkspace() {
    throw new SandboxException(
        SandboxException.Code.UNSUPPORTED, "This provider has no lasting workspaces.");
  }

  /** Returns what came back from the spec's {@link Workspace}, if it names one. */
  default Optional<Restored> restored() {
    return Optional.empty();
  }

  /**
   * Makes several calls count as one, so that a {@linkplain SandboxProvider#drain drain} or another
   * replica waits for them all. If the session has ended, this throws and runs nothing.
   */
  default <T> T asOneCall(Supplier<T> calls) {
    return calls.get();
  }

  /** Returns the rules in force in their normal form, without the scopes of credentials. */
  List<String> allowlist();

  /** Returns the credentials whose grants are live, in the order in which they were granted. */
  List<Credential> credentials();

  /** Returns the host functions that the sandbox can call now. */
  default List<HostFunction> functions() {
    return List.of();
  }

  /**
   * Replaces the allowlist. Connections that it no longer allows, or that must now be inspected,
   * are cut before this returns. Grants keep their scopes.
   */
  void setAllowlist(Collection<String> rules);

  /**
   * Grants a credential. Commands and code started from now on find a stand-in token in the
   * environment variable of its name. An earlier grant of that name is revoked.
   */
  void grant(Credential credential);

  /**
   * Restarts the time to live of a grant, expired or not, and asks its source again at the next
   * use. The stand-in stays the same.
   */
  void renew(String credentialName);

  /** Ends a grant for good, and cuts the connections that rest on it. */
  void revoke(String credentialName);

  /** Returns whether an {@link Approver} may be asked about what no rule allows. */
  default boolean asksForApproval() {
    return false;
  }

  /**
   * Drops every rule and grant, which cuts every connection, and silences the approver for good.
   * Also drops each host function that does not {@linkplain HostFunction#outlastingLockDown outlast
   * this}.
   */
  void lockDown();

  /**
   * Stops every process, on a backend with {@link Capabilities.Feature#SNAPSHOTS}. Until {@link
   * #resume}, new commands, code and file calls are refused, and those under way wait. Rules and
   * grants can still be changed. The lifetime, the idle limit and timeouts keep counting.
   */
  void pause();

  /** Lets a paused session run on. It does nothing to any other. */
  void resume();

  /**
   * On a backend with {@link Capabilities.Feature#SNAPSHOTS}, writes the sandbox's memory and files
   * to a snapshot, once no code is being run in an interpreter. The session stands still for a
   * moment, and is then as it was. {@link SandboxSpec.Builder#from} opens any number of sessions
   * from the snapshot.
   */
  void save(Snapshot snapshot);

  /**
   * Calls the listener once, when teardown has finished, or at once if it already has. It may be
   * called on any thread.
   */
  void onEnd(Consumer<TeardownReport> listener);

  /** Returns why the session ended and what teardown found, once it has finished. */
  Optional<TeardownReport> teardown();

  /**
   * Revokes the grants, cuts the connections, syncs writable mounts, saves the workspace, kills the
   * sandbox, removes its state and checks each of those. It is idempotent, returns within a bounded
   * time and does not throw: see {@link #teardown()} for the outcome, which is empty for as long as
   * a backend that hangs holds teardown up.
   */
  @Override
  void close();
}
