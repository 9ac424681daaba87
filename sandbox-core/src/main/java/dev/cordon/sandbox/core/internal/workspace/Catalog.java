package dev.cordon.sandbox.core.internal.workspace;

import dev.cordon.sandbox.SandboxException;
import dev.cordon.sandbox.SandboxException.Code;
import dev.cordon.sandbox.SyncReport;
import dev.cordon.sandbox.WorkspaceId;
import dev.cordon.sandbox.WorkspaceInfo;
import dev.cordon.sandbox.Workspaces;
import dev.cordon.sandbox.core.internal.audit.Details;
import dev.cordon.sandbox.core.internal.audit.Keys;
import dev.cordon.sandbox.core.internal.store.Records;
import dev.cordon.sandbox.core.internal.time.Alarm;
import dev.cordon.sandbox.core.internal.time.Scheduler;
import dev.cordon.sandbox.core.internal.vault.Export;
import dev.cordon.sandbox.core.internal.vault.Index;
import dev.cordon.sandbox.core.internal.vault.Manifest;
import dev.cordon.sandbox.core.internal.vault.Pack;
import dev.cordon.sandbox.core.internal.vault.PackFolder;
import dev.cordon.sandbox.internal.Require;
import dev.cordon.sandbox.internal.Text;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Path;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.Objects;
import java.util.Optional;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.atomic.AtomicLong;
import java.util.concurrent.atomic.AtomicReference;
import java.util.function.Consumer;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Lists, exports, deletes, expires and re-seals the workspaces of a store. */
public final class Catalog implements Workspaces {
  /** Records an operation before it is carried out, or throws. */
  public interface Audit {
    void record(WorkspaceId id, Details details);
  }

  private interface Step {
    void take(Head head) throws IOException;
  }

  private static final Logger LOG = LoggerFactory.getLogger(Catalog.class);
  private static final Duration BETWEEN_SWEEPS = Duration.ofHours(1);
  private static final Duration PIN = Duration.ofMinutes(2);
  private static final Comparator<WorkspaceId> BY_OWNER =
      Comparator.<WorkspaceId, String>comparing(id -> id.tenant().orElse(""))
          .thenComparing(id -> id.user().orElse(""))
          .thenComparing(WorkspaceId::name);

  private final Heads heads;
  private final Records records;
  private final Audit audit;
  private final Alarm nextSweep;
  private final AtomicBoolean sweeping = new AtomicBoolean();

  Catalog(Heads heads, Scheduler clock, Audit audit) {
    this.heads = heads;
    this.audit = audit;
    records = heads.store.records();
    nextSweep = new Alarm(clock);
  }

  void keepSweeping() {
    if (!sweeping.getAndSet(true)) {
      nextSweep.set(Duration.ofMinutes(1), this::sweep);
    }
  }

  private void sweep() {
    try {
      forEach(this::expireIfDue, LOG::warn);
      heads.replica.sweep(Duration.ofDays(1));
    } catch (IOException | SandboxException e) {
      LOG.warn("Expired workspaces are left for the next sweep. {}", e.toString());
    } finally {
      nextSweep.set(BETWEEN_SWEEPS, this::sweep);
    }
  }

  public void close() {
    nextSweep.stop();
  }

  /** One damaged workspace must not hide the others. */
  private void forEach(Step step, Consumer<String> onBad) throws IOException {
    try {
      records.scan(
          Heads.FOLDER,
          entry -> {
            try {
              step.take(Head.decode(entry, "a workspace"));
            } catch (IOException e) {
              throw new UncheckedIOException(e);
            } catch (SandboxException e) {
              if (e.code() != Code.BAD_WORKSPACE) {
                throw e;
              }
              onBad.accept(e.getMessage());
            }
          });
    } catch (UncheckedIOException e) {
      throw new IOException(e.getMessage(), e);
    }
  }

  /** The record stays for one more ttl, so that a conversation which comes back is told why. */
  private boolean expireIfDue(Head head) throws IOException {
    Instant now = heads.now();
    if (head.expiresAt().isAfter(now) || heads.isHeld(head) || heads.isPinned(head)) {
      return false;
    }
    if (head.sealedRoot == null) {
      purge(head.id);
      records.delete(Heads.key(head.id), Objects.requireNonNull(head.revision));
      return true;
    }
    audit.record(head.id, Details.of(Keys.OPERATION, "expire"));
    Head emptied = new Head(head.id, now);
    emptied.revision = head.revision;
    emptied.ttl = head.ttl;
    emptied.expired = true;
    if (heads.write(emptied)) {
      heads.ask(head.holder);
      purge(head.id);
    }
    return true;
  }

