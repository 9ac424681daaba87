package dev.cordon.sandbox.core.internal.fleet;

import dev.cordon.sandbox.Selector;
import dev.cordon.sandbox.core.internal.engine.QuotaLimit;
import dev.cordon.sandbox.core.internal.store.Records;
import dev.cordon.sandbox.core.internal.store.Records.Entry;
import dev.cordon.sandbox.core.internal.store.Turn;
import dev.cordon.sandbox.core.internal.time.Scheduler;
import java.io.IOException;
import java.util.Comparator;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.Set;
import java.util.TreeMap;
import java.util.concurrent.TimeUnit;
import java.util.stream.Collectors;

/**
 * The sandbox time that one selector has used in a sliding window. Each provider adds its sessions'
 * time to one record as they run, so the sum outlasts any JVM. The window is kept in a fixed number
 * of slices, and a slice counts until all of it has left the window.
 */
final class TimeMeter {
  /** Milliseconds used, by the moment at which they leave the window. */
  record Ledger(Map<Long, Long> used) {}

  private static final String FOLDER = "usage";
  private static final int SLICES = 200;
  private static final long LONGEST_PAUSE_MILLIS = 5000;

  private final List<QuotaLimit> quotas;
  private final Selector selector;
  private final long window;
  private final long pause;
  private final String key;
  private final Records records;
  private final Scheduler clock;
  private final Set<Seat> running = new HashSet<>();
  private final Turn reporting = new Turn();
  private long accruedAt;
  private long reportedAt;
  private long owed;
  private long stored;

  /** Takes quotas that differ only in their caps. */
  private TimeMeter(List<QuotaLimit> quotas, Records records, Scheduler clock) {
    this.quotas = quotas;
    this.records = records;
    this.clock = clock;
    selector = quotas.get(0).selector();
    window = Math.max(1, Objects.requireNonNull(quotas.get(0).window()).toMillis());
    key = FOLDER + "/" + Json.nameOf(selector) + "-" + window;
    pause =
        quotas.stream()
            .mapToLong(quota -> quota.most() / 100)
            .reduce(LONGEST_PAUSE_MILLIS, Math::min);
    accruedAt = millis();
    reportedAt = accruedAt;
  }

  static List<TimeMeter> of(List<QuotaLimit> quotas, Records records, Scheduler clock) {
    return quotas.stream()
        .filter(quota -> quota.window() != null)
        .collect(
            Collectors.groupingBy(quota -> new QuotaLimit(quota.selector(), 0, quota.window())))
        .values()
        .stream()
        .map(alike -> new TimeMeter(alike, records, clock))
        .toList();
  }

  boolean covers(Seat seat) {
    return selector.matches(seat.identity);
  }

  private long millis() {
    return TimeUnit.NANOSECONDS.toMillis(clock.nanoTime());
  }

  private synchronized long accrue() {
    long now = millis();
    owed += (now - accruedAt) * running.size();
    accruedAt = now;
    return owed;
  }

  synchronized void start(Seat seat) {
    accrue();
    running.add(seat);
  }

  synchronized void stop(Seat seat) {
    accrue();
    running.remove(seat);
  }

  private synchronized Optional<QuotaLimit> usedUp() {
    long used = stored + accrue();
    return quotas.stream().filter(quota -> used >= quota.most()).findFirst();
  }

  void requireRoom() throws IOException {
    report(false);
    Optional<QuotaLimit> full = usedUp();
    if (full.isPresent()) {
      throw full.get().refusal();
    }
  }

  /** Ends the sessions at the cap. It asks the store nothing, and so works during an outage. */
  void enforce() {
    usedUp().ifPresent(quota -> running().forEach(seat -> seat.end(quota.endCause())));
  }

  private synchronized List<Seat> running() {
    return List.copyOf(running);
  }

  void reportIfDue() throws IOException {
    if (isDue()) {
      report(true);
    }
  }

  private synchronized boolean isDue() {
    return accrue() > 0 && (running.isEmpty() || millis() - reportedAt >= pause);
  }

  /** Learns what all have used, and if told to, adds what is owed. */
  void report(boolean adding) throws IOException {
    reporting.take(
        () -> {
          while (!tryReport(adding ? accrue() : 0)) {
            Thread.onSpinWait();
          }
        });
  }

  private boolean tryReport(long added) throws IOException {
    Optional<Entry> entry = records.read(key);
    long now = records.now().toEpochMilli();
    Map<Long, Long> used = new TreeMap<>();
    if (entry.isPresent()) {
      used.putAll(Json.read(entry.get(), Ledger.class).used());
      used.keySet().removeIf(until -> until <= now);
    }
    long before = used.values().stream().mapToLong(Long::longValue).sum();
    if (added > 0) {
      long slice = Math.max(1, window / SLICES);
      used.merge((now / slice + 1) * slice + window, added, Long::sum);
      if (!records.write(
          key, entry.map(Entry::revision).orElse(null), Json.write(new Ledger(used)))) {
        return false;
      }
    }
    synchronized (this) {
      stored = before + added;
      owed -= added;
      reportedAt = added > 0 ? millis() : reportedAt;
    }
    // Only one write in the whole fleet takes the sum over the line.
    for (QuotaLimit quota : quotas) {
      if (before < quota.warning() && before + added >= quota.warning()) {
        running().stream()
            .max(Comparator.comparingLong(seat -> seat.number))
            .ifPresent(seat -> seat.warn(quota, before + added));
      }
    }
    return true;
  }

  /** Removes the records in which nothing counts any more. */
  static void sweep(Records records) throws IOException {
    long now = records.now().toEpochMilli();
    for (Entry entry : records.list(FOLDER)) {
      if (Json.readIfKnown(entry, Ledger.class)
          .filter(ledger -> ledger.used().keySet().stream().allMatch(until -> until <= now))
          .isPresent()) {
        records.delete(entry.key(), entry.revision());
      }
    }
  }
}
