package dev.cordon.sandbox.core.internal.workspace;

import dev.cordon.sandbox.AuditEvent;
import dev.cordon.sandbox.Capabilities;
import dev.cordon.sandbox.Limit;
import dev.cordon.sandbox.Mount;
import dev.cordon.sandbox.Restored;
import dev.cordon.sandbox.SandboxException;
import dev.cordon.sandbox.SandboxException.Code;
import dev.cordon.sandbox.SandboxFiles;
import dev.cordon.sandbox.SandboxSpec;
import dev.cordon.sandbox.Snapshot;
import dev.cordon.sandbox.SyncReport;
import dev.cordon.sandbox.core.internal.HeapBudget;
import dev.cordon.sandbox.core.internal.Threads;
import dev.cordon.sandbox.core.internal.audit.Details;
import dev.cordon.sandbox.core.internal.audit.Keys;
import dev.cordon.sandbox.core.internal.audit.Recorder;
import dev.cordon.sandbox.core.internal.engine.EndCause;
import dev.cordon.sandbox.core.internal.engine.Lifecycle;
import dev.cordon.sandbox.core.internal.machine.BootConfig;
import dev.cordon.sandbox.core.internal.observe.SessionObserver;
import dev.cordon.sandbox.core.internal.vault.Compaction;
import dev.cordon.sandbox.core.internal.vault.Draft;
import dev.cordon.sandbox.core.internal.vault.Index;
import dev.cordon.sandbox.core.internal.vault.Manifest;
import dev.cordon.sandbox.core.internal.vault.Memory;
import dev.cordon.sandbox.core.internal.vault.PackWriter;
import dev.cordon.sandbox.internal.Text;
import java.io.EOFException;
import java.io.IOException;
import java.io.InputStream;
import java.time.Duration;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.Set;
import java.util.TreeMap;
import java.util.concurrent.locks.ReentrantLock;
import java.util.function.BooleanSupplier;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** One session's workspace: restores it, saves it, and lets go of it. One save runs at a time. */
public final class LastingWorkspace {
  /** The least time that the save at a session's end is given. */
  public static final Duration FOR_THE_LAST_SAVE = Duration.ofMinutes(5);

  private static final Logger LOG = LoggerFactory.getLogger(LastingWorkspace.class);
  private static final String LOST = "Changes since the last save were not kept";

  private final Hold hold;
  private final Lifecycle lifecycle;
  private final Recorder trail;
  private final SessionObserver observer;
  private final HeapBudget heap;
  private final String fit;
  private final boolean keepsVariables;
  private final @Nullable Memory startsFrom;
  private final ReentrantLock turn = new ReentrantLock();
  private volatile @Nullable SandboxTree tree;
  private volatile Optional<String> problem = Optional.of(LOST + ".");
  private @Nullable Memory memory;
  private boolean atTheEnd;
  private boolean live;
  private boolean ended;

  /** Makes it for one attempt at opening, which may start from the memory that was kept. */
  public LastingWorkspace(
      Hold hold,
      boolean mayUseMemory,
      SandboxSpec spec,
      Capabilities backend,
      Lifecycle lifecycle,
      Recorder trail,
      SessionObserver observer,
      HeapBudget heap) {
    this.hold = hold;
    this.lifecycle = lifecycle;
    this.trail = trail;
    this.observer = observer;
    this.heap = heap;
    fit = fit(spec, backend);
    keepsVariables = keepsVariables(hold, spec, backend);
    startsFrom = mayUseMemory && hasMemory(hold, spec, backend) ? hold.manifest().memory() : null;
  }

  private static boolean keepsVariables(Hold hold, SandboxSpec spec, Capabilities backend) {
    return hold.settings.keepsVariables()
        && backend.has(Capabilities.Feature.SNAPSHOTS)
        && spec.mounts().stream().noneMatch(Mount::isWritable);
  }

  /** Says whether the workspace has kept a sandbox that this spec could start from. */
  public static boolean hasMemory(Hold hold, SandboxSpec spec, Capabilities backend) {
    Memory kept = hold.manifest().memory();
    return kept != null
        && keepsVariables(hold, spec, backend)
        && kept.fit().equals(fit(spec, backend));
  }

