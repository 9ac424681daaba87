package dev.cordon.sandbox.testkit;

import java.time.Instant;
import java.util.Comparator;
import java.util.TreeSet;
import org.jspecify.annotations.Nullable;

/** The present, and what is due later. Actions run under no lock, since they take others. */
final class Timeline {
  private record Due(Instant at, long order, Runnable action) {}

  /** Holds one action at a time. One that has begun cannot be called off, so it checks again. */
  final class Alarm {
    private @Nullable Due pending;

    void set(Instant at, Runnable action) {
      synchronized (Timeline.this) {
        clear();
        pending = new Due(at, ++scheduled, action);
        queue.add(pending);
      }
    }

    void clear() {
      synchronized (Timeline.this) {
        if (pending != null) {
          queue.remove(pending);
        }
      }
    }
  }

  private final TreeSet<Due> queue =
      new TreeSet<>(Comparator.comparing(Due::at).thenComparingLong(Due::order));
  private volatile Instant now;
  private long scheduled;

  Timeline(Instant start) {
    now = start;
  }

  Instant now() {
    return now;
  }

  Alarm newAlarm() {
    return new Alarm();
  }

  void advanceTo(Instant target) {
    for (Due due = take(target); due != null; due = take(target)) {
      due.action.run();
    }
  }

  /** Goes no further than the next thing that is due, which may be all that a caller waits for. */
  void stepTowards(Instant target) {
    Instant stop;
    synchronized (this) {
      stop = isDue(target) ? queue.first().at : target;
    }
    advanceTo(stop);
  }

  private synchronized @Nullable Due take(Instant target) {
    Due due = isDue(target) ? queue.pollFirst() : null;
    Instant reached = due == null ? target : due.at;
    if (reached.isAfter(now)) {
      now = reached;
    }
    return due;
  }

  private boolean isDue(Instant by) {
    return !queue.isEmpty() && !queue.first().at.isAfter(by);
  }
}
