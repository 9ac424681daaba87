package dev.cordon.sandbox.core.internal.workspace;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.cordon.sandbox.SandboxException;
import dev.cordon.sandbox.SandboxException.Code;
import dev.cordon.sandbox.Workspace;
import dev.cordon.sandbox.WorkspaceId;
import dev.cordon.sandbox.core.internal.Threads;
import dev.cordon.sandbox.core.internal.store.Replica;
import dev.cordon.sandbox.core.internal.time.Scheduler;
import dev.cordon.sandbox.internal.Text;
import java.io.IOException;
import java.time.Duration;
import java.time.Instant;
import java.util.Map;
import java.util.Optional;
import java.util.UUID;
import java.util.concurrent.ConcurrentHashMap;

/** Takes workspaces for one provider's sessions, and hears who else wants them. */
public final class Holds {
  static final String TOPIC = "workspace";
  static final Duration BETWEEN_REQUESTS = Duration.ofMillis(500);

  private static final int POLL_MILLIS = 50;

  private final Heads heads;
  private final Catalog catalog;
  private final Map<String, Hold> byToken = new ConcurrentHashMap<>();

  public Holds(Replica replica, Scheduler clock, Catalog.Audit audit) {
    heads = new Heads(replica);
    catalog = new Catalog(heads, clock, audit);
    replica.onMail(
        TOPIC,
        token ->
            Optional.ofNullable(byToken.get(new String(token, UTF_8)))
                .ifPresent(hold -> clock.execute(hold::isWanted)));
  }

  public Catalog catalog() {
    return catalog;
  }

  /**
   * Waits for a workspace, asking its holder to let go.
   *
   * @param stillWanted throws to give up
   */
  public Hold take(WorkspaceId id, Workspace settings, Runnable stillWanted) {
    Head.Holder claim = new Head.Holder(heads.replica.id(), UUID.randomUUID().toString());
    Hold hold = new Hold(heads, id, settings, claim, () -> byToken.remove(claim.token()));
    // Known before it is claimed, so that a claim whose reply is lost can be given back.
    byToken.put(claim.token(), hold);
    boolean taken = false;
    try {
      heads.replica.join();
      catalog.keepSweeping();
      await(hold, stillWanted);
      taken = true;
      return hold;
    } catch (IOException e) {
      throw heads.store.unavailable("open " + Heads.subject(id), e);
    } catch (InterruptedException e) {
      throw Threads.interrupted("waiting for " + Heads.subject(id));
    } finally {
      if (!taken) {
        hold.giveBack();
      }
    }
  }

  private void await(Hold hold, Runnable stillWanted) throws IOException, InterruptedException {
    Duration patience = hold.settings.patience();
    long start = System.nanoTime();
    long askAt = start;
    while (true) {
      stillWanted.run();
      Instant now = heads.now();
      Head head = heads.read(hold.id).orElseGet(() -> new Head(hold.id, now));
      if (!heads.isHeld(head)) {
        if (hold.claim(head, now)) {
          return;
        }
        continue;
      }
      // An open with the wrong key must not end a session that has the right one.
      heads.keys.unseal(head);
      if (System.nanoTime() - start >= patience.toNanos()) {
        throw new SandboxException(
            Code.WORKSPACE_BUSY,
            "Another session has %s, and did not let go of it within %s. Try again when its call has ended. If its JVM has died, that takes at most its lease, %s."
                .formatted(
                    Heads.subject(hold.id),
                    Text.duration(patience),
                    Text.duration(heads.store.lease())));
      }
      if (System.nanoTime() - askAt >= 0) {
        askAt = System.nanoTime() + BETWEEN_REQUESTS.toNanos();
        heads.ask(head.holder);
      } else {
        Thread.sleep(POLL_MILLIS);
      }
    }
  }
}
