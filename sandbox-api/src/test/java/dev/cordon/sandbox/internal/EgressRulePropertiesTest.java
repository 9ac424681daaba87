package dev.cordon.sandbox.internal;

import static org.assertj.core.api.Assertions.assertThat;

import dev.cordon.sandbox.SandboxException;
import dev.cordon.sandbox.internal.EgressRule.Scheme;
import java.net.InetAddress;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.stream.Stream;
import net.jqwik.api.Arbitraries;
import net.jqwik.api.Arbitrary;
import net.jqwik.api.Assume;
import net.jqwik.api.Combinators;
import net.jqwik.api.ForAll;
import net.jqwik.api.Property;
import net.jqwik.api.Provide;

class EgressRulePropertiesTest {
  private static final List<EgressRequest> REQUESTS = everyRequest();
  private static final List<String> ADDRESSES =
      List.of("8.8.8.8", "10.0.0.1", "10.1.0.1", "11.0.0.1", "127.0.0.1", "192.0.2.1");

  @Property(seed = "1", tries = 10_000)
  void theNormalFormParsesToAnEqualRule(@ForAll("spellings") String given) {
    Optional<EgressRule> rule = tryParse(given);
    Assume.that(rule.isPresent());

    assertThat(EgressRule.parse(rule.get().toString())).isEqualTo(rule.get());
    assertThat(rule.get().isWithin(List.of(rule.get()))).isTrue();
  }

  @Property(seed = "2", tries = 10_000)
  void garbageIsARuleOrARefusalOnOnePrintableLine(@ForAll("garbage") String given) {
    String outcome;
    try {
      outcome = EgressRule.parse(given).toString();
    } catch (SandboxException refusal) {
      assertThat(refusal.code()).isEqualTo(SandboxException.Code.INVALID_ARGUMENT);
      outcome = refusal.getMessage();
    }
    assertThat(outcome).isNotEmpty().doesNotContainPattern("[\\p{Cc}\\p{Cf}]");
  }

  @Property(seed = "3", tries = 3000, maxDiscardRatio = 10)
  void aRuleWithinOthersAllowsNothingThatTheyDeny(
      @ForAll("rules") EgressRule narrow, @ForAll("ceilings") List<EgressRule> wide) {
    Assume.that(narrow.isWithin(wide));

    assertThat(REQUESTS.stream().filter(narrow::allows))
        .isNotEmpty()
        .allMatch(request -> wide.stream().anyMatch(rule -> rule.allows(request)));
  }

  @Property(seed = "4")
  void aRangeWithinAnotherOpensNoAddressThatTheOtherLeavesShut(
      @ForAll("ranges") EgressRule narrow, @ForAll("ranges") EgressRule wide) {
    Assume.that(narrow.isWithin(List.of(wide)));

    assertThat(opened(wide)).containsAll(opened(narrow));
  }

  private static List<InetAddress> opened(EgressRule rule) {
    return ADDRESSES.stream()
        .map(Host::parse)
        .filter(rule::names)
        .flatMap(host -> host.address().stream())
        .filter(
            a -> AddressGuard.objection(a, List.of(rule.range()), List.of(), List.of()).isEmpty())
        .toList();
  }

  @Provide
  Arbitrary<String> spellings() {
    Arbitrary<String> segment =
        Arbitraries.of(
            "/v1",
            "/*",
            "/24",
            "/%32",
            "/é",
            "/%25",
            "/a%20b",
            "/a+b",
            "/a;b",
            "/a%3F",
            "/@a",
            "/a:",
            "/1:2",
            "/a,b",
            "/[",
            "/%E2%80%AE",
            "/");
    return Combinators.combine(
            Arbitraries.of("", "", "GET ", "post , Put\t"),
            Arbitraries.of("", "HTTPS://", "http://", "tcp://"),
            Arbitraries.of(
                "Example.com.",
                "*.example.com",
                "bücher.test",
                "get",
                "192.0.2.1",
                "10.0.0.0/8",
                "[2001:DB8::1]",
                "[2001:db8::]/32"),
            Arbitraries.of("", ":80", ":443", ":65535"),
            segment.list().ofMaxSize(2).map(parts -> String.join("", parts)))
        .as((methods, scheme, host, port, path) -> methods + scheme + host + port + path);
  }

  @Provide
  Arbitrary<String> garbage() {
    Arbitrary<String> noise = Arbitraries.strings().withChars("*.:/[]%@?#, \\\0\n\ud800\u202e-0a");
    Arbitrary<String> damaged =
        Combinators.combine(spellings(), noise.map(n -> n.substring(0, Math.min(3, n.length()))))
            .flatAs(
                (rule, insert) ->
                    Arbitraries.integers()
                        .between(0, rule.length())
                        .map(at -> rule.substring(0, at) + insert + rule.substring(at)));
    return Arbitraries.oneOf(Arbitraries.strings().all(), noise, damaged);
  }

  // The world is small, so that rules often overlap and every request in it can be tried.
  @Provide
  Arbitrary<EgressRule> rules() {
    return Combinators.combine(
            Arbitraries.of("", "GET ", "POST ", "GET,POST "),
            Arbitraries.of("", "", "", "http://"),
            Arbitraries.of("example.com", "a.example.com", "*.example.com", "*.a.example.com"),
            Arbitraries.of(":443", ":443", ":443", ":80"),
            Arbitraries.of("", "/a", "/*", "/a/b", "/*/b", "/a/*", "/a;x", "/a;x/b"))
        .as((m, scheme, host, port, path) -> EgressRule.parse(m + scheme + host + port + path));
  }

  @Provide
  Arbitrary<List<EgressRule>> ceilings() {
    return rules().list().ofMinSize(1).ofMaxSize(12);
  }

  @Provide
  Arbitrary<EgressRule> ranges() {
    return Arbitraries.of(
            "0.0.0.0/0",
            "0.0.0.0/1",
            "8.0.0.0/6",
            "10.0.0.0/7",
            "10.0.0.0/8",
            "10.1.0.0/16",
            "10.1.0.1",
            "127.0.0.1")
        .map(range -> EgressRule.parse("tcp://" + range + ":22"));
  }

  private static List<EgressRequest> everyRequest() {
    List<Host> hosts =
        Stream.of("", "a.", "b.", "b.a.").map(sub -> Host.parse(sub + "example.com")).toList();
    List<EgressRequest> all = new ArrayList<>();
    for (String method : List.of("GET", "POST", "PUT")) {
      for (Host host : hosts) {
        for (String path : List.of("/", "/a", "/b", "/a/b", "/a/c", "/c/b", "/a;x/b", "/a/..")) {
          for (int port : List.of(80, 443)) {
            all.add(new EgressRequest(method, Scheme.HTTPS, host, port, path));
            all.add(new EgressRequest(method, Scheme.HTTP, host, port, path));
          }
        }
      }
    }
    return all;
  }

  private static Optional<EgressRule> tryParse(String text) {
    try {
      return Optional.of(EgressRule.parse(text));
    } catch (SandboxException refused) {
      return Optional.empty();
    }
  }
}
