package dev.cordon.sandbox.core.internal.lifecycle;

import dev.cordon.sandbox.Capabilities;
import dev.cordon.sandbox.SandboxSpec;
import dev.cordon.sandbox.core.internal.Alarm;
import dev.cordon.sandbox.core.internal.Threads;
import dev.cordon.sandbox.core.internal.backend.Driver;
import dev.cordon.sandbox.core.internal.guest.EndCause;
import dev.cordon.sandbox.internal.Text;
import java.time.Duration;
import java.util.Collections;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.Future;
import java.util.function.Consumer;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Keeps machines of one shape booted. Each is handed out once, and none ever comes back used. */
final class WarmPool implements Guest.Owner {
  private static final Logger LOG = LoggerFactory.getLogger(WarmPool.class);
  // Filling competes with the sessions that are in use.
  private static final int MOST_AT_ONCE = 2;
  private static final Duration BEFORE_REFILLING = Duration.ofMillis(50);
  private static final Duration LONGEST_BACKOFF = Duration.ofMinutes(1);

  private final Driver driver;
  private final PoolPlan plan;
  private final SandboxSpec like;
  private final Shape shape;
  private final Consumer<Capabilities> admit;
  private final Map<Guest, Ready> ready = new LinkedHashMap<>();
  private final Set<Guest> starting = new HashSet<>();
  private final Map<Guest, CompletableFuture<?>> leaving = new ConcurrentHashMap<>();
  private final Alarm retry = new Alarm();
  private Duration backoff = Duration.ZERO;
  private boolean waiting;
  private boolean closed;

  private record Ready(Object payer, Future<?> expiry) {}

  /** {@code admit} throws if the backend may not run the pool's spec. */
  WarmPool(Driver driver, PoolPlan plan, SandboxSpec like, Consumer<Capabilities> admit) {
    this.driver = driver;
    this.plan = plan;
    this.admit = admit;
    // Long enough to wait in the pool, and then to be used.
    Duration lifetime = like.limits().lifetime().plus(plan.maxAge());
    Duration year = Duration.ofDays(365);
    this.like =
        like.toBuilder()
            .limits(
                like.limits().toBuilder()
                    .lifetime(lifetime.compareTo(year) < 0 ? lifetime : year)
                    .build())
            .build();
    this.shape = Shape.of(like);
  }

  synchronized int size() {
    return ready.size();
  }

  /** Returns who pays for the spec, if the pool has anything of its shape. */
  Optional<Object> payerFor(SandboxSpec spec) {
    return spec.snapshot().isEmpty() && shape.equals(Shape.of(spec)) && size() > 0
        ? Optional.of(driver.payer(spec.identity()))
        : Optional.empty();
  }

  /** Hands over the oldest machine that this payer may have. */
  synchronized Optional<Guest> take(Object payer) {
    Optional<Guest> found =
        ready.entrySet().stream()
            .filter(entry -> entry.getValue().payer.equals(payer))
            .map(Map.Entry::getKey)
            .findFirst();
    found.ifPresent(this::unlist);
    return found;
  }

  /** Lets the session that took a machine run its first command before a boot takes the CPUs. */
  @SuppressWarnings("FutureReturnValueIgnored")
  void fillSoon() {
    Threads.after(BEFORE_REFILLING, this::fill);
  }

  private synchronized boolean unlist(Guest guest) {
    Ready listed = ready.remove(guest);
    if (listed != null) {
      listed.expiry.cancel(false);
    }
    return listed != null;
  }

  synchronized void fill() {
    while (!closed
        && !waiting
        && starting.size() < MOST_AT_ONCE
        && ready.size() + starting.size() < plan.size()) {
      Guest guest = new Guest(driver, like);
      guest.adopt(this);
      starting.add(guest);
      Threads.POOL.execute(() -> warm(guest));
    }
  }

  private void warm(Guest guest) {
    try {
      Object payer;
      try {
        admit.accept(driver.capabilities());
        payer = driver.payer(like.identity());
      } catch (RuntimeException | Error e) {
        guest.giveUp();
        throw e;
      }
      guest.boot(guest::authority);
      guest.warm(plan.imports());
      synchronized (this) {
        if (starting.remove(guest)) {
          ready.put(guest, new Ready(payer, Threads.after(plan.maxAge(), () -> drop(guest))));
          backoff = Duration.ZERO;
        }
      }
      fill();
    } catch (RuntimeException | Error e) {
      failed(guest, String.valueOf(e.getMessage()));
    }
  }

  private synchronized void failed(Guest guest, String why) {
    if (!starting.remove(guest) && !unlist(guest)) {
      return;
    }
    destroy(guest);
    backoff = Collections.min(List.of(backoff.multipliedBy(2).plusSeconds(1), LONGEST_BACKOFF));
    LOG.warn("The pool lost a sandbox, and starts another in {}. {}", Text.duration(backoff), why);
    waiting = true;
    retry.set(
        backoff,
        () -> {
          synchronized (this) {
            waiting = false;
          }
          fill();
        });
  }

  private synchronized void drop(Guest guest) {
    if (unlist(guest)) {
      destroy(guest);
      fill();
    }
  }

  private void destroy(Guest guest) {
    CompletableFuture<?> gone = guest.discard();
    leaving.put(guest, gone);
    Threads.whenDone(gone, () -> leaving.remove(guest));
  }

  @Override
  public void end(Guest guest, EndCause cause) {
    // Not on the caller's thread, which may be the channel's, holding its locks.
    Threads.POOL.execute(() -> failed(guest, cause.explanation()));
  }

  /** Starts destroying all that the pool holds, and returns what completes when that is done. */
  synchronized CompletableFuture<?> close() {
    closed = true;
    retry.stop();
    List.copyOf(ready.keySet()).forEach(this::drop);
    starting.forEach(this::destroy);
    starting.clear();
    return CompletableFuture.allOf(leaving.values().toArray(CompletableFuture<?>[]::new));
  }
}
