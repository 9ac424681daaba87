package dev.cordon.sandbox.core.internal.engine;

import dev.cordon.sandbox.core.internal.audit.AuditTrail;
import dev.cordon.sandbox.core.internal.egress.ProxyRoute;
import dev.cordon.sandbox.core.internal.observe.Observations;
import dev.cordon.sandbox.core.internal.store.Replica;
import java.time.Duration;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** What holds for every session of one provider. */
public record Settings(
    Platform platform,
    Admission admission,
    AuditTrail.Options audit,
    List<QuotaLimit> quotas,
    @Nullable ProxyRoute proxy,
    Duration syncTimeout,
    HeapPlan heap,
    @Nullable Replica replica,
    boolean shutdownHook) {
  public Observations observations() {
    return audit.observations();
  }
}
