package dev.cordon.sandbox.core.internal.egress;

import dev.cordon.sandbox.AuditEvent;
import dev.cordon.sandbox.Denial;
import dev.cordon.sandbox.Limit;
import dev.cordon.sandbox.Limits;
import dev.cordon.sandbox.core.internal.audit.Decision;
import dev.cordon.sandbox.core.internal.audit.Details;
import dev.cordon.sandbox.core.internal.audit.Keys;
import dev.cordon.sandbox.core.internal.audit.Recorder;
import dev.cordon.sandbox.core.internal.credentials.Grant;
import dev.cordon.sandbox.core.internal.time.RateLimit;
import dev.cordon.sandbox.core.internal.time.Scheduler;
import dev.cordon.sandbox.internal.EgressRequest;
import dev.cordon.sandbox.internal.EgressRule;
import dev.cordon.sandbox.internal.Host;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.atomic.AtomicLong;
import org.jspecify.annotations.Nullable;

/** Reports each decision once: to the audit trail, and a denial to the running commands too. */
final class EgressAudit {
  private final Recorder trail;
  private final Limits limits;
  private final RateLimit overLimitEvents;
  private final AtomicLong overLimit = new AtomicLong();
  private final Egress.Listener listener;
  private final Observer observer;

  EgressAudit(
      Recorder trail, Limits limits, Scheduler clock, Egress.Listener listener, Observer observer) {
    this.observer = observer;
    this.trail = trail;
    this.limits = limits;
    this.listener = listener;
    overLimitEvents = new RateLimit(clock, 1, 2);
  }

  static Details details(EgressRequest request) {
    return Details.of(Keys.PORT, request.port())
        .with(Keys.METHOD, request.method())
        .with(Keys.PATH, request.path());
  }

  void allowed(AuditEvent.Type type, Host host, Details details) {
    record(type, Decision.ALLOWED, host, details);
  }

  /** Records the lookup of a name, which is deferred if only an approver could allow it. */
  void lookedUp(Host name, boolean listed, Details details) {
    record(
        AuditEvent.Type.DNS_QUESTION, listed ? Decision.ALLOWED : Decision.DEFERRED, name, details);
  }

  void approval(
      Question question, boolean yes, String answer, @Nullable EgressRule added, Duration time) {
    record(
        AuditEvent.Type.APPROVAL,
        yes ? Decision.ALLOWED : Decision.DENIED,
        question.to().host(),
        question
            .details()
            .with(Keys.UPGRADE, question.webSocket() ? "websocket" : null)
            .with(Keys.ANSWER, answer)
            .with(Keys.RULE, added == null ? null : added.toString())
            .with(Keys.DURATION_MILLIS, time.toMillis()));
  }

  void connecting(Destination to, String mode, @Nullable String peer) {
    if (mode.equals(Authorizer.Mode.RAW.name())) {
      observer.connectedRaw(to.host(), to.port());
    }
    allowed(
        AuditEvent.Type.CONNECTION,
        to.host(),
        Details.of(Keys.PORT, to.port()).with(Keys.MODE, mode).with(Keys.PEER, peer));
  }

  void sending(Exchange exchange) {
    EgressRequest request = exchange.request();
    observer.sent(request, exchange.disguise() != null);
    List<String> misplaced = exchange.misplaced().stream().map(Grant::name).toList();
    boolean dropped = exchange.ranges().dropped();
    exchange.misplaced().forEach(grant -> notSwapped(grant, request.host()));
    if (dropped) {
      listener.denied(Refusal.rangeDropped(request.host()).denial());
    }
    allowed(
        AuditEvent.Type.REQUEST,
        request.host(),
        details(request)
            .with(Keys.UPGRADE, exchange.webSocket() ? "websocket" : null)
            .with(Keys.NOT_SWAPPED, misplaced.isEmpty() ? null : misplaced)
            .with(Keys.RANGE_DROPPED, dropped ? true : null));
    for (Grant grant : exchange.grants()) {
      trail.record(
          AuditEvent.Type.CREDENTIAL_USED,
          Details.of(Keys.CREDENTIAL, grant.name()).with(Keys.REQUEST, request));
    }
  }

  void notSwapped(Grant grant, Host host) {
    listener.denied(Refusal.notSwapped(grant, host).denial());
  }

  void closed(Destination to, long sent, long received, @Nullable String error) {
    Details details = Details.of(Keys.PORT, to.port()).with(bytes(sent, received));
    record(AuditEvent.Type.CONNECTION, Decision.CLOSED, to.host(), details.with(Keys.ERROR, error));
  }

  void answered(EgressRequest request, Exchange.Tally tally) {
    Details details = details(request).with(bytes(tally.sent.get(), tally.received.get()));
    record(
        AuditEvent.Type.REQUEST,
        Decision.CLOSED,
        request.host(),
        details.with(Keys.STATUS, tally.status == 0 ? null : tally.status));
  }

  private static Details bytes(long sent, long received) {
    return Details.of(Keys.BYTES_SENT, sent).with(Keys.BYTES_RECEIVED, received);
  }

  void attempted(Host address, Destination to, Decision decision, Details details) {
    trail.record(
        AuditEvent.Type.CONNECTION_ATTEMPTED,
        Details.of(Keys.DECISION, decision)
            .with(details)
            .with(Keys.ADDRESS, address)
            .with(Keys.PORT, to.port())
            .with(Keys.HOST, to.host().isName() ? to.host().toString() : null));
  }

  void attempted(Host address, Destination to, Refusal refusal, Details details) {
    denied(
        AuditEvent.Type.CONNECTION_ATTEMPTED,
        refusal,
        details.with(Keys.ADDRESS, address).with(Keys.PORT, to.port()));
  }

  /** Call this before the sandbox can notice, or its command may have ended by then. */
  void denied(AuditEvent.Type type, Refusal refusal, Details details) {
    listener.denied(refusal.denial());
    recordDenial(type, refusal, details);
  }

  /** Like {@link #denied}, but returns the recording, so that no sink can delay any cut. */
  Runnable cut(Destination to, Refusal refusal, Runnable cut) {
    listener.denied(refusal.denial());
    cut.run();
    Details details = Details.of(Keys.PORT, to.port()).with(Keys.CUT, true);
    return () -> recordDenial(AuditEvent.Type.CONNECTION, refusal, details);
  }

  void overLimit(Limit limit, Object target) {
    String why = "The sandbox reached its limit (" + limits.describe(limit) + "). Slow down.";
    listener.hit(limit);
    overLimit(
        limit == Limit.CONNECTIONS ? AuditEvent.Type.CONNECTION : AuditEvent.Type.DNS_QUESTION,
        new Refusal(Denial.Reason.LIMIT, target, why));
  }

  /** Records one of these a second, with a running count, or the cap would not cap the trail. */
  void overLimit(AuditEvent.Type type, Refusal refusal) {
    listener.denied(refusal.denial());
    long count = overLimit.incrementAndGet();
    if (overLimitEvents.tryTake()) {
      recordDenial(type, refusal, Details.of(Keys.REFUSED_SO_FAR, count));
    }
  }

  private void recordDenial(AuditEvent.Type type, Refusal refusal, Details details) {
    Denial denial = refusal.denial();
    observer.denied(denial);
    Details why = Details.of(Keys.REASON, denial.reason()).with(Keys.MESSAGE, denial.message());
    record(type, Decision.DENIED, denial.target(), why.with(details));
  }

  private void record(AuditEvent.Type type, Decision decision, Object host, Details details) {
    trail.record(
        type, Details.of(Keys.DECISION, decision).with(Keys.HOST, host.toString()).with(details));
  }
}
