package dev.cordon.sandbox;

import dev.cordon.sandbox.internal.ValueObject;
import java.time.Duration;
import java.util.Collections;
import java.util.EnumMap;
import java.util.Map;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/** Why a session ended, what it used, and what was checked after it was torn down. */
public final class TeardownReport extends ValueObject {
  /** Why a session ended. May gain constants. */
  public enum Reason {
    /** The application closed the session or its provider. */
    CLOSED,
    /** The application destroyed it through a selector or the kill switch. */
    DESTROYED,
    /** A limit ended it: see {@link TeardownReport#limit()}. */
    LIMIT,
    /** A quota of sandbox time ran out. */
    QUOTA,
    /** The application let go of the session without closing it. */
    DROPPED,
    /** The JVM was exiting. */
    JVM_EXIT,
    /** The sandbox sent something that the channel does not allow. */
    PROTOCOL_VIOLATION,
    /** The sandbox did not start, died or stopped answering. */
    SANDBOX_FAILED,
    /** An event could not be written to the audit trail. */
    AUDIT_FAILED,
    /** The shared store was out of reach for so long that a halt could have gone unheard. */
    STORE_LOST,
    /** Another session, or a deletion, took its workspace. */
    TAKEN_OVER
  }

  /** What teardown looks at once it has done its work. May gain constants. */
  public enum Check {
    /** No grant is live, and every source took back what it had minted. */
    GRANTS_REVOKED,
    /** No connection or forwarded port of the sandbox is open. */
    CONNECTIONS_CUT,
    /** No process of the sandbox exists. */
    PROCESSES_GONE,
    /** No file, mount or cgroup of the sandbox exists, or its remote machine or pod is gone. */
    STATE_REMOVED,
    /** Every change in a writable mount has come back to this machine. */
    MOUNTS_SYNCED,
    /** No audit sink has failed to take an event of the session, its last one included. */
    AUDIT_RECORDED,
    /** Every change in a lasting workspace has been saved. */
    WORKSPACE_SAVED
  }

  private final String sessionId;
  private final Reason reason;
  private final @Nullable Limit limit;
  private final String explanation;
  private final Map<Check, String> failures;
  private final Duration lifetime;
  private final Duration cpuTime;
  private final long peakMemory;
  private final long bytesSent;
  private final long bytesReceived;

  private TeardownReport(Builder builder) {
    sessionId = builder.sessionId;
    reason = builder.reason;
    limit = builder.limit;
    explanation = builder.explanation;
    failures = Collections.unmodifiableMap(new EnumMap<>(builder.failures));
    lifetime = builder.lifetime;
    cpuTime = builder.cpuTime;
    peakMemory = builder.peakMemory;
    bytesSent = builder.bytesSent;
    bytesReceived = builder.bytesReceived;
  }

  /** Starts a report. For providers and tests. */
  public static Builder builder(String sessionId, Reason reason, String explanation) {
    return new Builder(sessionId, reason, explanation);
  }

  /** Returns the session's id. */
  public String sessionId() {
    return sessionId;
  }

  /** Returns why the session ended. */
  public Reason reason() {
    return reason;
  }

  /** Returns the limit that ended it, if one did. */
  public Optional<Limit> limit() {
    return Optional.ofNullable(limit);
  }

  /** Says in a sentence why the session ended. */
  public String explanation() {
    return explanation;
  }

  /** Returns whether every {@link Check} passed. */
  public boolean isClean() {
    return failures.isEmpty();
  }

  /** Returns the checks that did not pass, each with what was found. */
  public Map<Check, String> failures() {
    return failures;
  }

  /** Returns how long the session lived. */
  public Duration lifetime() {
    return lifetime;
  }

  /**
   * Returns the CPU time. On local gVisor the host measures the whole sandbox, its kernel included.
   * On a remote backend it is the sandbox's own word.
   */
  public Duration cpuTime() {
    return cpuTime;
  }

  /** Returns the most bytes of memory that it was seen to hold, measured as {@link #cpuTime} is. */
  public long peakMemory() {
    return peakMemory;
  }

  /** Returns the bytes that the sandbox sent through the gateway. */
  public long bytesSent() {
    return bytesSent;
  }

  /** Returns the bytes that the sandbox received through the gateway. */
  public long bytesReceived() {
    return bytesReceived;
  }

  @Override
  public String toString() {
    return sessionId
        + ": "
        + explanation
        + (isClean() ? " Nothing is left." : " Left: " + failures);
  }

  /** Builds a {@link TeardownReport}. Each method sets the value of its name. */
  public static final class Builder {
    private final String sessionId;
    private final Reason reason;
    private final String explanation;
    private final EnumMap<Check, String> failures = new EnumMap<>(Check.class);
    private @Nullable Limit limit;
    private Duration lifetime = Duration.ZERO;
    private Duration cpuTime = Duration.ZERO;
    private long peakMemory;
    private long bytesSent;
    private long bytesReceived;

    private Builder(String sessionId, Reason reason, String explanation) {
      this.sessionId = sessionId;
      this.reason = reason;
      this.explanation = explanation;
    }

    public Builder limit(Limit limit) {
      this.limit = limit;
      return this;
    }

    public Builder failure(Check check, String found) {
      failures.put(check, found);
      return this;
    }

    public Builder lifetime(Duration lifetime) {
      this.lifetime = lifetime;
      return this;
    }

    public Builder cpuTime(Duration cpuTime) {
      this.cpuTime = cpuTime;
      return this;
    }

    public Builder peakMemory(long bytes) {
      peakMemory = bytes;
      return this;
    }

    public Builder bytesSent(long bytes) {
      bytesSent = bytes;
      return this;
    }

    public Builder bytesReceived(long bytes) {
      bytesReceived = bytes;
      return this;
    }

    public TeardownReport build() {
      return new TeardownReport(this);
    }
  }
}
