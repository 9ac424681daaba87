package dev.cordon.sandbox.micrometer;

import dev.cordon.sandbox.core.internal.observe.Observer;
import io.micrometer.core.instrument.Gauge;
import io.micrometer.core.instrument.MeterRegistry;
import io.micrometer.core.instrument.Tag;
import io.micrometer.observation.Observation;
import io.micrometer.observation.ObservationRegistry;
import java.time.Duration;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.WeakHashMap;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.function.IntSupplier;
import org.jspecify.annotations.Nullable;

/** Cordon's operations as Micrometer's observations and meters. */
final class MicrometerObserver implements Observer {
  // A registry keeps the first gauge of a name, so all providers that report to it share that one.
  private static final Map<MeterRegistry, Map<String, List<IntSupplier>>> GAUGES =
      new WeakHashMap<>();

  private final ObservationRegistry registry;
  private final @Nullable MeterRegistry meters;

  MicrometerObserver(ObservationRegistry registry, @Nullable MeterRegistry meters) {
    this.registry = registry;
    this.meters = meters;
  }

  @Override
  public Span start(String name, String title, Map<String, String> labels, @Nullable Span parent) {
    Observation observation = Observation.createNotStarted(name, registry).contextualName(title);
    Observation outer = registry.getCurrentObservation();
    if (parent instanceof Started started && !started.observation.isNoop()) {
      outer = started.observation;
      observation.parentObservation(outer);
    }
    labels.forEach(observation::lowCardinalityKeyValue);
    observation.start();
    // The application may have switched this observation off, and still wants its trace audited.
    return new Started(observation, Tracing.traceId(observation.isNoop() ? outer : observation));
  }

  @Override
  public void untraced(String name, Map<String, String> labels, Duration took) {
    if (meters != null) {
      List<Tag> tags =
          labels.entrySet().stream().map(tag -> Tag.of(tag.getKey(), tag.getValue())).toList();
      meters.timer(name + ".untraced", tags).record(took);
    }
  }

  @Override
  public Runnable gauge(String name, IntSupplier value) {
    if (meters == null) {
      return () -> {};
    }
    synchronized (GAUGES) {
      List<IntSupplier> parts =
          GAUGES
              .computeIfAbsent(meters, unused -> new HashMap<>())
              .computeIfAbsent(name, unused -> new CopyOnWriteArrayList<>());
      if (meters.find(name).gauge() == null) {
        Gauge.builder(name, parts, all -> all.stream().mapToInt(IntSupplier::getAsInt).sum())
            .register(meters);
      }
      parts.add(value);
      return () -> parts.remove(value);
    }
  }

  private final class Started implements Span {
    private final Observation observation;
    private final @Nullable String traceId;

    Started(Observation observation, @Nullable String traceId) {
      this.observation = observation;
      this.traceId = traceId;
    }

    @Override
    public @Nullable String traceId() {
      return traceId;
    }

    // A handler that throws would leave the scope on the application's thread.
    @Override
    public Runnable enter() {
      Observation.Scope outer = registry.getCurrentObservationScope();
      Runnable leave =
          () -> {
            Observation.Scope inner = registry.getCurrentObservationScope();
            try {
              if (inner != null && inner.getCurrentObservation().equals(observation)) {
                inner.close();
              }
            } catch (RuntimeException | Error e) {
              Tracing.closeScope(observation);
              throw e;
            } finally {
              registry.setCurrentObservationScope(outer);
            }
          };
      try {
        observation.openScope();
      } catch (RuntimeException | Error e) {
        leave.run();
        throw e;
      }
      return leave;
    }

    @Override
    public void end(
        Map<String, String> labels, Map<String, String> attributes, @Nullable Throwable error) {
      labels.forEach(observation::lowCardinalityKeyValue);
      attributes.forEach(observation::highCardinalityKeyValue);
      try {
        if (error != null) {
          observation.error(error);
        }
      } finally {
        observation.stop();
      }
    }
  }
}
