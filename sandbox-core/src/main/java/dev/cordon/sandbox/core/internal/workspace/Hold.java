package dev.cordon.sandbox.core.internal.workspace;

import dev.cordon.sandbox.Restored;
import dev.cordon.sandbox.SandboxException;
import dev.cordon.sandbox.SandboxException.Code;
import dev.cordon.sandbox.Workspace;
import dev.cordon.sandbox.WorkspaceId;
import dev.cordon.sandbox.core.internal.vault.Manifest;
import dev.cordon.sandbox.core.internal.vault.Pack;
import dev.cordon.sandbox.core.internal.vault.PackFolder;
import dev.cordon.sandbox.core.internal.vault.PackWriter;
import java.io.IOException;
import java.time.Instant;
import java.util.HashSet;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.function.BooleanSupplier;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * One session's claim on a workspace, and the only way to change its content.
 *
 * <p>A new version is new blobs and then one write of the {@link Head}, which succeeds only while
 * the head names this claim. A blob is deleted only if it was known to be this holder's to delete
 * at a moment when the claim stood, so a holder that was frozen at any point harms no later one.
 */
public final class Hold {
  /** The session, as far as the claim needs it. */
  public interface Owner {
    /** Ends the session between two calls, unless it stops being wanted first. */
    void handOver(BooleanSupplier stillWanted);

    void lost();
  }

  private interface Change {
    void apply(Head head) throws IOException;
  }

  private static final Logger LOG = LoggerFactory.getLogger(Hold.class);
  private static final long WANTED_FOR = 3 * Holds.BETWEEN_REQUESTS.toNanos();

  final WorkspaceId id;
  final Workspace settings;
  final PackFolder packs;
  private final Heads heads;
  private final Head.Holder claim;
  private final Runnable onGone;
  private final AtomicBoolean handingOver = new AtomicBoolean();
  private volatile @Nullable Owner owner;
  private volatile long askedAt;
  private volatile @Nullable Change farewell;
  private boolean mayHaveClaimed;
  private Restored found = Restored.of(Restored.Kept.NOTHING, true);
  private Manifest manifest = Manifest.EMPTY;
  private @Nullable Pack root;
  private long version;
  private boolean unsure;
  private boolean hasLitter;

  Hold(Heads heads, WorkspaceId id, Workspace settings, Head.Holder claim, Runnable onGone) {
    this.heads = heads;
    this.id = id;
    this.settings = settings;
    this.claim = claim;
    this.onGone = onGone;
    packs = heads.packs(id, this::requireClaim);
  }

  /** Takes a workspace that nobody holds, unless its record has just changed. */
  boolean claim(Head head, Instant now) throws IOException {
    if (head.sealedRoot != null && !head.expiresAt().isAfter(now)) {
      head.sealedRoot = null;
      head.size = 0;
      head.expired = true;
    }
    heads.keys.unseal(head);
    Head.Holder lapsed = head.holder;
    head.complete &= lapsed == null;
    head.holder = claim;
    mayHaveClaimed = true;
    if (!heads.write(head)) {
      return false;
    }
    // If it was only frozen, it learns of this when it wakes.
    heads.ask(lapsed);
    adopt(head);
    Restored.Kept nothing = head.expired ? Restored.Kept.EXPIRED : Restored.Kept.NOTHING;
    found = Restored.of(root == null ? nothing : Restored.Kept.FILES, head.complete);
    hasLitter = true;
    tidy();
    return true;
  }

  private void adopt(Head head) {
    Pack current = heads.keys.unseal(head);
    manifest = current == null ? Manifest.EMPTY : Manifest.read(packs, current);
    root = current;
    version = head.version;
  }

  Restored found() {
    return found;
  }

  long version() {
    return version;
  }

  Manifest manifest() {
    return manifest;
  }

  void belongTo(Owner session) {
    owner = session;
  }

  /** Throws unless the claim stands, and finds out what came of a write that failed. */
  void confirm() {
    if (unsure) {
      // A write, so that the one which failed can no longer land.
      adopt(update(head -> {}));
      unsure = false;
      hasLitter = true;
    } else if (isLongUnmarked()) {
      markOpened();
    }
  }

  /** Or a workspace that is in use and unchanged would expire as soon as its JVM was killed. */
  private boolean isLongUnmarked() {
    try {
      return own().usedAt.plus(settings.ttl().dividedBy(10)).isBefore(heads.now());
    } catch (IOException e) {
      throw heads.store.unavailable("save " + Heads.subject(id), e);
    }
  }

  private void requireClaim() {
    try {
      own();
    } catch (IOException e) {
      throw heads.store.unavailable("save " + Heads.subject(id), e);
    }
  }

