package dev.cordon.sandbox.testkit;

import static java.time.Duration.ofMinutes;
import static java.time.Duration.ofSeconds;
import static org.assertj.core.api.Assertions.assertThat;

import dev.cordon.sandbox.AuditEvent;
import dev.cordon.sandbox.Ceiling;
import dev.cordon.sandbox.CodeResult;
import dev.cordon.sandbox.ExecResult;
import dev.cordon.sandbox.HostFunction;
import dev.cordon.sandbox.Limit;
import dev.cordon.sandbox.Limits;
import dev.cordon.sandbox.SandboxException.Code;
import dev.cordon.sandbox.SandboxSession;
import dev.cordon.sandbox.Snippet;
import dev.cordon.sandbox.TeardownReport;
import java.io.IOException;
import java.time.Instant;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.Future;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** What the engine decides about host functions, whatever runs the workload. */
class HostFunctionTest extends Fixture {
  private static final String ORDER =
      "{\"type\": \"object\", \"properties\": {\"id\": {\"type\": \"integer\"}},"
          + " \"required\": [\"id\"], \"additionalProperties\": false}";

  private final AtomicInteger commands = new AtomicInteger();
  private final List<String> seen = new CopyOnWriteArrayList<>();

  private record Order(long id) {}

  private static HostFunction function(String name, HostFunction.Handler handler) {
    return HostFunction.of(name, "", "{}", handler);
  }

  private HostFunction echo(String schema) {
    return HostFunction.of(
        "f",
        "",
        schema,
        call -> {
          seen.add(call.arguments());
          return call.arguments();
        });
  }

  private HostFunction waiting(String name) {
    return function(
        name,
        call -> {
          try {
            seen.add("began");
            new CountDownLatch(1).await();
          } catch (InterruptedException e) {
            seen.add("interrupted");
          }
          return "\"late\"";
        });
  }

  private ExecResult call(SandboxSession session, String name, String arguments) {
    String line = "call " + commands.incrementAndGet();
    sandboxes.onCommand(line).callFunction(name, arguments);
    return session.exec(line);
  }

  private ExecResult check(String schema, String arguments) {
    return call(open(spec().function(echo(schema))), "f", arguments);
  }

  private List<Map<String, String>> recorded() {
    return sandboxes.events(AuditEvent.Type.FUNCTION_CALL).stream()
        .map(AuditEvent::details)
        .toList();
  }

  @Test
  void aVariablesValueIsHiddenInRecordedArgumentsThoughJsonEscapesIt() {
    SandboxSession session = open(spec().env("WORD", "say \"friend\"").function(echo("{}")));

    call(session, "f", "{\"v\": \"say \\\"friend\\\"\"}");

    assertThat(recorded().toString()).contains("[$WORD]").doesNotContain("friend");
  }

  @Test
  void aCallIsRecordedBeforeItsHandlerGetsTheIdentityAndTheArguments() {
    HostFunction find =
        HostFunction.of(
            "find_order",
            "Looks an order up",
            ORDER,
            call ->
                "{\n\"id\": %d, \"tenant\": \"%s\", \"recorded\": %d, \"total\": 1.10}"
                    .formatted(
                        call.arguments(Order.class).id(),
                        call.identity().tenant().orElseThrow(),
                        recorded().size()));

    assertThat(
            call(open(spec().tenant("acme").function(find)), "find_order", "{ \"id\": 7.0 }")
                .stdout())
        .isEqualTo("{\"id\":7,\"tenant\":\"acme\",\"recorded\":1,\"total\":1.10}\n");
    assertThat(recorded().get(0))
        .containsEntry("decision", "allowed")
        .containsEntry("function", "find_order")
        .containsEntry("arguments", "{\"id\":7}");
    assertThat(sandboxes.events(AuditEvent.Type.SESSION_OPENED).get(0).details())
        .containsEntry("functions", "[find_order]");
  }

