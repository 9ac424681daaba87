package dev.cordon.sandbox.micrometer;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.cordon.sandbox.AuditEvent;
import dev.cordon.sandbox.AuditEvent.Type;
import dev.cordon.sandbox.Command;
import dev.cordon.sandbox.HostFunction;
import dev.cordon.sandbox.Limits;
import dev.cordon.sandbox.SandboxException;
import dev.cordon.sandbox.SandboxProcess;
import dev.cordon.sandbox.SandboxSession;
import dev.cordon.sandbox.SandboxSpec;
import dev.cordon.sandbox.Selector;
import dev.cordon.sandbox.Workspace;
import dev.cordon.sandbox.testkit.FakeSandboxes;
import dev.cordon.sandbox.testkit.Script;
import io.micrometer.observation.Observation;
import io.micrometer.observation.ObservationHandler;
import io.micrometer.tracing.Span;
import io.micrometer.tracing.Tracer;
import io.opentelemetry.api.trace.StatusCode;
import io.opentelemetry.sdk.trace.data.SpanData;
import java.lang.reflect.Proxy;
import java.time.Duration;
import java.util.Optional;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class MicrometerTelemetryTest {
  private static final SandboxSpec SPEC = SandboxSpec.builder().agent("analyst").build();

  private final Rig rig = new Rig();
  private final FakeSandboxes sandboxes = FakeSandboxes.builder().telemetry(rig.telemetry).build();

  @AfterEach
  void close() {
    sandboxes.close();
  }

  @Test
  void everyStepIsAChildOfTheCallerAndItsEventsCarryTheTrace() {
    sandboxes.onCommandContaining("");
    sandboxes.onCodeContaining("");

    SpanData request =
        rig.request(
            () -> {
              try (SandboxSession session = sandboxes.open(SPEC)) {
                session.exec("true");
                session.execAsync("true").join();
                session.runCode("1");
                session.runCodeAsync("1").join();
                session.files().write("a.txt", "text");
                session.lockDown();
                session.usage();
              }
            });

    assertThat(rig.childrenOf(request))
        .containsExactly(
            "cordon.open",
            "cordon.call exec",
            "cordon.call exec",
            "cordon.call run_code",
            "cordon.call run_code",
            "cordon.call files.write",
            "cordon.call lock_down",
            "cordon.teardown");
    assertThat(rig.spans).hasSize(9);
    assertThat(sandboxes.events())
        .hasSize(12)
        .allSatisfy(event -> assertThat(event.traceId()).contains(request.getTraceId()));
    assertThat(rig.count("cordon.call", "operation", "exec", "outcome", "ok")).isEqualTo(2);
    assertThat(rig.count("cordon.teardown", "reason", "closed", "outcome", "ok")).isOne();
  }

  @Test
  void aSpanThatIsNoObservationIsTheParentOfAnAsyncCallToo() {
    sandboxes.onCommand("true");
    SandboxSession session = sandboxes.open(SPEC);
    Span own = rig.tracer.nextSpan().start();

    try (Tracer.SpanInScope scope = rig.tracer.withSpan(own)) {
      session.execAsync("true").join();
    }

    assertThat(rig.named("cordon.call exec").get(0).getParentSpanId())
        .isEqualTo(own.context().spanId());
  }

  @Test
  void aWorkspacesStepsAreSpansWithTheStoresCallsUnderThem() {
    SandboxSpec lasting = SPEC.toBuilder().workspace("chat").build();
    SpanData request =
        rig.request(
            () -> {
              try (SandboxSession first = sandboxes.open(lasting)) {
                first.asOneCall(
                    () -> {
                      first.files().write("a.txt", "text");
                      return first.saveWorkspace();
                    });
              }
              sandboxes.open(lasting);
            });

    assertThat(rig.childrenOf(request))
        .containsExactly(
            "cordon.open",
            "cordon.call files.write",
            "cordon.call save_workspace",
            "cordon.teardown",
            "cordon.open");
    assertThat(rig.childrenOf(rig.named("cordon.open").get(1)))
        .contains("cordon.workspace take", "cordon.workspace restore");
    assertThat(rig.childrenOf(rig.named("cordon.teardown").get(0)))
        .contains("cordon.workspace save");
    assertThat(rig.childrenOf(rig.named("cordon.workspace save").get(0)))
        .contains("cordon.store blobs.put", "cordon.store records.write");
    assertThat(rig.spans).extracting(SpanData::getTraceId).containsOnly(request.getTraceId());
    assertThat(sandboxes.events(Type.WORKSPACE_SAVED))
        .extracting(AuditEvent::traceId)
        .containsExactly(Optional.of(request.getTraceId()));
  }

  @Test
  void aLastSaveThatFailsMakesTheTeardownUnclean() {
    Workspace small = Workspace.named("chat").withMaxSize(1 << 10);
    try (SandboxSession session = sandboxes.open(SPEC.toBuilder().workspace(small).build())) {
      session.files().write("large", new byte[2 << 10]);
    }

    assertThat(rig.count("cordon.workspace", "operation", "save", "outcome", "limit_exceeded"))
        .isOne();
    assertThat(rig.count("cordon.teardown", "outcome", "unclean")).isOne();
  }

  @Test
  void outcomesAndLimitsAreLabelled() {
    sandboxes.onCommand("false").exit(1);
    sandboxes.onCommand("hog").runOutOfMemory();
    SandboxSession session = sandboxes.open(SPEC);

    session.exec("false");
    session.exec("hog");
    sandboxes.halt(Selector.all());
    assertThatThrownBy(() -> sandboxes.open(SPEC)).isInstanceOf(SandboxException.class);

    assertThat(rig.count("cordon.call", "outcome", "failed")).isOne();
    assertThat(rig.count("cordon.call", "outcome", "killed")).isOne();
    assertThat(rig.count("cordon.limit", "limit", "memory")).isOne();
    assertThat(rig.count("cordon.teardown", "reason", "destroyed")).isOne();
    assertThat(rig.count("cordon.open", "outcome", "ok", "pool", "none")).isOne();
    assertThat(rig.count("cordon.open", "outcome", "halted", "backend", "none")).isOne();
  }

  @Test
  void noMeterOrSpanHoldsTheWorkloadsText() {
    sandboxes.onCommandContaining("").stdout("marker").request("GET https://marker.test/marker");
    sandboxes.onCodeContaining("").raise("Marker", "marker");
    try (SandboxSession session = sandboxes.open(SPEC)) {
      session.exec("echo marker");
      session.runCode("marker()");
      assertThatThrownBy(() -> session.files().read("marker")).hasMessageContaining("marker");
    }

    assertThat(rig.named("cordon.call files.read").get(0).getStatus().getStatusCode())
        .isEqualTo(StatusCode.ERROR);
    assertThat(rig.meters.scrape())
        .contains("cordon_denial", "reason=\"not_allowed\"")
        .doesNotContainIgnoringCase("marker")
        .doesNotContain("analyst", "sbx-");
    for (SpanData span : rig.spans) {
      StringBuilder all = new StringBuilder(span.toString());
      span.getEvents().forEach(event -> all.append(event.getAttributes()));
      assertThat(all).doesNotContainIgnoringCase("marker").contains("analyst", "sbx-");
    }
  }

  @Test
  void aFloodOfDenialsIsCountedWithoutAFloodOfSpans() {
    Script script = sandboxes.onCommand("scan").ignoreDenials();
    for (int i = 0; i < 150; i++) {
      script.request("https://host" + i + ".test/");
    }

    sandboxes.open(SPEC).exec("scan");

    assertThat(rig.childrenOf(rig.named("cordon.call exec").get(0))).hasSize(100);
    assertThat(rig.count("cordon.denial")).isEqualTo(100);
    assertThat(rig.count("cordon.denial.untraced", "reason", "not_allowed")).isEqualTo(50);
  }

  @Test
  void soIsAFloodOfCallsToAHostFunction() {
    Script script = sandboxes.onCommand("loop");
    for (int i = 0; i < 110; i++) {
      script.callFunction("ping", "{}");
    }
    HostFunction ping = HostFunction.of("ping", "Answers", "{\"type\": \"object\"}", call -> "1");
    Limits fast = Limits.builder().functionRate(1000).build();

    sandboxes.open(SPEC.toBuilder().function(ping).limits(fast).build()).exec("loop");

    assertThat(rig.count("cordon.function", "outcome", "ok")).isEqualTo(100);
    assertThat(rig.count("cordon.function.untraced", "outcome", "ok")).isEqualTo(10);
  }

  @Test
  void aRequestHasATraceOnlyWhileAllThatRunsIsOfThatTrace() {
    sandboxes.onCommand("first").delay(Duration.ofSeconds(1)).request("https://first.test/");
    sandboxes.onCommand("second").delay(Duration.ofSeconds(2)).request("https://second.test/");
    SandboxSession session = sandboxes.open(SPEC);
    SpanData first = rig.request(() -> start(session, "first"));
    SpanData second = rig.request(() -> start(session, "second"));

    sandboxes.clock().advance(Duration.ofSeconds(3));

    assertThat(sandboxes.events(Type.DNS_QUESTION))
        .extracting(AuditEvent::traceId)
        .containsExactly(Optional.empty(), Optional.of(second.getTraceId()));
    assertThat(sandboxes.events(Type.COMMAND_ENDED))
        .extracting(event -> event.traceId().orElseThrow())
        .containsExactly(first.getTraceId(), second.getTraceId());
  }

  private static SandboxProcess start(SandboxSession session, String line) {
    return session.start(Command.shell(line).build());
  }

  @Test
  void anObservationThatIsSwitchedOffStillGivesItsEventsTheTrace() {
    rig.observations
        .observationConfig()
        .observationPredicate((name, context) -> !name.startsWith("cordon."));

    SpanData request = rig.request(() -> sandboxes.open(SPEC).close());

    assertThat(rig.spans).containsExactly(request);
    assertThat(sandboxes.events())
        .extracting(event -> event.traceId().orElseThrow())
        .containsExactly(request.getTraceId(), request.getTraceId());
  }

  @Test
  void theGaugeOfSessionsAddsUpProvidersAndForgetsThoseThatClose() {
    sandboxes.open(SPEC);
    try (FakeSandboxes other =
        FakeSandboxes.builder()
            .telemetry(MicrometerTelemetry.of(rig.observations, rig.meters))
            .build()) {
      other.open(SPEC);
      assertThat(rig.gauge("cordon.sessions")).isEqualTo(2);
    }
    assertThat(rig.gauge("cordon.sessions")).isOne();
  }

  @ParameterizedTest
  @ValueSource(
      strings = {
        "supportsContext",
        "onStart",
        "onScopeOpened",
        "onScopeClosed",
        "onError",
        "onStop"
      })
  @SuppressWarnings("unchecked")
  void aHandlerThatFailsBreaksNothing(String failing) {
    Object handler =
        Proxy.newProxyInstance(
            getClass().getClassLoader(),
            new Class<?>[] {ObservationHandler.class},
            (self, method, arguments) -> {
              if (method.getName().equals(failing)) {
                throw new NoClassDefFoundError("a broken handler");
              }
              return true;
            });
    rig.observations
        .observationConfig()
        .observationHandler((ObservationHandler<Observation.Context>) handler);
    sandboxes.onCommand("curl").stdout("out").request("https://denied.test/");

    SandboxSession session = sandboxes.open(SPEC);
    assertThat(session.exec("curl").denials()).hasSize(1);
    assertThat(session.execAsync("curl").join().stdout()).isEqualTo("out");
    assertThatThrownBy(() -> session.files().read("missing")).isInstanceOf(SandboxException.class);
    session.close();

    assertThat(session.teardown().orElseThrow().isClean()).isTrue();
    assertThat(sandboxes.events(Type.SESSION_ENDED)).hasSize(1);
    assertThat(rig.observations.getCurrentObservation()).isNull();
    assertThat(rig.tracer.currentSpan()).isNull();
  }
}
