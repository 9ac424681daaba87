package dev.cordon.sandbox.core;

import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.jupiter.api.Assertions.assertThrows;

import dev.cordon.sandbox.SandboxException;
import dev.cordon.sandbox.Secret;
import java.net.Authenticator;
import java.net.InetSocketAddress;
import java.net.ProxySelector;
import java.net.URI;
import java.net.http.HttpClient;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.function.Executable;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** No source here is asked for a token, so nothing is dialled. */
class OAuthBuilderTest {
  private static final String HTTPS = "https://login.example.com/token";

  @ParameterizedTest
  @ValueSource(
      strings = {
        "http://login.example.com/token?key=canary",
        "http://localhost/token",
        "http://127.0.0.1.example.com/",
        "http://10.0.0.1/",
        "http://2130706433/",
        "ftp://127.0.0.1/",
        "https://me:canary@example.com/",
        "https://example.com/#canary",
        "https://example.com:99999/",
        "/token"
      })
  void anEndpointThatCouldLeakASecretIsRefused(String url) {
    assertThat(refusal(() -> client(url))).doesNotContain("canary");
    assertThat(refusal(() -> client(HTTPS).revocationEndpoint(URI.create(url)))).contains("https");
  }

  @ParameterizedTest
  @ValueSource(strings = {HTTPS, "http://127.0.0.1:8080/token", "http://[::1]/token"})
  void httpsAndLoopbackAddressesAreAccepted(String url) {
    assertThat(client(url).build()).asString().contains(URI.create(url).getHost());
  }

  @Test
  void aClientThatFollowsRedirectsIsRefused() {
    HttpClient http = HttpClient.newBuilder().followRedirects(HttpClient.Redirect.NORMAL).build();

    assertThat(refusal(() -> client(HTTPS).httpClient(http))).contains("Redirect.NEVER");
  }

  @Test
  void aProxyMayCarryHttpsOnly() {
    ProxySelector proxy = ProxySelector.of(InetSocketAddress.createUnresolved("proxy.test", 3128));
    HttpClient http = HttpClient.newBuilder().proxy(proxy).build();

    assertThat(client(HTTPS).httpClient(http).build()).asString().contains("login.example.com");
    assertThat(refusal(() -> client("http://127.0.0.1/").httpClient(http).build()))
        .contains("proxy");
  }

  @Test
  void anAuthenticatorNeedsTheSecretInTheBody() {
    HttpClient http = HttpClient.newBuilder().authenticator(new Authenticator() {}).build();
    OAuth.Builder builder = client(HTTPS).httpClient(http);

    assertThat(refusal(builder::build)).contains("clientSecretInBody");
    assertThat(builder.clientSecretInBody().build()).asString().contains("login.example.com");
  }

  @Test
  void aRequestThatMakesNoSenseIsRefused() {
    assertThat(refusal(() -> OAuth.clientCredentials(URI.create(HTTPS)).build()))
        .contains("needs a client");
    assertThat(refusal(() -> client(HTTPS).scopes("read write"))).contains("of its own");
    assertThat(refusal(() -> client(HTTPS).scopes())).contains("server's default");
    assertThat(refusal(() -> client(HTTPS).resource(URI.create("/v1")))).contains("absolute");
    assertThat(refusal(() -> client(HTTPS).subjectTokenType("jwt"))).contains("token exchange");
  }

  private static OAuth.Builder client(String url) {
    return OAuth.clientCredentials(URI.create(url)).client("app", Secret.of("canary"));
  }

  private static String refusal(Executable call) {
    SandboxException refusal = assertThrows(SandboxException.class, call);
    assertThat(refusal.code()).isEqualTo(SandboxException.Code.INVALID_ARGUMENT);
    return refusal.getMessage();
  }
}