  @Test
  void aCallThatCannotBeRecordedDoesNotRun() {
    try (FakeSandboxes failing =
        FakeSandboxes.builder()
            .audit(
                event -> {
                  if (event.type() == AuditEvent.Type.FUNCTION_CALL) {
                    throw new IllegalStateException("The disk is full.");
                  }
                })
            .build()) {
      failing.onCommand("call").callFunction("f", "{}");
      FakeSession session = failing.open(spec().function(echo("{}")).build());

      assertThat(session.exec("call").ending()).isEqualTo(ExecResult.Ending.SESSION_ENDED);
      assertThat(session.teardown().orElseThrow().reason())
          .isEqualTo(TeardownReport.Reason.AUDIT_FAILED);
      assertThat(seen).isEmpty();
    }
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = ';',
      textBlock =
          """
          {"type": "integer"}; 7; "7"; At /v: Value is [string]
          {"type": "integer"}; 9223372036854775807; 9223372036854775808; 64 bits
          {"type": "number"}; 1.5; 1e999999999; 64 bits
          {"exclusiveMaximum": 1}; 0.5; 0.99999999999999999999; greater
          {"exclusiveMinimum": 0}; 0.5; 1e-999999999; less
          {"maximum": 5}; 5; 1, "v": 9; Duplicate field
          {}; 1; 1} {"v": 2; more after
          {}; 1; NaN; not valid JSON
          {}; "é"; "\\ud800"; surrogate
          {"pattern": "^[a-z$]+$"}; "a$"; "abc\\n"; pattern ^[a-z$]+$
          {"pattern": "^\\\\S+$"}; "ab"; "a\\u00a0b"; pattern
          {"pattern": "^(?!x)(.*a){20}$"}; "aaaaaaaaaaaaaaaaaaaa"; "aaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaa!"; too much work
          {"patternProperties": {"^(.*a){20}$": true}}; {"b":1}; {"aaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaa!": 1}; too much work
          {"patternProperties": {"^x+%$": true}, "additionalProperties": false}; {"xx%":1}; {"xx%\\n": 1}; not allowed
          {"patternProperties": {"^x": {"type": "null"}}}; {"x":null}; {"x": 1}; At /v/x
          {"uniqueItems": true}; [{"a":1},{"a":"1"}]; [{"a": 1, "b": 2}, {"b": 2.0, "a": 1}]; twice
          {"const": {"pattern": "x"}}; {"pattern":"x"}; {}; Expected
          {"properties": {"pattern": {"enum": [1]}}}; {"pattern":1}; {"pattern": 2}; At /v/pattern
          {"allOf": [{"properties": {"a": true}}], "unevaluatedProperties": false}; {"a":1}; {"b": 1}; At /v/b
          {"type": "array", "items": {"allOf": [{"$ref": "#/properties/v"}, {"$ref": "#/properties/v"}]}}; [[[]]]; [[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[]]]]]]]]]]]]]]]]]]]]]]]]]]]]]]]]]]]]]]]]; too much work
          """)
  void aHandlerSeesOnlyWhatTheSchemaAllows(String schema, String good, String bad, String why) {
    FakeSession session = open(spec().function(echo("{\"properties\": {\"v\": " + schema + "}}")));

    assertThat(call(session, "f", "{\"v\": " + bad + "}").stderr()).startsWith("f: ").contains(why);
    assertThat(call(session, "f", "{\"v\": " + good + "}").stderr()).isEmpty();
    assertThat(seen).containsExactly("{\"v\":" + good + "}");
    assertThat(recorded())
        .extracting(event -> event.get("decision"))
        .containsExactly("denied", "allowed");
  }

  @Test
  void depthAndPathsThatWouldFillTheHeapAreRefused() {
    String numbers =
        IntStream.range(0, 50_000)
            .mapToObj(Integer::toString)
            .collect(Collectors.joining(",", "[", "]"));
    String schema = "{\"additionalProperties\": {\"uniqueItems\": true, \"items\": {}}}";

    assertThat(check("{}", "{\"v\":" + "[".repeat(64) + "]".repeat(64) + "}").stderr())
        .contains("64 deep");
    assertThat(check("{}", "[]").stderr()).contains("one JSON object");
    assertThat(check(schema, "{\"" + "k".repeat(40_000) + "\":" + numbers + "}").stderr())
        .containsAnyOf("no memory to spare", "too much work");
    assertThat(seen).isEmpty();
    assertThat(check("{}", "{\"v\":" + "[".repeat(63) + "]".repeat(63) + "}").stderr()).isEmpty();
    assertThat(check(schema, "{\"k\":" + numbers + "}").stderr()).isEmpty();
  }