  private static String fit(SandboxSpec spec, Capabilities backend) {
    return Text.sha256(
        String.join(
            "\n",
            backend.runtime(),
            // Processes and variables that one agent was given must not pass to another.
            spec.identity().agent(),
            new TreeMap<>(spec.env()).toString(),
            BootConfig.of(spec).toString(),
            spec.snapshot().map(Snapshot::toString).orElse("")));
  }

  public static SandboxException doesNotFit(SandboxSpec spec) {
    return new SandboxException(
        Code.LIMIT_EXCEEDED,
        "The workspace's files do not fit in the sandbox (%s). They stay in the store. Raise the limit."
            .formatted(spec.limits().describe(Limit.DISK)));
  }

  /** Returns the snapshot that the sandbox is to start from, if there is one. */
  public Optional<InputStream> memory() {
    return Optional.ofNullable(startsFrom).map(kept -> kept.open(hold.packs));
  }

  public Restored restored() {
    return startsFrom == null
        ? hold.found()
        : Restored.of(Restored.Kept.VARIABLES, hold.found().isComplete());
  }

  /** Puts the files into a sandbox that has just started, unless they came with its memory. */
  public void restore(SandboxTree into) {
    tree = into;
    trail.record(
        AuditEvent.Type.WORKSPACE_OPENED,
        Details.of(Keys.WORKSPACE, hold.settings.toString())
            .with(Keys.KEPT, restored().kept())
            .with(Keys.VERSION, hold.version()));
    lifecycle.beginCall();
    try {
      if (restored().kept() == Restored.Kept.FILES) {
        observer.workspace(
            "restore",
            () -> {
              into.restore(new Index(hold.packs, hold.manifest()));
              return true;
            });
      } else {
        into.start();
      }
    } catch (IOException e) {
      throw failure("restore", e);
    } finally {
      lifecycle.endCall();
    }
  }

  /** Is the last step of opening. From here on, the session's end saves and lets go. */
  public void opened(Hold.Owner session) {
    if (hold.manifest().memory() == null) {
      hold.markOpened();
    } else {
      // Or a later session could start from variables that this one has since changed.
      try (PackWriter packs = new PackWriter(hold.packs, heap)) {
        hold.commit(hold.manifest().with(null), packs);
      }
    }
    synchronized (this) {
      live = !ended;
    }
    if (isLive()) {
      hold.belongTo(session);
    } else {
      lifecycle.use();
    }
  }

  /** Says whether the sandbox may hold changes that are to be saved. */
  public synchronized boolean isLive() {
    return live;
  }

  public SyncReport save() {
    try {
      turn.lockInterruptibly();
    } catch (InterruptedException e) {
      throw Threads.interrupted("waiting for another save");
    }
    try {
      lifecycle.use();
      return save(null);
    } finally {
      turn.unlock();
    }
  }

  private SyncReport save(@Nullable Memory kept) {
    SandboxTree source = Objects.requireNonNull(tree);
    boolean saved = false;
    try {
      SyncReport report = observer.workspace("save", () -> store(source, kept));
      saved = true;
      return report;
    } catch (IOException e) {
      throw recorded(failure("save", e));
    } catch (SandboxException e) {
      throw recorded(Thread.interrupted() ? Threads.interrupted("saving a workspace") : e);
    } finally {
      if (!saved) {
        source.forget();
      }
    }
  }

  private SyncReport store(SandboxTree source, @Nullable Memory kept) throws IOException {
    hold.confirm();
    SyncReport report;
    try (PackWriter packs = new PackWriter(hold.packs, heap)) {
      Draft draft =
          new Draft(new Index(hold.packs, hold.manifest()), packs, hold.settings.maxSize());
      source.describe(draft);
      report = draft.report();
      if (report.changed() == 0 && kept == null) {
        return report;
      }
      hold.commit(draft.finish().with(kept), packs);
      trail.record(
          AuditEvent.Type.WORKSPACE_SAVED,
          Details.of(Keys.WORKSPACE, hold.id.name())
              .with(Keys.VERSION, hold.version())
              .with(Keys.CHANGED, report.changed())
              .with(Keys.LEFT_OUT, report.leftOut().size())
              .with(Keys.SIZE, hold.manifest().size())
              .with(Keys.STORED, packs.storedBytes())
              .with(Keys.KEPT, kept == null ? Restored.Kept.FILES : Restored.Kept.VARIABLES));
    }
    compact();
    hold.tidy();
    return report;
  }

