package dev.cordon.sandbox.testkit;

import dev.cordon.sandbox.Capabilities;
import dev.cordon.sandbox.CodeResult;
import dev.cordon.sandbox.Command;
import dev.cordon.sandbox.Credential;
import dev.cordon.sandbox.Desktop;
import dev.cordon.sandbox.ExecResult;
import dev.cordon.sandbox.ForwardedPort;
import dev.cordon.sandbox.GuardedPort;
import dev.cordon.sandbox.HostFunction;
import dev.cordon.sandbox.Identity;
import dev.cordon.sandbox.Limits;
import dev.cordon.sandbox.Restored;
import dev.cordon.sandbox.SandboxException;
import dev.cordon.sandbox.SandboxFiles;
import dev.cordon.sandbox.SandboxProcess;
import dev.cordon.sandbox.SandboxSession;
import dev.cordon.sandbox.SandboxSpec;
import dev.cordon.sandbox.SessionUsage;
import dev.cordon.sandbox.Snapshot;
import dev.cordon.sandbox.Snippet;
import dev.cordon.sandbox.SyncReport;
import dev.cordon.sandbox.TeardownReport;
import dev.cordon.sandbox.core.internal.engine.EndCause;
import dev.cordon.sandbox.internal.Require;
import java.time.Duration;
import java.time.Instant;
import java.util.Collection;
import java.util.List;
import java.util.Objects;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.function.Consumer;
import java.util.function.Supplier;

/**
 * A session of a {@link FakeSandboxes}, with a few more methods for the test.
 *
 * <pre>{@code
 * FakeSession session = sandboxes.sessions().get(0);
 * assertEquals(List.of("api.example.com"), session.spec().allowlist());
 * assertArrayEquals(csv, session.file("sales.csv"));
 * }</pre>
 *
 * <p>Once it has ended it refuses calls, as a real one does. The test's own methods still answer,
 * and they are neither audited nor counted as activity.
 */
public final class FakeSession implements SandboxSession {
  private final SandboxSession real;
  private final ScriptedWorkload sandbox;
  private final SandboxSpec spec;
  private final Capabilities backend;
  private final AssertionError leak;

  FakeSession(String id, SandboxSpec spec, Setting setting, Capabilities backend) {
    this.spec = spec;
    this.backend = backend;
    sandbox = Objects.requireNonNull(setting.opening.remove(id));
    real = sandbox.real.join();
    sandbox.opened.complete(this);
    // Made now, so that its stack trace shows who opened the session.
    leak =
        new AssertionError(
            "The session %s (%s) was opened and never closed. Close it, as with try-with-resources."
                .formatted(id, spec.identity()));
  }

  /** Returns the spec that it was opened with, as the ceiling admitted it. */
  public SandboxSpec spec() {
    return spec;
  }

  /** Returns this session's commands and code, in the order in which they began. */
  public List<Call> calls() {
    return sandbox.setting.journal.calls.all().stream()
        .filter(call -> equals(call.session()))
        .toList();
  }

  /**
   * Returns a file's content, as it is now or as it was when the session ended.
   *
   * @throws SandboxException if there is no such file
   */
  public byte[] file(String path) {
    synchronized (sandbox.lock()) {
      return MemoryFiles.attempt("read", path, sandbox.disk::read).clone();
    }
  }

  /** Returns all the text that has been typed on its {@link #desktop}, which no event holds. */
  public String typedText() {
    return sandbox.display.typed();
  }

  /** Prints outside any call, for {@link #takeBackgroundOutput} to return. */
  public void printInBackground(String text) {
    synchronized (sandbox.lock()) {
      sandbox.background.append(text);
    }
  }

  /** Sets the CPU time and the bytes of memory that {@link #usage} and the teardown report give. */
  public void setUsage(Duration cpuTime, long memory) {
    sandbox.cpuTime = Require.given(cpuTime, "A CPU time");
    sandbox.memory = memory;
  }

  /** Makes the sandbox die now, under whatever is running. */
  public void crash() {
    sandbox.lifecycle.end(EndCause.of(TeardownReport.Reason.SANDBOX_FAILED, "The sandbox died."));
  }