  @Test
  void errorsThatEachQuoteALongSchemaCannotFillTheHeap() {
    String items = "{\"properties\": {\"v\": {\"items\": %s}}}";
    String word = "a".repeat(60_000);
    String anEnum = items.formatted("{\"enum\": [\"" + word + "\", \"b\"]}");
    String aPattern = items.formatted("{\"pattern\": \"^b|^" + word + "\"}");
    String many = "{\"v\": [" + "\"c\",".repeat(2000) + "\"c\"]}";

    assertThat(check(anEnum, many).stderr()).containsAnyOf("no memory to spare", "too much work");
    assertThat(check(anEnum, "{\"v\": [\"c\"]}").stderr()).contains("At /v/0: Expected any of");
    assertThat(check(aPattern, "{\"v\": [" + "\"\",".repeat(50_000) + "1]}").stderr())
        .contains("At /v/0: The text does not match");
    assertThat(seen).isEmpty();
    assertThat(check(anEnum, many.replace('c', 'b')).succeeded()).isTrue();
  }

  @Test
  void comparingALargeValueWithAnEnumCountsAsWorkEachTime() {
    String tree =
        """
        {"properties": {"op": {"enum": ["and"]}, "v": {"anyOf": [{"$ref": "#"}, {"$ref": "#"}]}}}
        """;
    String nested = "{\"v\":".repeat(10) + "{\"op\": %s}" + "}".repeat(10);

    assertThat(check(tree, nested.formatted("[[" + "1,".repeat(5000) + "1]]")).stderr())
        .containsAnyOf("no memory to spare", "too much work");
    assertThat(check(tree, nested.formatted("\"and\"")).succeeded()).isTrue();
  }

  @Test
  void argumentsCountAgainstTheHeapAsBoundValuesWhileTheirHandlersRun() {
    // A hundred of these are 12 MB of text, and some 250 MB as maps.
    String values = "{\"v\": [" + "{},".repeat(40_000) + "{}]}";
    HostFunction nesting =
        function(
            "f",
            call -> {
              if (commands.get() < 100) {
                seen.add(call(call.session(), "f", values).stderr());
              }
              return null;
            });
    Limits many = Limits.builder().functionConcurrency(100).build();

    assertThat(call(open(spec().function(nesting).limits(many)), "f", values).succeeded()).isTrue();
    assertThat(seen.get(0)).contains("no memory to spare");
  }

  @Test
  @Timeout(60)
  void aMessageThatQuotesManyBlankLinesTakesNoLongerThanAnyOther() {
    HostFunction quoting =
        function(
            "f",
            call -> {
              throw new IOException("No order " + "\n".repeat(2_000_000));
            });

    assertThat(call(open(spec().function(quoting)), "f", "{}").stderr())
        .startsWith("f: IOException: No order");
  }

  @Test
  void anOlderDraftIsEnforcedAsItsOwn() {
    String schema =
        """
        {"$schema": "http://json-schema.org/draft-07/schema#",
         "properties": {"v": {"$ref": "#/definitions/pair"}},
         "definitions": {"pair": {"items": [{"pattern": "^a$"}], "additionalItems": false}}}
        """;
    assertThat(check(schema, "{\"v\": [\"a\"]}").succeeded()).isTrue();
    assertThat(check(schema, "{\"v\": [\"b\"]}").succeeded()).isFalse();
    assertThat(check(schema, "{\"v\": [\"a\", 1]}").succeeded()).isFalse();
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = ';',
      textBlock =
          """
          {"type": "object"; not JSON
          {"type": "string"}; must describe an object
          {"properties": {"a": {"type": "text"}}}; /properties/a/type
          {"required": "a"}; /required
          {"properties": {"a": {"pattern": "("}}}; Unclosed group
          {"properties": {"a": {"$ref": "https://schemas.test/a.json"}}}; nothing is fetched
          {"properties": {"a": {"$ref": "#/$defs/a"}}}; which it lacks
          {"$schema": "https://schemas.test/meta"}; schemas.test/meta
          """)
  void aSchemaThatCannotBeEnforcedIsRefusedAtOpening(String schema, String why) {
    assertThat(refused(Code.INVALID_ARGUMENT, () -> open(spec().function(echo(schema)))))
        .contains("the function f", why);
  }

