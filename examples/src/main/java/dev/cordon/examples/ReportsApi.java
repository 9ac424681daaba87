package dev.cordon.examples;

import dev.cordon.sandbox.conformance.internal.TestAuthority;
import dev.cordon.sandbox.conformance.internal.WebCanary;
import java.security.cert.X509Certificate;

/** The demo's HTTPS API on loopback. It demands the secret, and carelessly echoes it. */
final class ReportsApi implements AutoCloseable {
  static final String HOST = "api.example.com";

  private final TestAuthority authority = new TestAuthority();
  private final WebCanary server = new WebCanary(authority.server(HOST));
  private final String expected;

  ReportsApi(String secret) {
    expected = "Bearer " + secret;
    server.on(
        "/v1/reports",
        exchange -> {
          String given = exchange.getRequestHeaders().getFirst("Authorization");
          boolean known = expected.equals(given);
          WebCanary.reply(
              exchange,
              known ? 200 : 401,
              known ? "{\"target\": 60000, \"you_sent\": \"" + given + "\"}" : "{}");
        });
  }

  String url() {
    return "https://" + HOST + ":" + server.port() + "/v1/reports";
  }

  X509Certificate authority() {
    return authority.certificate();
  }

  boolean sawTheSecret() {
    return server.requests().stream().anyMatch(r -> expected.equals(r.header("Authorization")));
  }

  @Override
  public void close() {
    server.close();
  }
}
