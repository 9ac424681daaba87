package dev.cordon.sandbox.micrometer;

import dev.cordon.sandbox.core.Telemetry;
import dev.cordon.sandbox.internal.Require;
import io.micrometer.core.instrument.MeterRegistry;
import io.micrometer.observation.ObservationRegistry;

/**
 * Reports a provider's opens, calls, denials, limits, teardowns and store as observations.
 *
 * <pre>{@code
 * Sandboxes.builder(backend).telemetry(MicrometerTelemetry.of(observations, meters)).build();
 * }</pre>
 *
 * <p>The registry's handlers turn those into timers and spans. With Micrometer Tracing, each span
 * is a child of the caller's, and audit events carry the trace id. No name, label or error holds
 * text of the workload's.
 */
public final class MicrometerTelemetry {
  private MicrometerTelemetry() {}

  /** Reports observations only, so there are no gauges, and no timers for background work. */
  public static Telemetry of(ObservationRegistry observations) {
    return Telemetry.of(
        new MicrometerObserver(Require.given(observations, "An observation registry"), null));
  }

  /** Also keeps the meters that an observation cannot be: gauges, and timers with no span. */
  public static Telemetry of(ObservationRegistry observations, MeterRegistry meters) {
    return Telemetry.of(
        new MicrometerObserver(
            Require.given(observations, "An observation registry"),
            Require.given(meters, "A meter registry")));
  }
}