  @Test
  void aNameMustWorkInEveryLanguageAndBeUsedOnce() {
    for (String name : List.of("find-order", "_own", "import", "then", "")) {
      refused(Code.INVALID_ARGUMENT, () -> function(name, call -> "1"));
    }
    refused(Code.INVALID_ARGUMENT, () -> spec().function(echo("{}")).function(echo("{}")));
  }

  @Test
  void aFailureReachesTheWorkloadWithoutItsStackTrace() {
    FakeSession session =
        open(
            spec()
                .function(
                    function(
                        "throwing",
                        call -> {
                          throw new IOException(
                              "No order 7\n\tat com.example.Orders.find(Orders.java:3)",
                              new IOException("inner"));
                        }))
                .function(
                    function(
                        "broken",
                        call -> {
                          throw new LinkageError("private detail");
                        }))
                .function(function("prose", call -> "private prose"))
                .function(function("silent", call -> null)));
    sandboxes.onCode("go").callFunction("throwing", "{}").stdout("unreached");
    CodeResult result = session.runCode("go");

    assertThat(result.stdout()).isEmpty();
    assertThat(result.error().orElseThrow().name()).isEqualTo("HostFunctionError");
    assertThat(result.error().orElseThrow().message())
        .isEqualTo("throwing: IOException: No order 7");
    assertThat(recorded().get(1))
        .containsEntry("decision", "closed")
        .containsEntry("error", "failed");
    assertThat(call(session, "broken", "{}").stderr()).contains("log").doesNotContain("private");
    assertThat(call(session, "prose", "{}").stderr())
        .contains("not valid JSON")
        .doesNotContain("private");
    assertThat(call(session, "silent", "{}").stdout()).isEqualTo("null\n");
    assertThat(call(session, "other", "{}").stderr())
        .contains("no host function \"other\"", "prose");
  }

  @Test
  void argumentsAndResultsAreBoundedInBytes() {
    FakeSession session =
        open(
            spec()
                .function(echo("{}"))
                .function(function("wide", call -> '"' + "é".repeat(40) + '"'))
                .limits(Limits.builder().functionPayload(64).build()));

    assertThat(call(session, "f", "{\"v\":\"" + "x".repeat(56) + "\"}").succeeded()).isTrue();
    for (ExecResult over :
        List.of(
            call(session, "f", "{\"v\":\"" + "x".repeat(57) + "\"}"),
            call(session, "wide", "{}"))) {
      assertThat(over.stderr()).contains("functionPayload: 64B");
      assertThat(over.limitsHit()).containsExactly(Limit.FUNCTION_PAYLOAD);
    }
    assertThat(seen).hasSize(1);
  }

  @Test
  void callsPastTheRateWaitTheirTurnAndAThousandNeedNot() {
    Script script = sandboxes.onCommand("many");
    IntStream.range(0, 1000).forEach(unused -> script.callFunction("f", "{}"));
    Instant began = clock.instant();

    assertThat(open(spec().function(echo("{}"))).exec("many").limitsHit()).isEmpty();
    assertThat(clock.instant()).isEqualTo(began);

    ExecResult slowed =
        open(spec().function(echo("{}")).limits(Limits.builder().functionRate(100).build()))
            .exec("many");
    assertThat(slowed.succeeded()).isTrue();
    assertThat(slowed.limitsHit()).containsExactly(Limit.FUNCTION_RATE);
    assertThat(clock.instant()).isBetween(began.plusMillis(8990), began.plusMillis(9010));
    assertThat(seen).hasSize(2000);
  }

