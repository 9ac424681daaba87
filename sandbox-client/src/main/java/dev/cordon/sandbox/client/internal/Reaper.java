package dev.cordon.sandbox.client.internal;

import dev.cordon.sandbox.SandboxException;
import dev.cordon.sandbox.core.internal.Threads;
import dev.cordon.sandbox.core.internal.time.Alarm;
import dev.cordon.sandbox.core.internal.time.Scheduler;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.BooleanSupplier;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Goes on trying to destroy sandboxes that may exist with no session to own them. */
final class Reaper implements AutoCloseable {
  private static final Logger LOG = LoggerFactory.getLogger(Reaper.class);
  private static final Duration INTERVAL = Duration.ofSeconds(30);
  private static final Duration FOR_CLOSING = Duration.ofSeconds(5);
  private static final int ROUNDS = 10;

  private final Map<BooleanSupplier, Alarm> pending = new ConcurrentHashMap<>();
  private volatile boolean closed;

  /** Takes an attempt, which says whether it has destroyed the sandbox. */
  void add(BooleanSupplier attempt) {
    Alarm alarm = new Alarm(Scheduler.SYSTEM);
    pending.put(attempt, alarm);
    alarm.set(closed ? Duration.ZERO : INTERVAL, () -> round(attempt, alarm, ROUNDS));
  }

  private void round(BooleanSupplier attempt, Alarm alarm, int left) {
    if (succeeds(attempt) || left == 1 || closed) {
      pending.remove(attempt);
    } else {
      alarm.set(INTERVAL, () -> round(attempt, alarm, left - 1));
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
        (attempt, alarm) -> {
          alarm.stop();
          last.add(CompletableFuture.runAsync(() -> round(attempt, alarm, 1), Threads.POOL));
        });
    Threads.settle(CompletableFuture.allOf(last.toArray(CompletableFuture<?>[]::new)), FOR_CLOSING);
  }
}
