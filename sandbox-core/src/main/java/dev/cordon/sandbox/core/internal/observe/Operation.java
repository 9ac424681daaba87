package dev.cordon.sandbox.core.internal.observe;

import dev.cordon.sandbox.Identity;
import dev.cordon.sandbox.SandboxException;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.atomic.AtomicInteger;
import org.jspecify.annotations.Nullable;

/**
 * Something that is being timed, such as an open or a command. It may move between threads.
 *
 * <pre>{@code
 * observations.begin("cordon.workspace", "save").run(() -> save());
 * }</pre>
 */
public final class Operation {
  /** Does nothing but run the work. */
  public static final Operation NONE = new Operation(Observations.NONE, null);

  /** What an operation times. */
  public interface Work<T extends @Nullable Object, E extends Throwable> {
    T run() throws E;
  }

  final Observer.@Nullable Span span;
  final @Nullable String traceId;
  final AtomicInteger children = new AtomicInteger();
  private final Observations owner;
  private final Map<String, String> labels = new ConcurrentHashMap<>();
  private final Map<String, String> attributes = new ConcurrentHashMap<>();

  Operation(Observations owner, Observer.@Nullable Span span) {
    this.owner = owner;
    this.span = span;
    traceId = span == null ? null : owner.ask(unused -> span.traceId());
  }

  /** Sets a label, which has few values. Every operation of one name must set the same keys. */
  public Operation label(String key, Object constant) {
    if (span != null) {
      labels.put(key, Observations.word(constant));
    }
    return this;
  }

  /** Sets what only traces show. It may be the application's text, but never the workload's. */
  public Operation attribute(String key, Object value) {
    if (span != null) {
      attributes.put(key, value.toString());
    }
    return this;
  }

  public Operation about(Identity identity) {
    identity.tenant().ifPresent(tenant -> attribute("cordon.tenant", tenant));
    return attribute("cordon.agent", identity.agent());
  }

  public Operation about(String sessionId, Identity identity) {
    return about(identity).attribute("cordon.session.id", sessionId);
  }

  /** Does the work as this operation, and ends that. The outcome is "ok" unless it was set. */
  public <T extends @Nullable Object, E extends Throwable> T run(Work<T, E> work) throws E {
    if (span == null) {
      return work.run();
    }
    labels.putIfAbsent("outcome", "ok");
    Throwable error = null;
    try {
      return within(() -> inScope(work));
    } catch (Throwable e) {
      label("outcome", Observations.outcome(e));
      error = withoutText(e);
      throw e;
    } finally {
      end(error);
    }
  }

  /** Does work for this operation, which may have ended, so that its events carry the trace id. */
  public <T extends @Nullable Object, E extends Throwable> T within(Work<T, E> work) throws E {
    if (span == null) {
      return work.run();
    }
    Operation outer = owner.current.get();
    owner.current.set(this);
    try {
      return work.run();
    } finally {
      if (outer == null) {
        owner.current.remove();
      } else {
        owner.current.set(outer);
      }
    }
  }

  /** The same, for work with no result. */
  public void perform(Runnable work) {
    within(
        () -> {
          work.run();
          return true;
        });
  }

  private <T extends @Nullable Object, E extends Throwable> T inScope(Work<T, E> work) throws E {
    Runnable leave = owner.ask(unused -> span == null ? null : span.enter());
    try {
      return work.run();
    } finally {
      if (leave != null) {
        owner.guard(leave);
      }
    }
  }

  /** A message may quote the workload, and so may that of any cause. */
  private static Throwable withoutText(Throwable failure) {
    Throwable bare =
        failure instanceof SandboxException known
            ? new SandboxException(known.code(), known.code().name())
            : new RuntimeException(failure.getClass().getName());
    bare.setStackTrace(failure.getStackTrace());
    return bare;
  }

  void end(@Nullable Throwable error) {
    if (span != null) {
      owner.guard(() -> span.end(labels, attributes, error));
    }
  }
}
