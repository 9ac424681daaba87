package dev.cordon.sandbox.client.internal;

import static java.util.concurrent.TimeUnit.NANOSECONDS;
import static java.util.concurrent.TimeUnit.SECONDS;

import java.time.Duration;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Future;
import java.util.concurrent.ScheduledThreadPoolExecutor;
import java.util.concurrent.SynchronousQueue;
import java.util.concurrent.ThreadPoolExecutor;
import java.util.concurrent.TimeoutException;

/** Where requests run. Its threads are daemons that inherit nothing, and end once they are idle. */
public final class Background {
  private static final int IDLE_SECONDS = 5;

  static final ExecutorService POOL =
      new ThreadPoolExecutor(
          0,
          Integer.MAX_VALUE,
          IDLE_SECONDS,
          SECONDS,
          new SynchronousQueue<>(),
          Background::daemon);

  private static final ScheduledThreadPoolExecutor TIMER =
      new ScheduledThreadPoolExecutor(1, Background::daemon);

  static {
    TIMER.setRemoveOnCancelPolicy(true);
    TIMER.setKeepAliveTime(IDLE_SECONDS, SECONDS);
    TIMER.allowCoreThreadTimeOut(true);
  }

  private Background() {}

  private static Thread daemon(Runnable task) {
    Thread thread = new Thread(null, task, "cordon-hosted", 0, false);
    thread.setDaemon(true);
    return thread;
  }

  /** Runs a task later, on the pool, so that a slow request delays no other. */
  public static Future<?> after(Duration delay, Runnable task) {
    return TIMER.schedule(() -> POOL.execute(task), delay.toNanos(), NANOSECONDS);
  }

  /** Says whether it was done in time. No interrupt cuts the wait short, or is lost. */
  public static boolean awaitDone(Future<?> future, Duration patience) {
    long end = System.nanoTime() + patience.toNanos();
    boolean interrupted = false;
    while (!future.isDone() && end - System.nanoTime() > 0) {
      try {
        future.get(end - System.nanoTime(), NANOSECONDS);
      } catch (ExecutionException | InterruptedException | TimeoutException e) {
        interrupted |= e instanceof InterruptedException;
      }
    }
    if (interrupted) {
      Thread.currentThread().interrupt();
    }
    return future.isDone();
  }
}
