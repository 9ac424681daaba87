package dev.cordon.sandbox.core.internal.observe;

import dev.cordon.sandbox.SandboxException;
import java.time.Duration;
import java.util.HashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.function.Function;
import java.util.function.IntSupplier;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** One provider's way to its {@link Observer}, whose failures it keeps from the provider. */
public final class Observations {
  public static final Observations NONE = new Observations(null);
  public static final String WORKSPACE = "cordon.workspace";

  private static final Logger LOG = LoggerFactory.getLogger(Observations.class);

  // Each provider has its own, and an entry is removed when its work ends.
  @SuppressWarnings("ThreadLocalUsage")
  final ThreadLocal<@Nullable Operation> current = new ThreadLocal<>();

  private final @Nullable Observer observer;
  private final List<Runnable> gauges = new CopyOnWriteArrayList<>();
  private final AtomicBoolean hasFailed = new AtomicBoolean();

  public Observations(@Nullable Observer observer) {
    this.observer = observer;
  }

  /** Returns a constant as the value of a label. */
  public static String word(Object constant) {
    return constant.toString().toLowerCase(Locale.ROOT);
  }

  public boolean isOn() {
    return observer != null;
  }

  /** Begins an operation, under whatever the calling thread is in. */
  public Operation begin(String name) {
    return begin(name, name, Map.of(), null);
  }

  /** The same, for one of several kinds that share a name. */
  public Operation begin(String name, String operation) {
    return begin(name, operation, null);
  }

  Operation begin(String name, String operation, @Nullable Operation parent) {
    return isOn()
        ? begin(name, name + " " + operation, Map.of("operation", operation), parent)
        : Operation.NONE;
  }

  Operation begin(
      String name, String title, Map<String, String> labels, @Nullable Operation parent) {
    Observer.Span span =
        ask(to -> to.start(name, title, labels, parent == null ? null : parent.span));
    return span == null ? Operation.NONE : new Operation(this, span);
  }

  /** Returns the operation that this thread is working for. */
  public Operation current() {
    Operation found = isOn() ? current.get() : null;
    return found == null ? Operation.NONE : found;
  }

  void untraced(String name, Map<String, String> labels, Duration took) {
    if (observer != null) {
      guard(() -> observer.untraced(name, labels, took));
    }
  }

  /** Times work that gets no span, with the labels that its span would have had. */
  <T extends @Nullable Object, E extends Throwable> T untraced(
      String name, Map<String, String> labels, Operation.Work<T, E> work) throws E {
    Map<String, String> all = new HashMap<>(labels);
    all.put("outcome", "ok");
    long start = System.nanoTime();
    try {
      return work.run();
    } catch (Throwable e) {
      all.put("outcome", outcome(e));
      throw e;
    } finally {
      untraced(name, all, Duration.ofNanos(System.nanoTime() - start));
    }
  }

  static String outcome(Throwable failure) {
    return failure instanceof SandboxException known ? word(known.code()) : "error";
  }

  public void gauge(String name, IntSupplier value) {
    Runnable removal = ask(to -> to.gauge(name, value));
    if (removal != null) {
      gauges.add(removal);
    }
  }

  public void removeGauges() {
    gauges.forEach(this::guard);
    gauges.clear();
  }

  <T> @Nullable T ask(Function<Observer, @Nullable T> question) {
    try {
      return observer == null ? null : question.apply(observer);
    } catch (Throwable e) {
      report(e);
      return null;
    }
  }

  void guard(Runnable step) {
    try {
      step.run();
    } catch (Throwable e) {
      report(e);
    }
  }

  private void report(Throwable failure) {
    if (hasFailed.getAndSet(true)) {
      LOG.debug("A handler of metrics or traces failed", failure);
    } else {
      LOG.warn("A handler of metrics or traces failed. Further failures go to DEBUG.", failure);
    }
  }
}
