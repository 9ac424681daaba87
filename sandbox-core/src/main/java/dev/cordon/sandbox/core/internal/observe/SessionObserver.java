package dev.cordon.sandbox.core.internal.observe;

import dev.cordon.sandbox.AuditEvent;
import dev.cordon.sandbox.CodeResult;
import dev.cordon.sandbox.ExecResult;
import dev.cordon.sandbox.Identity;
import dev.cordon.sandbox.core.internal.audit.Decision;
import dev.cordon.sandbox.core.internal.audit.Details;
import dev.cordon.sandbox.core.internal.audit.Key;
import dev.cordon.sandbox.core.internal.audit.Keys;
import dev.cordon.sandbox.core.internal.time.RateLimit;
import dev.cordon.sandbox.core.internal.time.Scheduler;
import java.time.Duration;
import java.util.EnumSet;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/**
 * Observes one session's calls, denials and limits, and tells which trace an event belongs to.
 *
 * <p>An event on a thread that works for an operation belongs to that. The gateway and the kernel's
 * trace do not know which command they are hearing, so their events belong to a trace only while
 * every command and cell that is running does.
 */
public final class SessionObserver {
  private static final String FUNCTION = "cordon.function";
  private static final int SPANS_AT_ONCE = 100;
  private static final int SPANS_A_SECOND = 10;
  private static final Set<AuditEvent.Type> NOT_THE_WORKLOADS =
      EnumSet.of(
          AuditEvent.Type.CREDENTIAL_EXPIRED,
          AuditEvent.Type.QUOTA_WARNING,
          AuditEvent.Type.FORWARDED_CONNECTION,
          AuditEvent.Type.FORWARD_CLOSED);

  private final Observations observations;
  private final String id;
  private final Identity identity;
  private final RateLimit spans;
  private final Set<Operation> running = ConcurrentHashMap.newKeySet();
  private volatile Operation teardown = Operation.NONE;

  public SessionObserver(Observations observations, String id, Identity identity, Scheduler clock) {
    this.observations = observations;
    this.id = id;
    this.identity = identity;
    spans = new RateLimit(clock, SPANS_A_SECOND, SPANS_AT_ONCE);
  }

  public boolean isOn() {
    return observations.isOn();
  }

  /** Begins a call of the application's. Do so on its thread, where its own span is current. */
  public Operation begin(String operation) {
    return observations.begin("cordon.call", operation).about(id, identity);
  }

  /** Begins the teardown, on the thread that ends the session. */
  public Operation beginTeardown() {
    teardown = observations.begin("cordon.teardown").about(id, identity);
    return teardown;
  }

  /** Times a restore or a save. The last save is the teardown's, whichever thread makes it. */
  public <T extends @Nullable Object, E extends Throwable> T workspace(
      String operation, Operation.Work<T, E> work) throws E {
    Operation parent = observations.current().span == null ? teardown : null;
    return observations
        .begin(Observations.WORKSPACE, operation, parent)
        .about(id, identity)
        .run(work);
  }

  /** Times a host function's handler, whose own spans then belong to the trace of its caller. */
  public <T extends @Nullable Object, E extends Throwable> T function(
      String name, Operation.Work<T, E> handler) throws E {
    if (!isOn() || !spans.tryTake()) {
      return observations.untraced(FUNCTION, Map.of(), handler);
    }
    return observations
        .begin(FUNCTION, FUNCTION, Map.of(), causeOf(AuditEvent.Type.FUNCTION_CALL))
        .about(id, identity)
        .attribute("cordon.function", name)
        .run(handler);
  }

  /** Makes the call, and labels it with how it ended. */
  public <T extends @Nullable Object, E extends Throwable> T run(
      Operation call, Operation.Work<T, E> work) throws E {
    return call.run(
        () -> {
          try {
            T result = work.run();
            if (result instanceof ExecResult command) {
              call.label("outcome", outcome(command.succeeded(), command.ending()));
            } else if (result instanceof CodeResult code) {
              call.label("outcome", outcome(code.succeeded(), code.ending()));
            }
            return result;
          } catch (Throwable e) {
            running.remove(call);
            throw e;
          }
        });
  }

  private static Object outcome(boolean succeeded, Enum<?> ending) {
    return succeeded ? "ok" : ending == ExecResult.Ending.EXITED ? "failed" : ending;
  }

  /** Counts this thread's call as running until the listener hears its result, on any thread. */
  public <T> Consumer<T> untilResult(Consumer<T> listener) {
    if (!isOn()) {
      return listener;
    }
    Operation call = observations.current();
    running.add(call);
    return result -> {
      running.remove(call);
      call.perform(() -> listener.accept(result));
    };
  }

  /** Hears an event before it is recorded, and returns its details with the trace id, if any. */
  public Details heard(AuditEvent.Type type, Details details) {
    if (!isOn()) {
      return details;
    }
    Operation cause = causeOf(type);
    if (type == AuditEvent.Type.LIMIT_HIT) {
      note("cordon.limit", Map.of("limit", word(details, Keys.LIMIT)), cause);
    } else if (Decision.DENIED.toString().equals(details.texts().get(Keys.DECISION))) {
      note(
          "cordon.denial",
          Map.of("type", Observations.word(type), "reason", word(details, Keys.REASON)),
          cause);
    }
    return details.with(Keys.TRACE_ID, cause.traceId);
  }

  private static String word(Details details, Key<? extends Enum<?>> key) {
    return Observations.word(details.texts().getOrDefault(key, "none"));
  }

  private Operation causeOf(AuditEvent.Type type) {
    Operation own = observations.current();
    if (own.span != null || NOT_THE_WORKLOADS.contains(type)) {
      return own;
    }
    List<Operation> all = List.copyOf(running);
    if (all.isEmpty()) {
      return teardown;
    }
    return all.stream().allMatch(call -> Objects.equals(call.traceId, all.get(0).traceId))
        ? all.get(0)
        : Operation.NONE;
  }

  /**
   * The workload decides how often these happen, and must not crowd out the application's spans.
   */
  private void note(String name, Map<String, String> labels, Operation cause) {
    if (spans.tryTake()) {
      observations.begin(name, name, labels, cause).about(id, identity).end(null);
    } else {
      observations.untraced(name, labels, Duration.ZERO);
    }
  }
}
