package dev.cordon.sandbox.core.internal.observe;

import java.time.Duration;
import java.util.Map;
import java.util.function.IntSupplier;
import org.jspecify.annotations.Nullable;

/** A library for metrics and traces. Any method may throw, and Cordon carries on. */
public interface Observer {
  /** One timed operation, which may be entered and ended on any thread. */
  interface Span {
    @Nullable String traceId();

    /** Makes it this thread's current span, and returns what undoes that. */
    Runnable enter();

    /** Labels have a bounded set of values, and attributes need not. */
    void end(Map<String, String> labels, Map<String, String> attributes, @Nullable Throwable error);
  }

  /** Starts a span under that parent, or for null under whatever is current on this thread. */
  Span start(String name, String title, Map<String, String> labels, @Nullable Span parent);

  /** Measures what gets no span, since there would be too many. */
  void untraced(String name, Map<String, String> labels, Duration took);

  /** Adds to a gauge, and returns what takes that away again. */
  Runnable gauge(String name, IntSupplier value);
}
