package dev.cordon.sandbox.e2b.internal;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.cordon.sandbox.SandboxException;
import java.net.URI;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

class AddressesTest {
  @ParameterizedTest
  @CsvSource({
    "https://api.e2b.app,'',https://sandbox.e2b.app/",
    "https://api.e2b.app,eu.example.com,https://49983-ibox.eu.example.com/",
    "https://api.example.com,'',https://49983-ibox.example.com/",
    "https://e2b.example.com/base/,'',https://e2b.example.com/base/"
  })
  void envdIsUnderTheDomainThatTheApiNamesOrElseItsOwn(URI api, String named, String expected) {
    assertThat(Addresses.ofUrls(api, null).envd("ibox", named)).hasToString(expected);
  }

  @ParameterizedTest
  @ValueSource(strings = {"example.com/path", "example.com@evil.test", "example.com:22", " "})
  void aNamedDomainMustBeOne(String named) {
    assertThatThrownBy(() -> Addresses.ofDomain("example.com").envd("ibox", named))
        .isInstanceOf(SandboxException.class);
  }
}
