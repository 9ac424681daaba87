package dev.cordon.sandbox.core.internal.lifecycle;

import dev.cordon.sandbox.Limit;
import dev.cordon.sandbox.SandboxException;
import dev.cordon.sandbox.SyncReport;
import dev.cordon.sandbox.core.internal.Threads;
import dev.cordon.sandbox.core.internal.channel.Message;
import dev.cordon.sandbox.core.internal.channel.ProtocolViolation;
import dev.cordon.sandbox.core.internal.guest.EndCause;
import dev.cordon.sandbox.core.internal.mount.Mirrors;
import java.time.Duration;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * The last sync of a session's writable mounts, between its end and its machine's.
 *
 * <p>By then the grants are revoked and the connections cut, and the workload is killed first. So
 * all that lives on is the supervisor, for a bounded time, and any harsher end cuts that short.
 */
final class Salvage {
  private static final Logger LOG = LoggerFactory.getLogger(Salvage.class);
  private static final Duration FOR_KILLING = Duration.ofSeconds(5);
  private static final Duration FOR_FETCHING = Duration.ofSeconds(15);
  private static final Duration FOR_WRITING = Duration.ofSeconds(10);
  private static final String LOST = "Changes since the last sync were not brought back";

  private final Guest guest;
  private final Mirrors mirrors;
  private final CompletableFuture<Optional<String>> problem = new CompletableFuture<>();
  private final CompletableFuture<Boolean> cutOff = new CompletableFuture<>();
  private long cutOffNanos;

  Salvage(Guest guest, Mirrors mirrors) {
    this.guest = guest;
    this.mirrors = mirrors;
  }

  /** Says whether this end leaves time for a sync. After the others, nothing is to be trusted. */
  boolean follows(EndCause cause) {
    return mirrors.isLive()
        && switch (cause.reason()) {
          case CLOSED, JVM_EXIT, DROPPED, QUOTA -> true;
          case LIMIT -> cause.limit() == Limit.LIFETIME || cause.limit() == Limit.IDLE;
          default -> false;
        };
  }

  /** Cuts the machine off now. */
  void abandon() {
    guest.shut();
    cutOff.complete(true);
  }

  /** Returns, within a bounded time, with the machine cut off. */
  void run(EndCause cause) {
    if (follows(cause) && !cutOff.isDone()) {
      Threads.POOL.execute(() -> problem.complete(bringBack(cause)));
      Threads.settle(CompletableFuture.anyOf(problem, cutOff), FOR_FETCHING);
    } else {
      problem.complete(
          mirrors.isLive() ? Optional.of(LOST + ", given how it ended.") : Optional.empty());
    }
    abandon();
    cutOffNanos = System.nanoTime();
  }

  private Optional<String> bringBack(EndCause cause) {
    try {
      // Or they would be told that their commands died of a signal.
      guest.commands().sessionEnded(cause);
      guest.machine().extend(FOR_FETCHING);
      guest.sleep().resume();
      if (!killWorkload()) {
        return Optional.of(LOST + ", since the workload did not stop.");
      }
      SyncReport report = mirrors.sync();
      return report.isComplete() ? Optional.empty() : Optional.of(Mirrors.summary(report));
    } catch (SandboxException | ProtocolViolation e) {
      return Optional.of(LOST + ", since the sandbox ended first.");
    } catch (RuntimeException | InterruptedException e) {
      LOG.error("Cordon failed while syncing the mounts of {}", guest.id(), e);
      return Optional.of(LOST + ", since Cordon failed: see the log.");
    }
  }

  private boolean killWorkload() throws InterruptedException {
    long start = System.nanoTime();
    Message halt = Message.of("halt").with("lifetime", FOR_FETCHING.toMillis());
    while (guest.supervisor().call(halt).count("left") > 0) {
      if (System.nanoTime() - start > FOR_KILLING.toNanos()) {
        return false;
      }
      Thread.sleep(5);
    }
    return true;
  }

  /**
   * Says what did not come back. Writing to the host may go on after the machine has gone. Its time
   * counts from the end of {@link #run}, on the same thread, so it overlaps teardown's other waits.
   */
  Optional<String> problem() {
    return Threads.settle(problem, FOR_WRITING.minusNanos(System.nanoTime() - cutOffNanos))
        ? problem.join()
        : Optional.of("The changes were still being written when time ran out.");
  }
}
