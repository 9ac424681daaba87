package dev.cordon.sandbox.core.internal.function;

import dev.cordon.sandbox.HostFunction;
import dev.cordon.sandbox.Limit;
import dev.cordon.sandbox.Limits;
import dev.cordon.sandbox.SandboxSession;
import dev.cordon.sandbox.SandboxSpec;
import dev.cordon.sandbox.core.internal.HeapBudget;
import dev.cordon.sandbox.core.internal.audit.AuditTrail;
import dev.cordon.sandbox.core.internal.audit.Details;
import dev.cordon.sandbox.core.internal.audit.Keys;
import dev.cordon.sandbox.core.internal.engine.Lifecycle;
import dev.cordon.sandbox.core.internal.time.RateLimit;
import dev.cordon.sandbox.internal.Text;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.Semaphore;
import java.util.concurrent.atomic.AtomicLong;
import java.util.function.Consumer;
import java.util.function.Supplier;

/**
 * One session's host functions. A workload of any kind makes an {@link Invocation} for each call,
 * and only carries its bytes.
 */
public final class Functions {
  final SandboxSpec spec;
  final Limits limits;
  final Lifecycle lifecycle;
  final AuditTrail trail;
  final HeapBudget heap;
  final Consumer<Limit> onLimit;
  final Supplier<Optional<SandboxSession>> session;
  final RateLimit rate;
  // A handler that ignores its interrupt keeps its place, so the threads stay bounded.
  final Semaphore places;
  final AtomicLong numbers = new AtomicLong();
  final Set<Invocation> underWay = ConcurrentHashMap.newKeySet();
  private final Reentry reentry = new Reentry();
  private volatile List<HostFunction> available;

  public Functions(
      SandboxSpec spec,
      Lifecycle lifecycle,
      AuditTrail trail,
      HeapBudget heap,
      Consumer<Limit> onLimit,
      Supplier<Optional<SandboxSession>> session) {
    this.spec = spec;
    this.lifecycle = lifecycle;
    this.trail = trail;
    this.heap = heap;
    this.onLimit = onLimit;
    this.session = session;
    limits = spec.limits();
    rate = new RateLimit(lifecycle.scheduler(), limits.functionRate(), limits.functionRate());
    places = new Semaphore(limits.functionConcurrency(), true);
    available = spec.functions();
  }

  public List<HostFunction> available() {
    return available;
  }

  public Reentry reentry() {
    return reentry;
  }

  public Invocation begin() {
    return new Invocation(this);
  }

  HostFunction find(String name) {
    for (HostFunction function : available) {
      if (function.name().equals(name)) {
        return function;
      }
    }
    throw new Refusal(
        Reply.Status.UNAVAILABLE,
        spec.functions().stream().anyMatch(function -> function.name().equals(name))
            ? "The session has been locked down, so this can no longer be called."
            : "There is no host function %s. There are %s."
                .formatted(Text.quote(name), available.stream().map(HostFunction::name).toList()));
  }

  /**
   * Drops all that do not outlast this and ends their calls. Returns what is left, for the trail.
   */
  public Details lockDown() {
    List<HostFunction> left = available.stream().filter(HostFunction::outlastsLockDown).toList();
    available = left;
    underWay.forEach(Invocation::lockDown);
    return Details.of(Keys.FUNCTIONS, spec.functions().isEmpty() ? null : left);
  }

  /** Interrupts every handler, and waits for none. */
  public void close() {
    available = List.of();
    underWay.forEach(Invocation::cancel);
  }
}