  @Override
  public String id() {
    return real.id();
  }

  @Override
  public Identity identity() {
    return real.identity();
  }

  @Override
  public State state() {
    return real.state();
  }

  @Override
  public Limits limits() {
    return real.limits();
  }

  @Override
  public Capabilities capabilities() {
    return backend;
  }

  @Override
  public SessionUsage usage() {
    return real.usage();
  }

  @Override
  public Instant expiresAt() {
    return real.expiresAt();
  }

  @Override
  public void extend(Duration more) {
    real.extend(more);
  }

  @Override
  public ExecResult exec(Command command) {
    return real.exec(command);
  }

  @Override
  public CompletableFuture<ExecResult> execAsync(Command command) {
    return real.execAsync(command);
  }

  @Override
  public CompletableFuture<CodeResult> runCodeAsync(Snippet snippet) {
    return real.runCodeAsync(snippet);
  }

  @Override
  public SandboxProcess start(Command command) {
    return real.start(command);
  }

  @Override
  public CodeResult runCode(Snippet snippet) {
    return real.runCode(snippet);
  }

  @Override
  public void closeContext(String name) {
    real.closeContext(name);
  }

  @Override
  public String takeBackgroundOutput() {
    return real.takeBackgroundOutput();
  }

  @Override
  public SandboxFiles files() {
    return real.files();
  }

  /**
   * Opens no socket. The address is that of the server which a script has {@linkplain Script#listen
   * put behind the port}, or else has the local port that was asked for, even if that is 0.
   */
  @Override
  public ForwardedPort forward(int sandboxPort, int localPort) {
    return real.forward(sandboxPort, localPort);
  }

  /** Like {@link #forward(int, int)}. It has a link and a token, which nothing checks. */
  @Override
  public GuardedPort forwardWithToken(int sandboxPort, int localPort) {
    return real.forwardWithToken(sandboxPort, localPort);
  }

  /** Returns a black screen. Actions are checked and recorded as on a real one, and run nothing. */
  @Override
  public Desktop desktop() {
    return real.desktop();
  }

  @Override
  public Desktop desktop(int width, int height) {
    return real.desktop(width, height);
  }

  @Override
  public SyncReport syncMounts() {
    return real.syncMounts();
  }

  @Override
  public SyncReport saveWorkspace() {
    return real.saveWorkspace();
  }

  @Override
  public Optional<Restored> restored() {
    return real.restored();
  }

  @Override
  public <T> T asOneCall(Supplier<T> calls) {
    return real.asOneCall(calls);
  }

  @Override
  public boolean asksForApproval() {
    return real.asksForApproval();
  }

  @Override
  public List<String> allowlist() {
    return real.allowlist();
  }

  @Override
  public List<Credential> credentials() {
    return real.credentials();
  }

  @Override
  public void setAllowlist(Collection<String> rules) {
    real.setAllowlist(rules);
  }

  @Override
  public void grant(Credential credential) {
    real.grant(credential);
  }

  @Override
  public void renew(String credentialName) {
    real.renew(credentialName);
  }

  @Override
  public void revoke(String credentialName) {
    real.revoke(credentialName);
  }

  @Override
  public List<HostFunction> functions() {
    return real.functions();
  }

  @Override
  public void lockDown() {
    real.lockDown();
  }

  @Override
  public void pause() {
    real.pause();
  }

  @Override
  public void resume() {
    real.resume();
  }

  @Override
  public void save(Snapshot snapshot) {
    real.save(snapshot);
  }

  @Override
  public Optional<TeardownReport> teardown() {
    return real.teardown();
  }

  @Override
  public void close() {
    real.close();
  }

  @Override
  public String toString() {
    return real.toString();
  }

  @Override
  public void onEnd(Consumer<TeardownReport> listener) {
    real.onEnd(
        report -> {
          try {
            listener.accept(report);
          } catch (AssertionError e) {
            sandbox.setting.journal.failures.add(e);
          }
        });
  }

  AssertionError leak() {
    return leak;
  }
}
