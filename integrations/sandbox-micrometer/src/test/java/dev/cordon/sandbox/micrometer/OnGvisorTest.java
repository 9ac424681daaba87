package dev.cordon.sandbox.micrometer;

import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import dev.cordon.sandbox.AuditEvent;
import dev.cordon.sandbox.AuditEvent.Type;
import dev.cordon.sandbox.HostFunction;
import dev.cordon.sandbox.Limits;
import dev.cordon.sandbox.SandboxSession;
import dev.cordon.sandbox.SandboxSpec;
import dev.cordon.sandbox.conformance.internal.Availability;
import dev.cordon.sandbox.conformance.internal.WebCanary;
import dev.cordon.sandbox.core.Pool;
import dev.cordon.sandbox.core.Sandboxes;
import dev.cordon.sandbox.core.internal.store.MemoryStore;
import dev.cordon.sandbox.gvisor.Gvisor;
import io.micrometer.observation.Observation;
import io.opentelemetry.sdk.trace.data.SpanData;
import java.time.Duration;
import java.time.InstantSource;
import java.util.List;
import java.util.concurrent.CopyOnWriteArrayList;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

@Tag("gvisor")
class OnGvisorTest {
  private static final Duration PATIENCE = Duration.ofMinutes(2);

  private final Rig rig = new Rig();
  private final List<AuditEvent> events = new CopyOnWriteArrayList<>();

  private String query() {
    return Observation.createNotStarted("query", rig.observations).observe(() -> "\"found\"");
  }

  @Test
  void thePoolIsMeasuredAndWhatACommandDoesCarriesItsTrace() throws Exception {
    Availability.require(Sandboxes.builder(Gvisor.local()).build());
    try (WebCanary server = new WebCanary(null);
        Sandboxes sandboxes =
            Sandboxes.builder(Gvisor.local())
                .telemetry(rig.telemetry)
                .audit(events::add)
                .store(new MemoryStore(InstantSource.system()).asStore())
                .pool(Pool.builder(1).build())
                .build()) {
      String url = "http://api.example.com:" + server.port();
      SandboxSpec spec =
          SandboxSpec.builder()
              .agent("a")
              .host("api.example.com", "127.0.0.1")
              .allow(url)
              .workspace("chat")
              .function(
                  HostFunction.of("look_up", "Looks up", "{\"type\": \"object\"}", call -> query()))
              .build();
      await().atMost(PATIENCE).until(() -> rig.gauge("cordon.pool.ready") == 1);
      SandboxSession session = sandboxes.open(spec);
      sandboxes
          .open(
              spec.toBuilder()
                  .workspace("other")
                  .limits(Limits.builder().cpus(0.7).build())
                  .build())
          .close();
      events.clear();

      SpanData request =
          rig.request(() -> session.execAsync("curl " + url + "; curl http://denied.test").join());

      assertThat(events)
          .filteredOn(event -> event.traceId().orElse("").equals(request.getTraceId()))
          .extracting(AuditEvent::type)
          .contains(
              Type.COMMAND_STARTED,
              Type.PROCESS_STARTED,
              Type.DNS_QUESTION,
              Type.REQUEST,
              Type.COMMAND_ENDED);
      assertThat(rig.childrenOf(request)).containsExactly("cordon.call exec");
      assertThat(rig.childrenOf(rig.named("cordon.call exec").get(0))).contains("cordon.denial");
      assertThat(rig.count("cordon.open", "pool", "hit", "backend", "gvisor")).isOne();
      assertThat(rig.count("cordon.open", "pool", "miss")).isOne();
      assertThat(session.usage().bytesSent()).isPositive();

      events.clear();
      SpanData cell =
          rig.request(
              () ->
                  session.runCode(
                      "from cordon import look_up; open('unsaved', 'w').write(look_up())"));

      assertThat(events)
          .filteredOn(event -> event.traceId().orElse("").equals(cell.getTraceId()))
          .extracting(AuditEvent::type)
          .contains(Type.CODE_STARTED, Type.FUNCTION_CALL, Type.CODE_ENDED);
      assertThat(rig.childrenOf(rig.named("cordon.call run_code").get(0)))
          .contains("cordon.function");
      assertThat(rig.childrenOf(rig.named("cordon.function").get(0))).containsExactly("query");

      SpanData closing = rig.request(session::close);

      assertThat(events)
          .filteredOn(event -> event.type() == Type.WORKSPACE_SAVED)
          .extracting(event -> event.traceId().orElseThrow())
          .containsExactly(closing.getTraceId());
    }
  }
}
