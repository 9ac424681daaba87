package dev.cordon.sandbox.core.internal.audit;

import dev.cordon.sandbox.AuditEvent;
import dev.cordon.sandbox.AuditSink;
import dev.cordon.sandbox.SandboxSpec;
import dev.cordon.sandbox.internal.AuditChain;
import dev.cordon.sandbox.internal.Recorder;
import dev.cordon.sandbox.internal.Redactor;
import java.time.Instant;
import java.util.List;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * One session's events, in order. A sink may block, so no lock that teardown needs may be held
 * while recording.
 */
public final class AuditTrail implements Recorder {
  private static final Logger LOG = LoggerFactory.getLogger(AuditTrail.class);

  private final AuditChain chain;
  private final List<AuditSink> sinks;
  private final Runnable onFailure;
  private final Runnable onFlood;
  private final Redactor redactor;
  private long budget;

  private boolean sealed;

  /** Each of the two actions must stop the session before it returns, since it would go ahead. */
  public AuditTrail(
      String sessionId,
      SandboxSpec spec,
      List<AuditSink> sinks,
      boolean hashesOnly,
      Runnable onFailure,
      Runnable onFlood) {

    this.onFlood = onFlood;
    budget = spec.limits().audit();
    redactor = new Redactor(hashesOnly);
    redactor.hideForGood(spec.env());
    chain = new AuditChain(sessionId, spec.identity());
    this.sinks = sinks;
    this.onFailure = onFailure;
  }

  @Override
  public synchronized void record(AuditEvent.Type type, Object... keysAndValues) {
    if (sealed || (sinks.isEmpty() && !LOG.isDebugEnabled())) {
      return;
    }
    sealed = type == AuditEvent.Type.SESSION_ENDED;
    AuditEvent event = chain.next(type, Instant.now(), redactor.details(type, keysAndValues));
    LOG.debug("{}", event);
    boolean failed = false;
    for (AuditSink sink : sinks) {
      try {
        sink.record(event);
      } catch (RuntimeException | Error e) {
        LOG.error("An audit sink failed to record {}", event, e);
        failed = true;
      }
    }
    budget -= event.toJson().length();
    if (failed) {
      onFailure.run();
    } else if (budget < 0) {
      onFlood.run();
    }
  }

  public Redactor redactor() {
    return redactor;
  }
}