  private void compact() {
    Manifest saved = hold.manifest();
    Set<Long> poor = saved.worthRewriting();
    if (!poor.isEmpty()) {
      try (PackWriter packs = new PackWriter(hold.packs, heap)) {
        Manifest compacted = Compaction.without(poor, new Index(hold.packs, saved), packs);
        hold.commit(compacted.with(saved.memory()), packs);
      } catch (SandboxException e) {
        LOG.warn("A workspace was saved, and is left to be compacted later. {}", e.getMessage());
      }
    }
  }

  private SandboxException recorded(SandboxException failure) {
    trail.refused(AuditEvent.Type.CHANGE_REFUSED, failure);
    return failure;
  }

  private SandboxException failure(String verb, IOException e) {
    if (Thread.interrupted()) {
      return Threads.interrupted("trying to " + verb + " a workspace");
    }
    String why =
        e instanceof EOFException
            ? "The sandbox broke the call off"
            : Text.printable(String.valueOf(e.getMessage()));
    return lifecycle
        .cause()
        // The end is the occasion of the last save, and not why it failed.
        .filter(cause -> !atTheEnd)
        .map(EndCause::exception)
        .orElseGet(
            () ->
                new SandboxException(
                    Code.IO_FAILED,
                    "Cannot %s %s: %s.".formatted(verb, Heads.subject(hold.id), why),
                    e));
  }

  /**
   * Tries to end the session, having first stored its memory where that is wanted and works.
   *
   * @param end says whether it did end the session, which it must not after another call
   */
  public boolean endKeepingVariables(SandboxFiles.Content snapshot, BooleanSupplier end) {
    if (!keepsVariables) {
      return end.getAsBoolean();
    }
    turn.lock();
    try (PackWriter packs = new PackWriter(hold.packs, heap)) {
      // A drain and a takeover often come together, and the first has stored the memory.
      if (lifecycle.cause().isPresent()) {
        return true;
      }
      try {
        long room = hold.settings.maxSize() - hold.manifest().size();
        memory = observer.workspace("save_memory", () -> Memory.store(fit, snapshot, packs, room));
      } catch (IOException | SandboxException e) {
        LOG.warn("Only the files of {} are kept. {}", Heads.subject(hold.id), e.getMessage());
      }
      // Any other end stops and kills the workload, perhaps before its memory was read.
      memory = lifecycle.cause().isEmpty() ? memory : null;
      boolean ends = end.getAsBoolean();
      memory = ends ? memory : null;
      packs.keep(memory != null);
      return ends;
    } finally {
      turn.unlock();
    }
  }

  /** Saves after an orderly end, once the workload has been killed. */
  public void saveAtTheEnd() {
    turn.lock();
    try {
      atTheEnd = true;
      Map<String, String> leftOut = save(memory).leftOut();
      problem =
          leftOut.entrySet().stream()
              .findFirst()
              .map(
                  first ->
                      "Some paths were not saved, such as %s: %s."
                          .formatted(Text.quote(first.getKey()), first.getValue()));
    } catch (SandboxException e) {
      problem = Optional.of(LOST + ". " + e.getMessage());
    } finally {
      turn.unlock();
    }
  }

  /** Lets go of the workspace once the sandbox is gone, and says what was not saved. */
  public Optional<String> release() {
    synchronized (this) {
      ended = true;
      if (!live) {
        return Optional.empty();
      }
    }
    // A save that is still under way is fenced by this, or else has been made whole.
    hold.release(problem.isEmpty());
    return problem;
  }
}
