package dev.cordon.sandbox;

import static dev.cordon.sandbox.Refusals.assertInvalid;
import static org.assertj.core.api.Assertions.assertThat;

import java.time.Duration;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class CredentialTest {
  private static final Secret SECRET = Secret.of("canary");

  @Test
  void aGrantEndsAfterFifteenMinutesByDefault() {
    assertThat(Credential.bearer("TOKEN", SECRET).scope("a.test").build())
        .returns("Authorization", Credential::headerName)
        .returns(Duration.ofMinutes(15), Credential::ttl)
        .returns(false, Credential::isRenewing);
  }

  @Test
  void scopesAreKeptOnceInTheirNormalForm() {
    Credential credential =
        Credential.bearer("TOKEN", SECRET).scope("get https://A.test/v1/", "GET a.test/v1").build();

    assertThat(credential.scope()).containsExactly("GET a.test/v1");
  }

  @Test
  void aCredentialNeedsAScopeThatHasHeaders() {
    assertInvalid(() -> Credential.bearer("TOKEN", SECRET).build()).contains("no scope");
    assertInvalid(() -> Credential.bearer("TOKEN", SECRET).scope("tcp://a.test:22"))
        .contains("raw TCP");
  }

  @ParameterizedTest
  @ValueSource(strings = {"Host", "content-length", "Transfer-Encoding", "X Key", "X\r\nY", ""})
  void aHeaderThatCouldSteerTheRequestIsRefused(String header) {
    assertInvalid(() -> Credential.header("TOKEN", header, SECRET)).contains("header");
  }

  @Test
  void anOrdinaryHeaderCarriesASecret() {
    assertThat(Credential.header("TOKEN", "X-Api-Key", SECRET).scope("a.test").build())
        .returns(Credential.Kind.HEADER, Credential::kind)
        .returns("X-Api-Key", Credential::headerName);
  }

  @Test
  void aBadValueIsRefusedByTheCallThatGivesIt() {
    assertInvalid(() -> Credential.bearer("MY-TOKEN", SECRET)).contains("variable name");
    assertInvalid(() -> Credential.basic("TOKEN", "a:b", SECRET)).contains("colon");
    assertInvalid(() -> Credential.bearer("TOKEN", SECRET).ttl(Duration.ZERO)).contains("ttl");
  }
}
