package dev.cordon.sandbox.core.internal.engine;

import dev.cordon.sandbox.AuditEvent;
import dev.cordon.sandbox.Identity;
import dev.cordon.sandbox.core.internal.audit.Details;
import dev.cordon.sandbox.core.internal.audit.Keys;
import dev.cordon.sandbox.core.internal.time.Alarm;
import dev.cordon.sandbox.core.internal.time.Scheduler;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.TimeUnit;

/**
 * Counts a provider's sessions against its quotas, warns near a cap, and ends them at a cap on
 * time.
 */
final class Quotas {
  private static final long SHORTEST_WAIT_MILLIS = 10;

  private final List<QuotaUsage<Session>> usages;
  private final Scheduler scheduler;
  private final Alarm nextCheck;

  Quotas(List<QuotaLimit> quotas, Scheduler scheduler) {
    this.usages = quotas.stream().map(QuotaUsage<Session>::new).toList();
    this.scheduler = scheduler;
    nextCheck = new Alarm(scheduler);
  }

  private long now() {
    return TimeUnit.NANOSECONDS.toMillis(scheduler.nanoTime());
  }

  synchronized void requireRoom(Identity identity) {
    for (QuotaUsage<Session> usage : usages) {
      if (usage.covers(identity) && usage.isUsedUp(now())) {
        throw usage.quota().refusal();
      }
    }
  }

  synchronized void opened(Session session) {
    usages.stream()
        .filter(usage -> usage.covers(session.identity()))
        .forEach(usage -> usage.opened(session, now()));
    scheduleCheck();
  }

  synchronized void ended(Session session) {
    for (QuotaUsage<Session> usage : usages) {
      usage.ended(session, now());
      if (usage.quota().window() == null) {
        usage.rearm(now());
      }
    }
  }

  /** Acts on what has been used, and comes back when the next threshold can have been reached. */
  void check() {
    List<Runnable> actions = new ArrayList<>();
    synchronized (this) {
      for (QuotaUsage<Session> usage : usages) {
        QuotaLimit quota = usage.quota();
        List<Session> open = usage.open();
        if (!open.isEmpty() && usage.shouldWarn(now())) {
          Details details =
              Details.of(Keys.QUOTA, quota.toString()).with(Keys.USED, usage.used(now()));
          actions.add(
              () ->
                  open.get(open.size() - 1).trail().record(AuditEvent.Type.QUOTA_WARNING, details));
        }
        if (!open.isEmpty() && quota.window() != null && usage.isUsedUp(now())) {
          actions.add(() -> open.forEach(session -> session.end(quota.endCause())));
        }
      }
      scheduleCheck();
    }
    actions.forEach(Runnable::run);
  }

  private void scheduleCheck() {
    usages.stream()
        .filter(usage -> !usage.open().isEmpty() && usage.quota().window() != null)
        .mapToLong(usage -> Math.max(usage.untilNextStep(now()), SHORTEST_WAIT_MILLIS))
        .min()
        .ifPresent(wait -> nextCheck.set(Duration.ofMillis(wait), this::check));
  }

  void close() {
    nextCheck.stop();
  }
}
