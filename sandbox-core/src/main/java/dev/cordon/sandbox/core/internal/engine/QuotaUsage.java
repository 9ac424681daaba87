package dev.cordon.sandbox.core.internal.engine;

import dev.cordon.sandbox.Identity;
import java.time.Duration;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;

/** The use of one quota. Times are milliseconds on any steady clock. Not thread-safe. */
final class QuotaUsage<S> {
  private record Stay(long from, long to) {}

  private final QuotaLimit quota;
  private final Map<S, Long> openSince = new LinkedHashMap<>();
  private final Deque<Stay> past = new ArrayDeque<>();
  private boolean warned;

  QuotaUsage(QuotaLimit quota) {
    this.quota = quota;
  }

  QuotaLimit quota() {
    return quota;
  }

  boolean covers(Identity identity) {
    return quota.selector().matches(identity);
  }

  void opened(S session, long now) {
    openSince.put(session, now);
  }

  void ended(S session, long now) {
    Long since = openSince.remove(session);
    if (since != null && quota.window() != null) {
      past.add(new Stay(since, now));
    }
  }

  /** Returns the sessions that count now, oldest first. */
  List<S> open() {
    return List.copyOf(openSince.keySet());
  }

  /** Returns the least time in which the open sessions can reach the warning, or else the cap. */
  long untilNextStep(long now) {
    return ((warned ? quota.most() : quota.warning()) - used(now)) / openSince.size();
  }

  boolean isUsedUp(long now) {
    return used(now) >= quota.most();
  }

  /** Returns true once each time use has risen to four fifths of the cap. */
  boolean shouldWarn(long now) {
    boolean before = warned;
    warned = isNearCap(now);
    return warned && !before;
  }

  /** Lets the next rise warn again, if use has fallen back. */
  void rearm(long now) {
    warned &= isNearCap(now);
  }

  private boolean isNearCap(long now) {
    return used(now) >= quota.warning();
  }

  long used(long now) {
    Duration window = quota.window();
    if (window == null) {
      return openSince.size();
    }
    long start = now - window.toMillis();
    while (!past.isEmpty() && past.peek().to <= start) {
      past.remove();
    }
    return past.stream().mapToLong(stay -> stay.to - Math.max(stay.from, start)).sum()
        + openSince.values().stream().mapToLong(since -> now - Math.max(since, start)).sum();
  }
}
