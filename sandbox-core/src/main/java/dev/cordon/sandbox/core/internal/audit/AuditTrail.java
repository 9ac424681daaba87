package dev.cordon.sandbox.core.internal.audit;

import dev.cordon.sandbox.AuditEvent;
import dev.cordon.sandbox.AuditSink;
import dev.cordon.sandbox.Limit;
import dev.cordon.sandbox.Limits;
import dev.cordon.sandbox.SandboxException;
import dev.cordon.sandbox.SandboxSpec;
import dev.cordon.sandbox.TeardownReport.Reason;
import dev.cordon.sandbox.core.internal.engine.EndCause;
import dev.cordon.sandbox.core.internal.engine.Lifecycle;
import dev.cordon.sandbox.core.internal.observe.Observations;
import dev.cordon.sandbox.core.internal.observe.SessionObserver;
import java.security.PrivateKey;
import java.util.List;
import java.util.concurrent.atomic.AtomicLong;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * One session's events, in order. A sink may block, so no lock that teardown needs may be held
 * while recording.
 */
public final class AuditTrail implements Recorder {
  /** Where a provider's events go, and in which form. */
  public record Options(
      List<AuditSink> sinks,
      boolean hashesOnly,
      @Nullable PrivateKey signingKey,
      Observations observations) {
    public Options(List<AuditSink> sinks, boolean hashesOnly, @Nullable PrivateKey signingKey) {
      this(sinks, hashesOnly, signingKey, Observations.NONE);
    }
  }

  private static final Logger LOG = LoggerFactory.getLogger(AuditTrail.class);

  private final AuditChain chain;
  private final List<AuditSink> sinks;
  private final Lifecycle lifecycle;
  private final Limits limits;
  private final Redactor redactor;
  private final SessionObserver observer;
  private final AtomicLong written = new AtomicLong();
  private volatile boolean sealed;
  private volatile boolean hasFailed;

  public AuditTrail(Lifecycle lifecycle, SandboxSpec spec, Options options) {
    this.lifecycle = lifecycle;
    limits = spec.limits();
    sinks = options.sinks;
    redactor = new Redactor(options.hashesOnly);
    redactor.hideForGood(spec.env());
    chain = new AuditChain(lifecycle.id(), spec.identity(), options.signingKey);
    observer =
        new SessionObserver(
            options.observations, lifecycle.id(), spec.identity(), lifecycle.scheduler());
  }

  /** If the event cannot be recorded, the session has been cut off by the time this returns. */
  @Override
  public void record(AuditEvent.Type type, Details details) {
    if (sealed || !append(type, observer.heard(type, details))) {
      return;
    }
    if (hasFailed) {
      lifecycle.end(EndCause.of(Reason.AUDIT_FAILED, "An audit sink failed: see the log."));
    } else if (written.get() > limits.audit()) {
      lifecycle.end(EndCause.limit(Limit.AUDIT, limits));
    }
  }

  private synchronized boolean append(AuditEvent.Type type, Details details) {
    if (sealed || (sinks.isEmpty() && !LOG.isDebugEnabled())) {
      return false;
    }
    sealed = type == AuditEvent.Type.SESSION_ENDED;
    AuditEvent event;
    try {
      event = chain.next(type, lifecycle.scheduler().instant(), redactor.redact(details));
    } catch (SandboxException unsigned) {
      LOG.error("An audit event could not be signed", unsigned);
      hasFailed = true;
      return true;
    }
    LOG.debug("{}", event);
    for (AuditSink sink : sinks) {
      try {
        sink.record(event);
      } catch (RuntimeException | Error e) {
        LOG.error("An audit sink failed to record {}", event, e);
        hasFailed = true;
      }
    }
    written.addAndGet(event.toJson().length());
    return true;
  }

  /** Returns whether a sink has ever failed to take an event. */
  public boolean hasFailed() {
    return hasFailed;
  }

  /** Returns whether the last event has been recorded, so that any other is dropped. */
  public boolean isSealed() {
    return sealed;
  }

  public String sessionId() {
    return lifecycle.id();
  }

  public Redactor redactor() {
    return redactor;
  }

  public SessionObserver observer() {
    return observer;
  }
}
