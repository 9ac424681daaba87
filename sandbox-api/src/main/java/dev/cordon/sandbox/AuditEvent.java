package dev.cordon.sandbox;

import dev.cordon.sandbox.internal.Text;
import java.time.Instant;
import java.util.Collections;
import java.util.LinkedHashMap;
import java.util.Map;

/**
 * Something that happened in or to a session. No event holds a secret, an environment value, a
 * query string or a body.
 */
public final class AuditEvent {
  /** What happened. May gain constants. */
  public enum Type {
    SESSION_OPENED,
    SESSION_EXTENDED,
    SESSION_ENDED,
    OPEN_REFUSED,
    COMMAND_STARTED,
    COMMAND_ENDED,
    CODE_STARTED,
    CODE_ENDED,
    FILE_CALL,
    PROCESS_STARTED,
    FILE_OPENED,
    CONNECTION_ATTEMPTED,
    EVENTS_DROPPED,
    DNS_QUESTION,
    CONNECTION,
    REQUEST,
    POLICY_CHANGED,
    CHANGE_REFUSED,
    CREDENTIAL_GRANTED,
    CREDENTIAL_USED,
    CREDENTIAL_RENEWED,
    CREDENTIAL_EXPIRED,
    CREDENTIAL_REVOKED,
    LIMIT_HIT,
    QUOTA_WARNING
  }

  private final Type type;
  private final String sessionId;
  private final Identity identity;
  private final long sequence;
  private final Instant time;
  private final Map<String, String> details;

  private AuditEvent(
      Type type,
      String sessionId,
      Identity identity,
      long sequence,
      Instant time,
      Map<String, String> details) {
    this.type = type;
    this.sessionId = sessionId;
    this.identity = identity;
    this.sequence = sequence;
    this.time = time;
    this.details = Collections.unmodifiableMap(new LinkedHashMap<>(details));
  }

  /** Describes an event. For providers and tests. */
  public static AuditEvent of(
      Type type,
      String sessionId,
      Identity identity,
      long sequence,
      Instant time,
      Map<String, String> details) {
    return new AuditEvent(type, sessionId, identity, sequence, time, details);
  }

  /** Returns what happened. */
  public Type type() {
    return type;
  }

  /** Returns the session's id. A refused open has an id too. */
  public String sessionId() {
    return sessionId;
  }

  /** Returns whom the session acts for. */
  public Identity identity() {
    return identity;
  }

  /** Returns the event's place in its session, counted from 1 without gaps. */
  public long sequence() {
    return sequence;
  }

  /** Returns when it happened, by the JVM's clock. */
  public Instant time() {
    return time;
  }

  /** Returns the particulars. Their values may hold text that the workload chose. */
  public Map<String, String> details() {
    return details;
  }

  /** Returns one line, with no control character in it. */
  @Override
  public String toString() {
    return Text.printable(
        time + " " + sessionId + " #" + sequence + " " + type + " " + identity + " " + details);
  }
}
