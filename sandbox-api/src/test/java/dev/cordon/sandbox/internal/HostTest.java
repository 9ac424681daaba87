package dev.cordon.sandbox.internal;

import static dev.cordon.sandbox.Refusals.assertInvalid;
import static org.assertj.core.api.Assertions.assertThat;

import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

class HostTest {
  @ParameterizedTest
  @CsvSource({
    "EXAMPLE.com., example.com",
    "bücher.test, xn--bcher-kva.test",
    "BÜCHER.test., xn--bcher-kva.test",
    "XN--BCHER-KVA.test, xn--bcher-kva.test",
    "ｅｘａｍｐｌｅ。com, example.com",
    "_service.example.com, _service.example.com",
    "1.example.com, 1.example.com",
    "192.0.2.1, 192.0.2.1",
    "[2001:DB8::1], 2001:db8:0:0:0:0:0:1",
    "2001:0db8:0::1, 2001:db8:0:0:0:0:0:1"
  })
  void everySpellingHasOneForm(String given, String normal) {
    assertThat(Host.parse(given)).hasToString(normal).isEqualTo(Host.parse(normal));
  }

  @ParameterizedTest
  @ValueSource(
      strings = {
        "",
        ".",
        "example.com..",
        ".example.com",
        "a..test",
        "-a.test",
        "a-.test",
        "a b.test",
        " example.com",
        "example.com\n",
        "example.com\0.evil.test",
        "example.com\r\nHost: x",
        "example%2ecom",
        "user@example.com",
        "example.com:443",
        "example.com/",
        "[example.com]",
        "[192.0.2.1]",
        "[::1",
        "::1]",
        "[]",
        "[:::]",
        "fe80::1%eth0",
        "[fe80::1%25eth0]",
        "::ffff:127.0.0.1",
        "::ffff:7f00:1",
        "0x7f.1",
        "0x7f000001",
        "2130706433",
        "127.1",
        "0177.0.0.1",
        "127.0.0.01",
        "127.0.0.1.",
        "256.0.0.1",
        "1.2.3.4.5",
        "example.0x",
        "１２７.０.０.１",
        "faß.test",
        "a\u200db.test",
        "evil.test／.example.com"
      })
  void whatProgramsReadDifferentlyIsRefused(String given) {
    assertInvalid(() -> Host.parse(given))
        .contains("is not a host")
        .doesNotContain("\n", "\r", "\0");
    assertThat(Host.tryParse(given)).isEmpty();
  }

  @Test
  void lengthsEndWhereThoseOfDnsDo() {
    String longest = ("a".repeat(63) + ".").repeat(3) + "a".repeat(61);
    assertThat(Host.tryParse(longest + ".")).isPresent();
    assertThat(Host.tryParse(longest + "a")).isEmpty();
    assertThat(Host.tryParse("a".repeat(64) + ".test")).isEmpty();
  }

  @Test
  void onlyIpv6IsBracketedInAUrl() {
    assertThat(Host.parse("::1").inUrl()).isEqualTo("[0:0:0:0:0:0:0:1]");
    assertThat(Host.parse("192.0.2.1").inUrl()).isEqualTo("192.0.2.1");
  }
}
