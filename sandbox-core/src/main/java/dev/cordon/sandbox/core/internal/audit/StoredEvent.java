package dev.cordon.sandbox.core.internal.audit;

import java.util.Map;

/**
 * An event read back from a log. The type stays text, because a later release may know more types.
 * It is intact if its content still has the hash that it states.
 */
public record StoredEvent(
    Position position,
    String sessionId,
    long sequence,
    String type,
    String time,
    Map<String, String> identity,
    Map<String, String> details,
    String previousHash,
    String hash,
    boolean intact) {}