  /** Makes this the current version, with the writer's packs. */
  void commit(Manifest next, PackWriter writer) {
    Pack nextRoot = writer.addRoot(next);
    Set<String> dropped = blobs();
    Head written;
    try {
      unsure = true;
      writer.keep(true);
      written =
          update(
              head -> {
                head.sealedRoot = heads.keys.seal(nextRoot, id);
                head.version = version + 1;
                head.size = next.size();
                head.savedAt = heads.now();
                head.expired = false;
                markUsed(head, head.savedAt);
              });
    } catch (SandboxException e) {
      writer.keep(e.code() != Code.SESSION_ENDED);
      throw e;
    }
    unsure = false;
    root = nextRoot;
    manifest = next;
    version++;
    dropped.removeAll(blobs());
    discard(dropped, written);
  }

  private void markUsed(Head head, Instant now) {
    head.usedAt = now;
    head.ttl = settings.ttl();
  }

  /** Records that a session has opened, so that the workspace lasts even if its JVM is killed. */
  void markOpened() {
    update(head -> markUsed(head, heads.now()));
  }

  private Set<String> blobs() {
    Set<String> names = manifest.blobs();
    Optional.ofNullable(root).map(Pack::name).ifPresent(names::add);
    return names;
  }

  private void discard(Set<String> dropped, Head head) {
    try {
      if (heads.isPinned(head)) {
        hasLitter = true;
      } else {
        packs.delete(List.copyOf(dropped));
      }
    } catch (IOException | SandboxException e) {
      LOG.warn("Old content of {} is left for later. {}", Heads.subject(id), e.toString());
      hasLitter = true;
    }
  }

  /**
   * Removes what killed saves have left, and what an export was reading. No save may be under way.
   */
  void tidy() {
    if (hasLitter && !unsure) {
      try {
        Set<String> litter = new HashSet<>(packs.names());
        litter.removeAll(blobs());
        hasLitter = false;
        // Asked after the listing, which can then hold nothing of a later holder's.
        discard(litter, own());
      } catch (IOException | SandboxException e) {
        LOG.debug("Old content of {} is left for later", Heads.subject(id), e);
        hasLitter = true;
      }
    }
  }

  private Head own() throws IOException {
    Optional<Head> head = heads.read(id).filter(current -> claim.equals(current.holder));
    if (head.isEmpty()) {
      Optional.ofNullable(owner).ifPresent(Owner::lost);
      throw new SandboxException(
          Code.SESSION_ENDED,
          "This session no longer has %s, which was deleted, or taken over after its lease ran out."
              .formatted(Heads.subject(id)));
    }
    return head.get();
  }

  private Head update(Change change) {
    try {
      while (true) {
        Head head = own();
        change.apply(head);
        if (heads.write(head)) {
          return head;
        }
      }
    } catch (IOException e) {
      throw heads.store.unavailable("save " + Heads.subject(id), e);
    }
  }

  /** Answers a request from whoever wants the workspace, or has taken it. */
  void isWanted() {
    askedAt = System.nanoTime();
    Owner session = owner;
    if (handingOver.compareAndSet(false, true)) {
      try {
        if (farewell != null) {
          letGo(farewell);
        } else if (session != null) {
          own();
          session.handOver(() -> System.nanoTime() - askedAt < WANTED_FOR);
        }
      } catch (IOException | SandboxException e) {
        LOG.debug("{} is not handed over", Heads.subject(id), e);
      } finally {
        handingOver.set(false);
      }
    }
  }

  /** Lets go after a session that has ended. */
  void release(boolean savedAll) {
    letGo(
        head -> {
          head.complete = savedAll;
          markUsed(head, heads.now());
        });
  }

  /** Lets go after an open that failed, leaving all as it was. */
  public void giveBack() {
    if (mayHaveClaimed) {
      letGo(head -> {});
    } else {
      onGone.run();
    }
  }

  /** If the store fails, this is tried again at the next request for the workspace. */
  private void letGo(Change last) {
    farewell = last;
    owner = null;
    // An open that was interrupted must still give its claim back.
    boolean interrupted = Thread.interrupted();
    try {
      update(
          head -> {
            last.apply(head);
            head.holder = null;
          });
      onGone.run();
    } catch (SandboxException e) {
      if (e.code() == Code.STORE_UNAVAILABLE) {
        LOG.warn("{} is still marked as open. {}", Heads.subject(id), e.getMessage());
      } else {
        onGone.run();
      }
    } finally {
      if (interrupted) {
        Thread.currentThread().interrupt();
      }
    }
  }
}
