package dev.cordon.sandbox.core.internal.fleet;

import dev.cordon.sandbox.SessionInfo;
import java.time.Instant;

/** A session of any provider, with the name of its JVM as {@code host:pid}. */
public record Listed(SessionInfo info, Instant since, String jvm) {}
