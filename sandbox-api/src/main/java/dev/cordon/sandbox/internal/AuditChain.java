package dev.cordon.sandbox.internal;

import dev.cordon.sandbox.AuditEvent;
import dev.cordon.sandbox.Identity;
import java.time.Instant;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/**
 * Makes one session's events, each numbered and linked to the one before. The caller hands them to
 * the sinks in that order, and makes none after {@code SESSION_ENDED} or {@code OPEN_REFUSED}.
 */
public final class AuditChain {
  private final String sessionId;
  private final Identity identity;
  private @Nullable AuditEvent last;

  public AuditChain(String sessionId, Identity identity) {
    this.sessionId = sessionId;
    this.identity = identity;
  }

  public static boolean isEnd(AuditEvent.Type type) {
    return type == AuditEvent.Type.SESSION_ENDED || type == AuditEvent.Type.OPEN_REFUSED;
  }

  public synchronized AuditEvent next(
      AuditEvent.Type type, Instant time, Map<String, String> details) {
    last =
        last == null
            ? AuditEvent.of(type, sessionId, identity, 1, time, details)
            : last.followedBy(type, time, details);
    return last;
  }
}
