package dev.cordon.examples.agents;

import dev.cordon.sandbox.conformance.internal.TestAuthority;
import dev.cordon.sandbox.conformance.internal.WebCanary;
import java.io.IOException;
import java.security.cert.X509Certificate;

/** A web shop on loopback, whose page also reports each click to a third party's tracker. */
final class Shop implements AutoCloseable {
  static final String HOST = "shop.example.com";
  static final String TRACKER = "tracker.example.com";

  private final TestAuthority authority = new TestAuthority();
  private final WebCanary server = new WebCanary(authority.server(HOST, TRACKER));

  Shop() throws IOException {
    String page =
        Resources.text("shop.html").replace("TRACKER", "https://" + TRACKER + ":" + server.port());
    server.on(
        "/kettle",
        exchange -> {
          exchange.getResponseHeaders().set("Content-Type", "text/html");
          WebCanary.reply(exchange, 200, page);
        });
    server.on("/basket", exchange -> WebCanary.reply(exchange, 200, "Your basket has one kettle."));
  }

  String origin() {
    return "https://" + HOST + ":" + server.port();
  }

  X509Certificate authority() {
    return authority.certificate();
  }

  WebCanary server() {
    return server;
  }

  @Override
  public void close() {
    server.close();
  }
}
