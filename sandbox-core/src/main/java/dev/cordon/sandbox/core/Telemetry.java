package dev.cordon.sandbox.core;

import dev.cordon.sandbox.core.internal.observe.Observer;

/**
 * Where a provider's metrics and traces go. {@code MicrometerTelemetry}, in {@code
 * sandbox-micrometer}, makes one. It can be given to any number of providers.
 *
 * <pre>{@code
 * Sandboxes.builder(backend).telemetry(MicrometerTelemetry.of(observations, meters)).build();
 * }</pre>
 */
public final class Telemetry {
  final Observer observer;

  private Telemetry(Observer observer) {
    this.observer = observer;
  }

  /**
   * Carries no promise.
   *
   * @hidden
   */
  public static Telemetry of(Observer observer) {
    return new Telemetry(observer);
  }
}