  /** Deletes the blobs of a workspace that has no content, unless it has been opened anew. */
  private void purge(WorkspaceId id) throws IOException {
    PackFolder packs = heads.packs(id, () -> {});
    List<String> names = packs.names();
    // Asked after the listing. A new holder removes what it finds, and may have added its own.
    Optional<Head> head = heads.read(id);
    if (head.isEmpty() || (head.get().sealedRoot == null && head.get().holder == null)) {
      packs.delete(names);
    }
  }

  @Override
  public List<WorkspaceInfo> list() {
    List<WorkspaceInfo> all = new ArrayList<>();
    try {
      forEach(
          head -> {
            boolean open = heads.isHeld(head);
            if (!expireIfDue(head) && (open || head.sealedRoot != null)) {
              all.add(WorkspaceInfo.of(head.id, head.size, head.savedAt, head.expiresAt(), open));
            }
          },
          LOG::warn);
    } catch (IOException e) {
      throw heads.store.unavailable("list the workspaces", e);
    }
    return all.stream().sorted(Comparator.comparing(WorkspaceInfo::id, BY_OWNER)).toList();
  }

  @Override
  public SyncReport export(WorkspaceId id, Path folder) {
    Require.given(id, "A workspace's id");
    Require.given(folder, "A folder");
    Pack root = pin(id);
    audit.record(id, Details.of(Keys.OPERATION, "export").with(Keys.TO, folder.toString()));
    AtomicLong pinnedAt = new AtomicLong(System.nanoTime());
    PackFolder packs = heads.packs(id, () -> pin(id));
    return Export.run(
        new Index(packs, Manifest.read(packs, root)),
        folder,
        () -> {
          if (System.nanoTime() - pinnedAt.get() > PIN.toNanos() / 4) {
            pinnedAt.set(System.nanoTime());
            pin(id);
          }
        });
  }

  /** Keeps a holder from deleting old blobs for a while, and returns the current version. */
  private Pack pin(WorkspaceId id) {
    try {
      while (true) {
        Head head = heads.read(id).orElse(null);
        Pack root = head == null || expireIfDue(head) ? null : heads.keys.unseal(head);
        if (head == null || root == null) {
          throw new SandboxException(
              Code.NOT_FOUND,
              "Nothing is saved in " + Heads.subject(id) + ". Check its name, tenant and user.");
        }
        head.pinnedUntil = heads.now().plus(PIN);
        if (heads.write(head)) {
          return root;
        }
      }
    } catch (IOException e) {
      throw heads.store.unavailable("export " + Heads.subject(id), e);
    }
  }

  @Override
  public boolean delete(WorkspaceId id) {
    Require.given(id, "A workspace's id");
    audit.record(id, Details.of(Keys.OPERATION, "delete"));
    try {
      // The record goes first. It holds the only key, and deleting it needs no room in the store.
      Optional<Records.Entry> entry;
      do {
        entry = records.read(Heads.key(id));
      } while (entry.isPresent() && !records.delete(entry.get().key(), entry.get().revision()));
      purge(id);
      return entry.isPresent() && tellHolder(entry.get());
    } catch (IOException e) {
      throw heads.store.unavailable("delete " + Heads.subject(id), e);
    }
  }

  /** Returns whether the deleted record was of a workspace that a listing would have shown. */
  private boolean tellHolder(Records.Entry deleted) throws IOException {
    Head head;
    try {
      head = Head.decode(deleted, "a workspace");
    } catch (SandboxException damaged) {
      return true;
    }
    heads.ask(head.holder);
    return head.sealedRoot != null || head.holder != null;
  }

  @Override
  public int rotateKey() {
    AtomicInteger count = new AtomicInteger();
    AtomicInteger bad = new AtomicInteger();
    AtomicReference<String> example = new AtomicReference<>("");
    try {
      forEach(
          head -> count.addAndGet(reseal(head) ? 1 : 0),
          why -> {
            bad.incrementAndGet();
            example.set(why);
          });
    } catch (IOException e) {
      throw heads.store.unavailable("rotate the key", e);
    }
    if (bad.get() > 0) {
      throw new SandboxException(
          Code.BAD_WORKSPACE,
          "%s moved to the present key, and %s could not. %s"
              .formatted(Text.count(count.get(), "workspace"), bad, example));
    }
    return count.get();
  }

  private boolean reseal(Head listed) throws IOException {
    for (Head head = listed;
        head != null && !heads.keys.isUnderPresentKey(head);
        head = heads.read(head.id).orElse(null)) {
      head.sealedRoot = heads.keys.seal(Objects.requireNonNull(heads.keys.unseal(head)), head.id);
      audit.record(head.id, Details.of(Keys.OPERATION, "rotateKey"));
      if (heads.write(head)) {
        return true;
      }
    }
    return false;
  }
}
