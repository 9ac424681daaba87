package dev.cordon.sandbox.micrometer;

import io.micrometer.observation.Observation;
import io.micrometer.tracing.CurrentTraceContext;
import io.micrometer.tracing.Span;
import io.micrometer.tracing.handler.TracingObservationHandler.TracingContext;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/** All that needs Micrometer Tracing, which the application may not have. */
final class Tracing {
  private static final boolean HAS_TRACING = isPresent("io.micrometer.tracing.Span");
  // A tracer that is switched off gives an empty id, or zeros.
  private static final Pattern REAL = Pattern.compile("(?!0+$)([0-9a-f]{16}){1,2}");

  private Tracing() {}

  private static boolean isPresent(String type) {
    try {
      Class.forName(type, false, Tracing.class.getClassLoader());
      return true;
    } catch (ClassNotFoundException e) {
      return false;
    }
  }

  static @Nullable String traceId(@Nullable Observation observation) {
    if (!HAS_TRACING || observation == null) {
      return null;
    }
    TracingContext tracing = observation.getContextView().get(TracingContext.class);
    Span span = tracing == null ? null : tracing.getSpan();
    String id = span == null ? "" : span.context().traceId();
    return REAL.matcher(id).matches() ? id : null;
  }

  /** Takes the span off this thread, where another handler has failed before the tracer's could. */
  static void closeScope(Observation observation) {
    if (HAS_TRACING) {
      TracingContext tracing = observation.getContextView().get(TracingContext.class);
      CurrentTraceContext.Scope scope = tracing == null ? null : tracing.getScope();
      if (scope != null) {
        scope.close();
      }
    }
  }
}
