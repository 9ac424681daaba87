package dev.cordon.sandbox.client.internal;

import dev.cordon.sandbox.SandboxException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.Future;
import java.util.function.BooleanSupplier;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Goes on trying to destroy sandboxes that may exist with no session to own them. */
final class Reaper implements AutoCloseable {
  private static final Logger LOG = LoggerFactory.getLogger(Reaper.class);
  private static final Duration INTERVAL = Duration.ofSeconds(30);
  private static final Duration FOR_CLOSING = Duration.ofSeconds(5);
  private static final int ROUNDS = 10;

  private final Map<BooleanSupplier, Future<?>> pending = new ConcurrentHashMap<>();
  private volatile boolean closed;

  /** Takes an attempt, which says whether it has destroyed the sandbox. */
  void add(BooleanSupplier attempt) {
    // Under the map's lock, or a round that is due at once could end before it was listed.
    pending.compute(attempt, (same, none) -> schedule(attempt, ROUNDS));
  }

  private Future<?> schedule(BooleanSupplier attempt, int left) {
    return Background.after(closed ? Duration.ZERO : INTERVAL, () -> round(attempt, left));
  }

  private void round(BooleanSupplier attempt, int left) {
    if (succeeds(attempt) || left == 1 || closed) {
      pending.remove(attempt);
    } else {
      pending.computeIfPresent(attempt, (same, past) -> schedule(attempt, left - 1));
    }
  }

  private static boolean succeeds(BooleanSupplier attempt) {
    try {
      return attempt.getAsBoolean();
    } catch (SandboxException e) {
      LOG.warn("A sandbox may be left until its timeout. {}", e.getMessage());
      return false;
    }
  }

  /** Makes one last attempt at each. */
  @Override
  public void close() {
    closed = true;
    List<CompletableFuture<?>> last = new ArrayList<>();
    pending.forEach(
        (attempt, next) -> {
          next.cancel(false);
          last.add(CompletableFuture.runAsync(() -> round(attempt, 1), Background.POOL));
        });
    Background.awaitDone(
        CompletableFuture.allOf(last.toArray(CompletableFuture<?>[]::new)), FOR_CLOSING);
  }
}
