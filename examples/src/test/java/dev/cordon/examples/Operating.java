package dev.cordon.examples;

import dev.cordon.sandbox.ProviderHealth;
import dev.cordon.sandbox.SandboxSession;
import dev.cordon.sandbox.SessionUsage;
import dev.cordon.sandbox.core.Backend;
import dev.cordon.sandbox.core.Sandboxes;
import dev.cordon.sandbox.micrometer.MicrometerTelemetry;
import io.micrometer.core.instrument.MeterRegistry;
import io.micrometer.observation.ObservationRegistry;
import java.time.Duration;

/** What a service that does not use Spring Boot wires up by itself. */
final class Operating {
  private Operating() {}

  static Sandboxes drainedAtExit(Backend backend, Runnable stopServer) {
    Sandboxes sandboxes = Sandboxes.builder(backend).withoutShutdownHook().build();
    Runnable shutDown =
        () -> {
          stopServer.run(); // waits for the requests that are in flight
          sandboxes.drain(Duration.ofSeconds(30));
        };
    Runtime.getRuntime().addShutdownHook(new Thread(shutDown));
    return sandboxes;
  }

  static int readiness(Sandboxes sandboxes) {
    ProviderHealth health = sandboxes.health();
    health.problems().forEach(System.err::println);
    return health.status() == ProviderHealth.Status.UP ? 200 : 503;
  }

  static Sandboxes observed(
      Backend backend, ObservationRegistry observations, MeterRegistry meters) {
    return Sandboxes.builder(backend)
        .telemetry(MicrometerTelemetry.of(observations, meters))
        .build();
  }

  static void watch(SandboxSession session) {
    SessionUsage usage = session.usage();
    usage
        .memory()
        .ifPresent(bytes -> System.out.println(100 * bytes / session.limits().memory() + "%"));
  }
}
