package dev.cordon.sandbox.testkit;

import dev.cordon.sandbox.CodeResult;
import dev.cordon.sandbox.Command;
import dev.cordon.sandbox.Denial;
import dev.cordon.sandbox.ExecResult;
import dev.cordon.sandbox.Limit;
import dev.cordon.sandbox.Limits;
import dev.cordon.sandbox.Mount;
import dev.cordon.sandbox.SandboxFiles;
import dev.cordon.sandbox.SandboxProcess;
import dev.cordon.sandbox.SandboxSession;
import dev.cordon.sandbox.SandboxSpec;
import dev.cordon.sandbox.SessionUsage;
import dev.cordon.sandbox.Snippet;
import dev.cordon.sandbox.SyncReport;
import dev.cordon.sandbox.TeardownReport.Check;
import dev.cordon.sandbox.core.internal.engine.EndCause;
import dev.cordon.sandbox.core.internal.engine.Lifecycle;
import dev.cordon.sandbox.core.internal.engine.Workload;
import dev.cordon.sandbox.core.internal.mount.CopiedMounts;
import dev.cordon.sandbox.core.internal.mount.MountSite;
import dev.cordon.sandbox.core.internal.snapshot.SnapshotFile;
import dev.cordon.sandbox.core.internal.workspace.LastingWorkspace;
import dev.cordon.sandbox.core.internal.workspace.SandboxTree;
import dev.cordon.sandbox.core.spi.Remains;
import java.io.DataInputStream;
import java.io.DataOutputStream;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.nio.file.Files;
import java.time.Duration;
import java.time.Instant;
import java.util.Comparator;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.function.Consumer;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/**
 * What stands in for one sandbox under the real engine: scripts, and files in memory.
 *
 * <p>Its lock guards the disk and each run. Listeners for output are called without the lock, so
 * that the application's own locks cannot deadlock with it.
 */
final class ScriptedWorkload implements Workload {

  final Setting setting;
  final Lifecycle lifecycle;
  final Disk disk;
  final Ports ports = new Ports();
  final BlankDisplay display = new BlankDisplay();
  final Set<Run> runs = new LinkedHashSet<>();
  final CompletableFuture<SandboxSession> real = new CompletableFuture<>();
  final CompletableFuture<FakeSession> opened = new CompletableFuture<>();
  final StringBuilder background = new StringBuilder();
  Instant lastBusy;
  volatile Duration cpuTime = Duration.ZERO;
  volatile long memory;
  private final Contexts contexts = new Contexts(this);
  private final MemoryFiles files;
  private @Nullable Context session;
  private @Nullable CopiedMounts mounts;

  ScriptedWorkload(Setting setting, SandboxSpec spec) {
    this.setting = setting;
    lifecycle = new Lifecycle(setting);
    lastBusy = setting.time.instant();
    disk = new Disk(spec.limits(), spec.runsAsRoot(), setting.time);
    files = new MemoryFiles(this, lifecycle::useAwake);
  }

  Context session() {
    return Objects.requireNonNull(session);
  }

  /** Shares the trail's monitor, so that a sink may call its session while another thread does. */
  Object lock() {
    return session().trail();
  }

  Limits limits() {
    return session().lease().limits();
  }

  @Override
  public Lifecycle lifecycle() {
    return lifecycle;
  }

  @Override
  public void attach(Context context) {
    session = context;
  }

  @Override
  public Started start(@Nullable InputStream saved) throws IOException {
    lifecycle.use();
    if (saved != null) {
      DataInputStream in = new DataInputStream(saved);
      SandboxSpec spec = session().spec();
      if (in.readBoolean() != spec.runsAsRoot()) {
        throw SnapshotFile.refusal(
            spec.snapshot().orElseThrow(),
            "it was saved %s root: true. Give the spec the same"
                .formatted(spec.runsAsRoot() ? "without" : "with"));
      }
      disk.readFrom(in);
    }
    return new Started(limits(), Optional.empty());
  }

