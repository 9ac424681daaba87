package dev.cordon.sandbox.core.internal.audit;

import dev.cordon.sandbox.AuditEvent;
import dev.cordon.sandbox.AuditSink;
import dev.cordon.sandbox.Identity;
import dev.cordon.sandbox.internal.AuditChain;
import dev.cordon.sandbox.internal.Recorder;
import java.time.Instant;
import java.util.LinkedHashMap;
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

  private final AuditChain chain;
  private final List<AuditSink> sinks;
  private final Runnable onFailure;
  private boolean sealed;

  /** {@code onFailure} must stop the session before it returns, since the action would go ahead. */
  public AuditTrail(
      String sessionId, Identity identity, List<AuditSink> sinks, Runnable onFailure) {
    this.chain = new AuditChain(sessionId, identity);
    this.sinks = sinks;
    this.onFailure = onFailure;
  }

  @Override
  public synchronized void record(AuditEvent.Type type, Object... keysAndValues) {
    if (sealed || (sinks.isEmpty() && !LOG.isDebugEnabled())) {
      return;
    }
    sealed = type == AuditEvent.Type.SESSION_ENDED;
    Map<String, String> details = new LinkedHashMap<>();
    for (int i = 0; i < keysAndValues.length; i += 2) {
      details.put(keysAndValues[i].toString(), keysAndValues[i + 1].toString());
    }
    AuditEvent event = chain.next(type, Instant.now(), details);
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
    if (failed) {
      onFailure.run();
    }
  }
}
