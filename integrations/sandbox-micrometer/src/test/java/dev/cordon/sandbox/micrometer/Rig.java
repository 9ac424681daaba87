package dev.cordon.sandbox.micrometer;

import dev.cordon.sandbox.core.Telemetry;
import io.micrometer.core.instrument.Timer;
import io.micrometer.core.instrument.observation.DefaultMeterObservationHandler;
import io.micrometer.observation.Observation;
import io.micrometer.observation.ObservationRegistry;
import io.micrometer.prometheusmetrics.PrometheusConfig;
import io.micrometer.prometheusmetrics.PrometheusMeterRegistry;
import io.micrometer.tracing.Tracer;
import io.micrometer.tracing.handler.DefaultTracingObservationHandler;
import io.micrometer.tracing.otel.bridge.OtelCurrentTraceContext;
import io.micrometer.tracing.otel.bridge.OtelTracer;
import io.opentelemetry.sdk.common.CompletableResultCode;
import io.opentelemetry.sdk.trace.SdkTracerProvider;
import io.opentelemetry.sdk.trace.data.SpanData;
import io.opentelemetry.sdk.trace.export.SimpleSpanProcessor;
import io.opentelemetry.sdk.trace.export.SpanExporter;
import java.util.Collection;
import java.util.List;
import java.util.concurrent.CopyOnWriteArrayList;

/** Micrometer as an application sets it up, with Prometheus's registry and OpenTelemetry's SDK. */
final class Rig implements SpanExporter {
  final PrometheusMeterRegistry meters =
      new PrometheusMeterRegistry(PrometheusConfig.DEFAULT).throwExceptionOnRegistrationFailure();
  final ObservationRegistry observations = ObservationRegistry.create();
  final Telemetry telemetry = MicrometerTelemetry.of(observations, meters);
  final List<SpanData> spans = new CopyOnWriteArrayList<>();
  final Tracer tracer =
      new OtelTracer(
          SdkTracerProvider.builder()
              .addSpanProcessor(SimpleSpanProcessor.create(this))
              .build()
              .get("test"),
          new OtelCurrentTraceContext(),
          event -> {});

  Rig() {
    observations
        .observationConfig()
        .observationHandler(new DefaultTracingObservationHandler(tracer))
        .observationHandler(DefaultMeterObservationHandler.builder(meters).build());
  }

  /** Does the work in a trace of its own, and returns that trace's root. */
  SpanData request(Runnable work) {
    Observation.createNotStarted("request", observations).observe(work);
    List<SpanData> requests = named("request");
    return requests.get(requests.size() - 1);
  }

  List<SpanData> named(String name) {
    return spans.stream().filter(span -> span.getName().equals(name)).toList();
  }

  List<String> childrenOf(SpanData parent) {
    return spans.stream()
        .filter(span -> span.getParentSpanId().equals(parent.getSpanId()))
        .map(SpanData::getName)
        .toList();
  }

  long count(String timer, String... tags) {
    return meters.find(timer).tags(tags).timers().stream().mapToLong(Timer::count).sum();
  }

  double gauge(String name) {
    return meters.get(name).gauge().value();
  }

  @Override
  public CompletableResultCode export(Collection<SpanData> ended) {
    spans.addAll(ended);
    return flush();
  }

  @Override
  public CompletableResultCode flush() {
    return CompletableResultCode.ofSuccess();
  }

  @Override
  public CompletableResultCode shutdown() {
    return flush();
  }
}
