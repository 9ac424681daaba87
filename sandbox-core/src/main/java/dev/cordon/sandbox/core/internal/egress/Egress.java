package dev.cordon.sandbox.core.internal.egress;

import dev.cordon.sandbox.Denial;
import dev.cordon.sandbox.Limit;
import dev.cordon.sandbox.SandboxSpec;
import dev.cordon.sandbox.core.internal.audit.AuditTrail;
import dev.cordon.sandbox.core.internal.credentials.Broker;
import dev.cordon.sandbox.core.internal.engine.Platform;
import dev.cordon.sandbox.core.internal.time.Scheduler;
import dev.cordon.sandbox.internal.EgressRule;
import java.util.List;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * One session's rules and grants, and all that decides and records by them. It starts closed to
 * everything, and moves no bytes: a {@link Gateway} does that.
 */
public final class Egress {
  /** Hears what concerns the workload. */
  public interface Listener {
    void denied(Denial denial);

    default void hit(Limit limit) {}

    /** Is called with no lock held, and must cut what is no longer allowed before it returns. */
    default void policyChanged() {}
  }

  final Scheduler scheduler;
  final Broker broker;
  final Authorizer authorizer;
  final Askable askable;
  final Approvals approvals;
  final Dialer dialer;
  final EgressAudit audit;
  final Traffic traffic;
  final boolean reusesConnections;
  private final Listener listener;

  public Egress(
      SandboxSpec spec,
      Platform platform,
      @Nullable ProxyRoute proxy,
      AuditTrail trail,
      Listener listener) {
    this.listener = listener;
    scheduler = platform.scheduler();
    reusesConnections = spec.reusesConnections();
    broker = new Broker(spec.identity(), trail, scheduler, listener::policyChanged);
    askable = new Askable(spec);
    authorizer = new Authorizer(broker, spec, askable);
    dialer = new Dialer(platform.network(), proxy, spec, authorizer);
    audit = new EgressAudit(trail, spec.limits(), scheduler, listener, platform.observer());
    approvals = new Approvals(spec, trail.sessionId(), this, listener);
    traffic =
        new Traffic(scheduler, spec.limits().bandwidth(), () -> listener.hit(Limit.BANDWIDTH));
  }

  public Broker broker() {
    return broker;
  }

  public Traffic traffic() {
    return traffic;
  }

  public List<String> allowlist() {
    return authorizer.policy().allowlist().stream().map(EgressRule::toString).toList();
  }

  /**
   * Changes the allowlist. What that takes away goes at once, since a cut must not wait for a sink.
   * What it adds waits for the record, and yields to a change or a lock-down made meanwhile.
   */
  public void setAllowlist(List<String> rules, Runnable record) {
    List<EgressRule> parsed = EgressRule.parseAll(rules);
    long change = authorizer.narrowTo(parsed);
    listener.policyChanged();
    record.run();
    authorizer.widenTo(parsed, change);
    listener.policyChanged();
  }

  public boolean asksForApproval() {
    return askable.isOpen();
  }

  /** Takes what a workload is about to be given, whose text may name ports that it will ask for. */
  public void expect(Object... given) {
    if (askable.isOpen()) {
      Stream.of(given).forEach(part -> askable.expect(part.toString()));
    }
  }

  public void lockDown() {
    Runnable recordWithdrawal = approvals.silence();
    authorizer.setAllowlist(List.of());
    broker.revokeAll();
    recordWithdrawal.run();
  }

  /** Drops every rule, without a review: the connections have been cut already. */
  public void close() {
    if (askable.isOpen()) {
      scheduler.execute(approvals.silence());
    }
    authorizer.setAllowlist(List.of());
  }
}
