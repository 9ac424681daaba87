package dev.cordon.sandbox;

import dev.cordon.sandbox.internal.Text;
import dev.cordon.sandbox.internal.ValueObject;
import dev.cordon.sandbox.internal.ocsf.OcsfLine;
import java.time.Instant;
import java.util.Collections;
import java.util.LinkedHashMap;
import java.util.Map;
import java.util.Optional;
import java.util.function.UnaryOperator;
import org.jspecify.annotations.Nullable;

/**
 * Something that happened in or to a session. No event holds a body or an environment. Known
 * secrets, the values of variables and query strings are taken out of command lines and code.
 */
public final class AuditEvent extends ValueObject {
  /** What happened. May gain constants. */
  public enum Type {
    SESSION_OPENED,
    SESSION_EXTENDED,
    SESSION_PAUSED,
    SESSION_RESUMED,
    SNAPSHOT_SAVED,
    SESSION_ENDED,
    OPEN_REFUSED,
    COMMAND_STARTED,
    COMMAND_ENDED,
    CODE_STARTED,
    CODE_ENDED,
    FILE_CALL,
    MOUNT_SYNCED,
    PROCESS_STARTED,
    FILE_OPENED,
    CONNECTION_ATTEMPTED,
    EVENTS_DROPPED,
    DNS_QUESTION,
    CONNECTION,
    REQUEST,
    FORWARD_OPENED,
    FORWARD_CLOSED,
    FORWARDED_CONNECTION,
    POLICY_CHANGED,
    CHANGE_REFUSED,
    CREDENTIAL_GRANTED,
    CREDENTIAL_USED,
    CREDENTIAL_RENEWED,
    CREDENTIAL_EXPIRED,
    CREDENTIAL_REVOKED,
    LIMIT_HIT,
    QUOTA_WARNING,
    MOUNT_CHANGED,
    WORKSPACE_OPENED,
    WORKSPACE_SAVED,
    WORKSPACE_MANAGED,
    APPROVAL,
    HALT_SET,
    HALT_RELEASED,
    DESTROY_REQUESTED,
    LISTING_REQUESTED,
    FUNCTION_CALL,
    DESKTOP_ACTION
  }

  private final Type type;
  private final String sessionId;
  private final Identity identity;
  private final long sequence;
  private final Instant time;
  private final Map<String, String> details;
  private final OcsfLine line;

  private AuditEvent(
      Type type,
      String sessionId,
      Identity identity,
      long sequence,
      Instant time,
      Map<String, String> details,
      String previousHash,
      @Nullable String signature) {
    this.type = type;
    this.sessionId = sessionId;
    this.identity = identity;
    this.sequence = sequence;
    this.time = time;
    this.details = Collections.unmodifiableMap(new LinkedHashMap<>(details));
    // Last, since it reads the other fields.
    this.line = OcsfLine.of(this, previousHash, signature);
  }

  /** Describes an event that has no predecessor in a hash chain. For providers and tests. */
  public static AuditEvent of(
      Type type,
      String sessionId,
      Identity identity,
      long sequence,
      Instant time,
      Map<String, String> details) {
    return new AuditEvent(
        type, sessionId, identity, sequence, time, details, OcsfLine.NO_HASH, null);
  }

  /** Describes the same session's next event, chained to this one. For providers and tests. */
  public AuditEvent followedBy(Type type, Instant time, Map<String, String> details) {
    return new AuditEvent(
        type, sessionId, identity, sequence + 1, time, details, line.hash(), null);
  }

  /**
   * Returns this event with the signature that the signer makes of its hash.
   *
   * @hidden
   */
  public AuditEvent signed(UnaryOperator<String> signer) {
    return new AuditEvent(
        type,
        sessionId,
        identity,
        sequence,
        time,
        details,
        line.previousHash(),
        signer.apply(line.hash()));
  }

  /**
   * Returns whether this is the next event in that one's chain, whether or not either is signed.
   *
   * @hidden
   */
  public boolean follows(AuditEvent previous) {
    return sessionId.equals(previous.sessionId)
        && identity.equals(previous.identity)
        && sequence == previous.sequence + 1
        && line.previousHash().equals(previous.line.hash());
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

  /** Returns the id of the trace that caused it, if the provider has telemetry and can tell. */
  public Optional<String> traceId() {
    return Optional.ofNullable(details.get(OcsfLine.TRACE_ID));
  }

  /**
   * Returns the event as one OCSF 1.8 object, in printable ASCII with no line break. It holds its
   * own hash and its predecessor's, and may hold a signature, which {@code cordon audit verify}
   * checks.
   */
  public String toJson() {
    return line.json();
  }

  /** Returns one line, with no control character in it. */
  @Override
  public String toString() {
    return Text.printable(
        time + " " + sessionId + " #" + sequence + " " + type + " " + identity + " " + details);
  }
}
