package dev.cordon.sandbox.core.internal.fleet;

import dev.cordon.sandbox.AuditEvent;
import dev.cordon.sandbox.Identity;
import dev.cordon.sandbox.Selector;
import dev.cordon.sandbox.SessionInfo;
import dev.cordon.sandbox.core.internal.audit.Details;
import dev.cordon.sandbox.core.internal.audit.Keys;
import dev.cordon.sandbox.core.internal.engine.EndCause;
import dev.cordon.sandbox.core.internal.engine.QuotaLimit;
import java.time.Instant;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.CopyOnWriteArrayList;
import org.jspecify.annotations.Nullable;

/**
 * A session's place in the fleet. It is taken before the session exists, so that nothing that ends
 * sessions can miss one that is on its way in.
 */
final class Seat {
  final long number;
  final Identity identity;
  final Instant since;

  /** The quotas' warnings that wait for the session's trail to begin. */
  final List<Details> warnings = new CopyOnWriteArrayList<>();

  /** Whether the quotas have let it in, and so other providers are shown it. */
  volatile boolean admitted;

  private @Nullable Member member;
  private @Nullable EndCause cause;

  Seat(long number, Identity identity, Instant since) {
    this.number = number;
    this.identity = identity;
    this.since = since;
  }

  void fill(Member session) {
    EndCause earlier;
    synchronized (this) {
      member = session;
      earlier = cause;
    }
    Optional.ofNullable(earlier).ifPresent(session::end);
  }

  void end(EndCause why) {
    synchronized (this) {
      cause = cause == null ? why : cause;
    }
    member().ifPresent(session -> session.end(why));
  }

  synchronized boolean wasEnded() {
    return cause != null;
  }

  synchronized Optional<Member> member() {
    return Optional.ofNullable(member);
  }

  Optional<SessionInfo> info() {
    return member().map(Member::info);
  }

  boolean isPickedBy(Selector selector) {
    return info().map(selector::picks).orElseGet(() -> selector.matches(identity));
  }

  void warn(QuotaLimit quota, long used) {
    warnings.add(Details.of(Keys.QUOTA, quota.toString()).with(Keys.USED, used));
  }

  void recordWarnings() {
    for (Details warning : List.copyOf(warnings)) {
      if (warnings.remove(warning)) {
        member().ifPresent(to -> to.trail().record(AuditEvent.Type.QUOTA_WARNING, warning));
      }
    }
  }
}
