package dev.cordon.benchmarks;

import static dev.cordon.benchmarks.Bench.expect;

import com.sun.net.httpserver.HttpsConfigurator;
import com.sun.net.httpserver.HttpsServer;
import dev.cordon.sandbox.CodeResult;
import dev.cordon.sandbox.SandboxSession;
import dev.cordon.sandbox.SandboxSpec;
import dev.cordon.sandbox.conformance.internal.TestAuthority;
import dev.cordon.sandbox.core.Sandboxes;
import java.io.IOException;
import java.io.OutputStream;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.util.List;

/** The row for a small request that the gateway reads, beside one whose TLS it passes through. */
final class Posts {
  private static final String HOST = "api.example.com";
  private static final int POSTS = 300;
  private static final String CODE =
      """
      import http.client, time
      server = http.client.HTTPSConnection("%s")
      server.connect()
      began = time.perf_counter()
      for _ in range(%d):
          server.request("POST", "/v1/echo", b"x" * 200)
          assert server.getresponse().read() == b"x" * 200
      took = time.perf_counter() - began
      server.close()
      took * 1000
      """;

  private Posts() {}

  static void post(Bench bench) throws Exception {
    TestAuthority authority = new TestAuthority();
    HttpsServer server = echo(authority);
    String origin = HOST + ":" + server.getAddress().getPort();
    SandboxSpec base =
        Bench.SPEC.toBuilder().host(HOST, "127.0.0.1").trust(authority.certificate()).build();
    try (Sandboxes sandboxes = bench.audited().build();
        SandboxSession inspected =
            sandboxes.open(
                base.toBuilder().allow("POST " + origin + "/v1").reuseConnections().build());
        SandboxSession passed = sandboxes.open(base.toBuilder().allow(origin).build())) {
      List<Series> sides =
          Series.interleaved(15, 15, () -> each(inspected, origin), () -> each(passed, origin));
      bench.table.atMost(2.5, "post", "ms", sides.get(0), sides.get(1));
    } finally {
      server.stop(0);
    }
  }

  private static HttpsServer echo(TestAuthority authority) throws IOException {
    HttpsServer server =
        HttpsServer.create(new InetSocketAddress(InetAddress.getLoopbackAddress(), 0), 0);
    server.setHttpsConfigurator(new HttpsConfigurator(authority.server(HOST)));
    server.createContext(
        "/",
        exchange -> {
          byte[] body = exchange.getRequestBody().readAllBytes();
          exchange.sendResponseHeaders(200, body.length);
          try (OutputStream out = exchange.getResponseBody()) {
            out.write(body);
          }
        });
    server.start();
    return server;
  }

  private static double each(SandboxSession session, String origin) {
    CodeResult result = session.runCode(CODE.formatted(origin, POSTS));
    expect(result.succeeded(), result);
    return Double.parseDouble(result.text()) / POSTS;
  }
}