  @Test
  void callsPastTheNumberAtOnceWaitTheirTurn() throws Exception {
    FakeSession session =
        open(
            spec()
                .function(waiting("slow"))
                .function(echo("{}"))
                .limits(Limits.builder().functionConcurrency(1).build()));
    Future<ExecResult> first = blocked(() -> call(session, "slow", "{}"));
    Future<ExecResult> second = blocked(() -> call(session, "f", "{}"));
    assertThat(seen).containsExactly("began");

    first.cancel(true);
    assertThat(second.get().limitsHit()).containsExactly(Limit.FUNCTION_CONCURRENCY);
    assertThat(seen).containsExactly("began", "interrupted", "{}");
  }

  @Test
  void aTimeoutInterruptsTheHandlerAndWithholdsItsResult() throws Exception {
    FakeSession session = open(spec().function(waiting("slow")));
    Future<ExecResult> result = blocked(() -> call(session, "slow", "{}"));
    clock.advance(ofSeconds(59));
    assertThat(seen).containsExactly("began");
    clock.advance(ofMinutes(1));

    assertThat(result.get().ending()).isEqualTo(ExecResult.Ending.TIMED_OUT);
    assertThat(result.get().stdout()).isEmpty();
    assertThat(seen).containsExactly("began", "interrupted");
  }

  @Test
  void teardownInterruptsAHandlerAndDoesNotWaitForIt() throws Exception {
    CompletableFuture<String> release = new CompletableFuture<>();
    FakeSession session =
        open(
            spec()
                .function(
                    function(
                        "deaf",
                        call -> {
                          String value = release.join();
                          seen.add("interrupted: " + Thread.currentThread().isInterrupted());
                          return value;
                        })));
    Future<ExecResult> result = blocked(() -> call(session, "deaf", "{}"));
    session.close();
    assertThat(session.teardown().orElseThrow().isClean()).isTrue();

    release.complete("1");
    assertThat(result.get().ending()).isEqualTo(ExecResult.Ending.SESSION_ENDED);
    assertThat(seen).containsExactly("interrupted: true");
  }

  @Test
  void lockDownDropsEveryFunctionThatIsNotMarkedToOutlastIt() throws Exception {
    HostFunction kept = echo("{}").outlastingLockDown();
    HostFunction locking =
        function(
            "read_secret",
            call -> {
              call.session().lockDown();
              return "42";
            });
    FakeSession session = open(spec().function(waiting("slow")).function(kept).function(locking));
    Future<ExecResult> cut = blocked(() -> call(session, "slow", "{}"));

    assertThat(call(session, "read_secret", "{}").stdout()).isEqualTo("42\n");
    assertThat(cut.get().stderr()).contains("cut short");
    assertThat(call(session, "read_secret", "{}").stderr()).contains("locked down");
    assertThat(call(session, "f", "{}").succeeded()).isTrue();
    assertThat(session.functions()).containsExactly(kept);
    assertThat(sandboxes.events(AuditEvent.Type.POLICY_CHANGED).get(0).details())
        .containsEntry("functions", "[f (outlasts lockDown)]");
  }

  @Test
  void aHandlerMayUseItsSessionButNotWaitForItsCaller() {
    FakeSession session =
        open(
            spec()
                .function(
                    function(
                        "aside",
                        call ->
                            call.session()
                                .runCode(Snippet.python("6*7").context("aside").build())
                                .text()))
                .function(function("same", call -> call.session().runCode("6*7").text())));
    sandboxes.onCode("6*7").value("42");
    sandboxes
        .onCode("go")
        .callFunction("aside", "{}", (result, next) -> next.value(result))
        .callFunction("same", "{}");
    CodeResult result = session.runCode("go");

    assertThat(result.text()).isEqualTo("42");
    assertThat(result.error().orElseThrow().message()).contains("Use another context");
    assertThat(call(session, "same", "{}").stdout()).isEqualTo("42\n");
  }

  @Test
  void aCeilingPermitsOnlyTheFunctionsThatItNames() {
    try (FakeSandboxes capped =
        FakeSandboxes.builder().ceiling(Ceiling.builder().function("f").build()).build()) {
      assertThat(capped.open(spec().function(echo("{}")).build()).functions()).hasSize(1);
      assertThat(
              refused(
                  Code.EXCEEDS_CEILING,
                  () -> capped.open(spec().function(waiting("refund")).build())))
          .contains("the function refund is not among [f]");
    }
  }
}
