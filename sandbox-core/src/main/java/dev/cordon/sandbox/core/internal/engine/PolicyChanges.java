package dev.cordon.sandbox.core.internal.engine;

import dev.cordon.sandbox.AuditEvent;
import dev.cordon.sandbox.Credential;
import dev.cordon.sandbox.Limits;
import dev.cordon.sandbox.SandboxException;
import dev.cordon.sandbox.SandboxSpec;
import dev.cordon.sandbox.core.internal.audit.Details;
import dev.cordon.sandbox.core.internal.audit.Keys;
import dev.cordon.sandbox.core.internal.egress.Egress;
import java.time.Duration;
import java.util.Collection;
import java.util.List;
import java.util.Optional;
import java.util.function.Consumer;

/**
 * Changes what one open session may do. Whatever could widen that is held against the ceiling, and
 * recorded before it takes effect.
 */
final class PolicyChanges {
  private final Workload workload;
  private final Workload.Context session;
  private final SandboxSpec spec;
  private final Egress egress;
  private final Lease lease;
  private final Object extending = new Object();

  PolicyChanges(Workload workload, Workload.Context session) {
    this.workload = workload;
    this.session = session;
    spec = session.spec();
    egress = session.egress();
    lease = session.lease();
  }

  /** Returns the timeout of one call, which may ask for another than the session's. */
  Duration timeout(Optional<Duration> asked) {
    asked.ifPresent(
        time -> admit(change -> change.limits(Limits.builder().commandTimeout(time).build())));
    return asked.orElse(lease.limits().commandTimeout());
  }

  void extend(Duration more) {
    synchronized (extending) {
      admit(
          asked ->
              asked.limits(
                  Limits.builder().lifetime(lease.limits().lifetime().plus(more)).build()));
      // The backend may refuse. Its deadline is only a backstop, so it grants nothing yet.
      workload.extend(lease.remaining().plus(more));
      record(
          AuditEvent.Type.SESSION_EXTENDED,
          Details.of(Keys.EXPIRES_AT, lease.expiresAt().plus(more)));
      lease.extend(more);
      workload.leaseChanged();
    }
  }

  void setAllowlist(Collection<String> rules) {
    List<String> admitted = admit(asked -> asked.allow(rules.toArray(String[]::new))).allowlist();
    egress.setAllowlist(
        admitted, () -> record(AuditEvent.Type.POLICY_CHANGED, Details.of(Keys.ALLOW, admitted)));
  }

  void grant(Credential credential) {
    admit(
        asked -> {
          asked.credential(credential);
          spec.hosts().forEach(asked::host);
          spec.env().forEach(asked::env);
        });
    egress.broker().grant(credential);
    workload.grantsChanged();
  }

  void renew(String credentialName) {
    egress.broker().renew(credentialName);
  }

  void revoke(String credentialName) {
    egress.broker().revoke(credentialName);
    workload.grantsChanged();
  }

  void lockDown() {
    Details left = session.functions().lockDown();
    egress.lockDown();
    record(AuditEvent.Type.POLICY_CHANGED, Details.of(Keys.ALLOW, List.of()).with(left));
    workload.grantsChanged();
  }

  /** Records what is about to be done, and throws if the session has ended over that. */
  private void record(AuditEvent.Type type, Details details) {
    session.trail().record(type, details);
    session.lifecycle().use();
  }

  /** Puts one change into a spec of its own, so that it meets the checks that opening does. */
  private SandboxSpec admit(Consumer<SandboxSpec.Builder> change) {
    try {
      SandboxSpec.Builder asked = SandboxSpec.builder().agent(spec.identity().agent());
      spec.identity().tenant().ifPresent(asked::tenant);
      change.accept(asked);
      return session.settings().admission().admit(asked.build());
    } catch (SandboxException refusal) {
      session.trail().refused(AuditEvent.Type.CHANGE_REFUSED, refusal);
      throw refusal;
    }
  }
}