  @Override
  public SandboxTree tree() {
    return new DiskTree(this);
  }

  @Override
  public void bind() {
    Context own = session();
    List<Mount> all = own.spec().mounts();
    List<Mount> real =
        all.stream()
            .filter(mount -> setting.realMounts && Files.isDirectory(mount.source()))
            .toList();
    // A sync comes after the session has stopped taking calls.
    MemoryFiles ungated = new MemoryFiles(this, () -> {});
    synchronized (lock()) {
      for (Mount mount : all.stream().sorted(Comparator.comparing(Mount::target)).toList()) {
        disk.mount(
            mount,
            () -> {
              if (!mount.isWritable() && real.contains(mount)) {
                ungated.upload(mount.source(), mount.target());
              }
            });
      }
      mounts = new CopiedMounts(own, real, MountSite.of(ungated));
      mounts.fill();
    }
  }

  @Override
  public SandboxProcess launch(
      Command command,
      boolean background,
      @Nullable Duration timeout,
      Consumer<ExecResult> onExit) {
    return new CommandRun(this, command, timeout, onExit).begin(background);
  }

  @Override
  public CodeResult runCode(
      Snippet snippet, Duration timeout, Supplier<Consumer<CodeResult>> onStart) {
    return contexts.run(
        snippet, afterALoss -> new CodeRun(this, snippet, timeout, afterALoss, onStart.get()));
  }

  @Override
  public void closeContext(String name) {
    synchronized (lock()) {
      contexts.close(name);
    }
  }

  @Override
  public String takeBackgroundOutput() {
    synchronized (lock()) {
      String printed = background.toString();
      background.setLength(0);
      return printed;
    }
  }

  @Override
  public SandboxFiles files() {
    return files;
  }

  @Override
  public Port listen(int sandboxPort, int localPort) {
    return ports.open(sandboxPort, localPort);
  }

  @Override
  public SyncReport syncMounts() {
    synchronized (lock()) {
      return Objects.requireNonNull(mounts).sync();
    }
  }

  @Override
  public Duration quietFor() {
    synchronized (lock()) {
      return runs.isEmpty() ? Duration.between(lastBusy, setting.time.instant()) : Duration.ZERO;
    }
  }

  @Override
  public void measure(SessionUsage.Builder usage) {
    synchronized (lock()) {
      usage.cpuTime(cpuTime).memory(memory).disk(disk.used()).processes(runs.size());
    }
  }

  @Override
  public void save(OutputStream out) throws IOException {
    synchronized (lock()) {
      DataOutputStream data = new DataOutputStream(out);
      data.writeBoolean(session().spec().runsAsRoot());
      disk.writeTo(data);
    }
  }

  @Override
  public void denied(Denial denial) {
    synchronized (lock()) {
      runs.forEach(run -> run.outcome.denied(denial));
    }
  }

  @Override
  public void hit(Limit limit) {
    synchronized (lock()) {
      runs.forEach(run -> run.outcome.hit(limit));
    }
  }

  @Override
  public void cutOff(EndCause cause) {
    ports.closeAll();
    synchronized (lock()) {
      List.copyOf(runs)
          .forEach(run -> run.finish(Exit.sessionEnded(lifecycle.cause().orElse(cause))));
      lock().notifyAll();
    }
  }

  @Override
  public Remains destroy(EndCause cause) {
    Optional<String> unsynced = Optional.empty();
    synchronized (lock()) {
      if (mounts != null && mounts.isLive()) {
        mounts.noteTheEnd();
        unsynced =
            cause.isOrderly() ? mounts.syncAtTheEnd(cause, true, () -> false) : mounts.abandon();
      }
    }
    LastingWorkspace workspace = session().workspace();
    if (workspace != null && workspace.isLive() && cause.isOrderly()) {
      workspace.saveAtTheEnd();
    }
    return Remains.of(unsynced.map(why -> Map.of(Check.MOUNTS_SYNCED, why)).orElse(Map.of()))
        .withUsage(cpuTime, memory);
  }
}
