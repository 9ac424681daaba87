package dev.cordon.sandbox.testkit;

import dev.cordon.sandbox.AuditEvent;
import dev.cordon.sandbox.AuditSink;
import dev.cordon.sandbox.Identity;
import dev.cordon.sandbox.SandboxException;
import dev.cordon.sandbox.internal.Recorder;
import java.util.LinkedHashMap;
import java.util.Map;

/** One session's audit events, in order. */
final class Trail implements Recorder {
  private final String sessionId;
  private final Identity identity;
  private final Setting setting;
  private final Runnable onFailure;
  private long sequence;
  private boolean sealed;

  Trail(String sessionId, Identity identity, Setting setting, Runnable onFailure) {
    this.sessionId = sessionId;
    this.identity = identity;
    this.setting = setting;
    this.onFailure = onFailure;
  }

  @Override
  public void record(AuditEvent.Type type, Object... keysAndValues) {
    Map<String, String> details = new LinkedHashMap<>();
    for (int i = 0; i < keysAndValues.length; i += 2) {
      details.put(keysAndValues[i].toString(), keysAndValues[i + 1].toString());
    }
    if (!deliver(type, details)) {
      onFailure.run();
    }
  }

  void refused(AuditEvent.Type type, SandboxException refusal) {
    record(type, "code", refusal.code(), "message", refusal.getMessage());
  }

  private synchronized boolean deliver(AuditEvent.Type type, Map<String, String> details) {
    if (sealed) {
      return true;
    }
    sealed = type == AuditEvent.Type.SESSION_ENDED;
    AuditEvent event =
        AuditEvent.of(type, sessionId, identity, ++sequence, setting.time().now(), details);
    setting.journal().events.add(event);
    boolean delivered = true;
    for (AuditSink sink : setting.sinks()) {
      try {
        sink.record(event);
      } catch (RuntimeException | Error e) {
        delivered = false;
      }
    }
    return delivered;
  }
}
