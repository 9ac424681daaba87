package dev.cordon.sandbox.internal;

import dev.cordon.sandbox.AuditEvent;

/** Takes one session's audit events. */
@FunctionalInterface
public interface Recorder {
  /** Records an event, with its details as keys and values in turn. */
  void record(AuditEvent.Type type, Object... keysAndValues);
}
