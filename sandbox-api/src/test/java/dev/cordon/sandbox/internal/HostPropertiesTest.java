package dev.cordon.sandbox.internal;

import static org.assertj.core.api.Assertions.assertThat;

import java.util.Arrays;
import java.util.Locale;
import net.jqwik.api.Arbitraries;
import net.jqwik.api.Arbitrary;
import net.jqwik.api.Assume;
import net.jqwik.api.ForAll;
import net.jqwik.api.Property;
import net.jqwik.api.Provide;
import net.jqwik.api.constraints.Size;

class HostPropertiesTest {
  @Property(seed = "1", tries = 10_000, maxDiscardRatio = 20)
  void normalisingTwiceChangesNothing(@ForAll("spellings") String given) {
    Assume.that(Host.tryParse(given).isPresent());
    Host host = Host.parse(given);

    assertThat(host.toString()).matches("[a-z0-9_.:-]+").doesNotEndWith(".");
    assertThat(Host.parse(host.toString())).isEqualTo(host);
    assertThat(Host.parse(host.inUrl()).address()).isEqualTo(host.address());
  }

  @Property(seed = "2")
  void caseAndAFinalDotMakeNoDifference(@ForAll("names") String name) {
    assertThat(Host.parse(name.toUpperCase(Locale.ROOT) + ".")).isEqualTo(Host.parse(name));
  }

  @Property(seed = "3")
  void anAddressSurvivesBeingWritten(@ForAll @Size(16) byte[] bytes, @ForAll boolean ipv4) {
    Host host = Host.of(IpRange.address(ipv4 ? Arrays.copyOf(bytes, 4) : bytes));
    assertThat(Host.parse(host.inUrl()).address()).isPresent().isEqualTo(host.address());
  }

  // The C library reads one to four numbers, in any of three bases, as an address.
  @Property(seed = "4", tries = 3000)
  void numbersAreNeverTakenForAName(@ForAll("numbers") String given) {
    assertThat(Host.tryParse(given).map(Host::toString).orElse(given)).isEqualTo(given);
    assertThat(Host.tryParse(given).filter(Host::isName)).isEmpty();
  }

  @Provide
  Arbitrary<String> spellings() {
    return Arbitraries.of(
            "a",
            "B",
            "example",
            "test",
            ".",
            ".",
            "-",
            "_",
            "0",
            "1",
            "0x",
            "ü",
            "İ",
            "ß",
            "。",
            "Ａ",
            "\u00ad",
            "\u212a",
            "xn--",
            ":",
            "::",
            "[",
            "]",
            "%",
            "ffff",
            "192.0.2.1",
            "\0")
        .list()
        .ofMaxSize(6)
        .map(parts -> String.join("", parts));
  }

  @Provide
  Arbitrary<String> names() {
    Arbitrary<String> label =
        Arbitraries.strings().withChars("abzéü09").ofMinLength(1).ofMaxLength(8);
    return label.list().ofMinSize(1).ofMaxSize(4).map(all -> String.join(".", all) + ".test");
  }

  @Provide
  Arbitrary<String> numbers() {
    return Arbitraries.integers()
        .between(0, 300)
        .flatMap(n -> Arbitraries.of("%d", "%d", "0%o", "0x%x", "0X%X").map(f -> f.formatted(n)))
        .list()
        .ofMinSize(1)
        .ofMaxSize(4)
        .map(parts -> String.join(".", parts));
  }
}
