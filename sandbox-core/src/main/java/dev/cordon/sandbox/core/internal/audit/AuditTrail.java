package dev.cordon.sandbox.core.internal.audit;

import dev.cordon.sandbox.AuditEvent;
import dev.cordon.sandbox.AuditSink;
import dev.cordon.sandbox.Identity;
import dev.cordon.sandbox.SandboxSpec;
import dev.cordon.sandbox.internal.Recorder;
import dev.cordon.sandbox.internal.Redactor;
import java.time.Instant;
import java.util.List;
import java.util.Map;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * One session's events, in order. A sink may block, so no lock that teardown needs may be held
 * while recording.
 */
public final class AuditTrail implements Recorder {
  private static final Logger LOG = LoggerFactory.getLogger(AuditTrail.class);

  private final String sessionId;
  private final Identity identity;
  private final List<AuditSink> sinks;
  private final Runnable onFailure;
  private final Runnable onFlood;
  private final Redactor redactor;
  private long budget;
  private long sequence;
  private boolean sealed;

  /** Each of the two actions must stop the session before it returns, since it would go ahead. */
  public AuditTrail(
      String sessionId,
      SandboxSpec spec,
      List<AuditSink> sinks,
      boolean hashesOnly,
      Runnable onFailure,
      Runnable onFlood) {
    Identity identity = spec.identity();
    this.onFlood = onFlood;
    budget = spec.limits().audit();
    redactor = new Redactor(hashesOnly);
    redactor.hideForGood(spec.env());
    this.sessionId = sessionId;
    this.identity = identity;
    this.sinks = sinks;
    this.onFailure = onFailure;
  }

  @Override
  public synchronized void record(AuditEvent.Type type, Object... keysAndValues) {
    if (sealed || (sinks.isEmpty() && !LOG.isDebugEnabled())) {
      return;
    }
    sealed = type == AuditEvent.Type.SESSION_ENDED;
    Map<String, String> details = redactor.details(type, keysAndValues);
    AuditEvent event = AuditEvent.of(type, sessionId, identity, ++sequence, Instant.now(), details);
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
    budget -= event.toString().length();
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
