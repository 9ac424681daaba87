package dev.cordon.sandbox.wasm.internal.guest;

import dev.cordon.sandbox.core.internal.Threads;
import java.lang.management.ManagementFactory;
import java.lang.management.ThreadMXBean;
import java.time.Duration;
import java.util.HashMap;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicLong;
import java.util.concurrent.locks.LockSupport;

/**
 * The CPU limit. While more tasks are at work than the session has cores, it samples their threads
 * and holds them all back for what they have overdrawn.
 */
final class Throttle {
  private static final long PERIOD = TimeUnit.MILLISECONDS.toNanos(50);

  /** A thread that runs WebAssembly, whose every call and loop asks if it is interrupted. */
  final class GuestThread extends Thread {
    private static final long STACK = 32 << 20;

    private volatile boolean stopped;

    private GuestThread(Runnable work) {
      super(null, work, "guest", STACK);
    }

    /** Unlike an interrupt, this cannot be cleared. */
    void kill() {
      stopped = true;
      interrupt();
    }

    @Override
    public boolean isInterrupted() {
      if (holding) {
        pause();
      }
      return stopped;
    }

    private void pause() {
      while (holding && !stopped) {
        LockSupport.parkNanos(PERIOD / 10);
      }
    }
  }

  private final double cpus;
  private final Runnable onHeld;
  private final Set<Thread> working = ConcurrentHashMap.newKeySet();
  private final AtomicLong held = new AtomicLong();
  private volatile boolean holding;
  private boolean sampling;
  private long quietSince = System.nanoTime();

  Throttle(double cpus, Runnable onHeld) {
    this.cpus = cpus;
    this.onHeld = onHeld;
  }

  GuestThread newThread(Runnable work) {
    return new GuestThread(work);
  }

  /** Counts the calling thread as at work. */
  synchronized void enter() {
    working.add(Thread.currentThread());
    if (working.size() > cpus && !sampling) {
      sampling = true;
      Threads.POOL.execute(this::sample);
    }
  }

  synchronized void leave() {
    working.remove(Thread.currentThread());
    quietSince = System.nanoTime();
  }

  synchronized Duration quietFor() {
    return working.isEmpty() ? Duration.ofNanos(System.nanoTime() - quietSince) : Duration.ZERO;
  }

  Duration held() {
    return Duration.ofNanos(held.get());
  }

  private synchronized boolean isStillNeeded() {
    sampling = working.size() > cpus;
    return sampling;
  }

  @SuppressWarnings("deprecation") // threadId() needs Java 19.
  private void sample() {
    ThreadMXBean clocks = ManagementFactory.getThreadMXBean();
    while (isStillNeeded()) {
      Map<Long, Long> before = new HashMap<>();
      working.forEach(
          thread -> before.put(thread.getId(), clocks.getThreadCpuTime(thread.getId())));
      long start = System.nanoTime();
      LockSupport.parkNanos(PERIOD);
      long used =
          before.entrySet().stream()
              .mapToLong(
                  each -> Math.max(0, clocks.getThreadCpuTime(each.getKey()) - each.getValue()))
              .sum();
      long owed = (long) (used / cpus) - (System.nanoTime() - start);
      if (owed > 0) {
        holding = true;
        LockSupport.parkNanos(owed);
        holding = false;
        held.addAndGet(owed);
        onHeld.run();
      }
    }
  }
}
