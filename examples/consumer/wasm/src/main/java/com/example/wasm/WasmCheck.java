package com.example.wasm;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.sun.net.httpserver.HttpServer;
import dev.cordon.sandbox.CodeResult;
import dev.cordon.sandbox.Credential;
import dev.cordon.sandbox.HostFunction;
import dev.cordon.sandbox.SandboxSession;
import dev.cordon.sandbox.SandboxSpec;
import dev.cordon.sandbox.Secret;
import dev.cordon.sandbox.Snippet;
import dev.cordon.sandbox.core.Sandboxes;
import dev.cordon.sandbox.wasm.Wasm;
import java.io.IOException;
import java.io.InputStream;
import java.net.InetSocketAddress;

/** Runs Python and JavaScript that keep state, call a host function and call a brokered API. */
public final class WasmCheck {
  private static final String SECRET = "a-real-secret-0123456789";

  private WasmCheck() {}

  /** Prints what both languages worked out. */
  public static void main(String[] args) throws IOException {
    HttpServer api = HttpServer.create(new InetSocketAddress("127.0.0.1", 0), 0);
    api.createContext(
        "/v1/rate",
        exchange -> {
          boolean known =
              ("Bearer " + SECRET).equals(exchange.getRequestHeaders().getFirst("Authorization"));
          exchange.sendResponseHeaders(known ? 200 : 401, 1);
          exchange.getResponseBody().write(known ? '2' : '0');
          exchange.close();
        });
    api.start();
    String site = "http://api.example.com:" + api.getAddress().getPort();
    SandboxSpec spec =
        SandboxSpec.builder()
            .agent("analyst")
            .host("api.example.com", "127.0.0.1")
            .env("SITE", site)
            .credential(
                Credential.bearer("TOKEN", Secret.of(SECRET)).scope("GET " + site + "/v1").build())
            .function(
                HostFunction.of(
                    "find_order",
                    "Looks an order up",
                    "{\"properties\": {\"id\": {\"type\": \"integer\"}}}",
                    call -> "{\"total\": 21}"))
            .build();
    try (Sandboxes sandboxes = Sandboxes.builder(Wasm.embedded()).build();
        SandboxSession session = sandboxes.open(spec)) {
      System.out.println(
          "Python "
              + cells(session, Snippet.Language.PYTHON, "order.py", "rate.py")
              + "; JavaScript "
              + cells(session, Snippet.Language.JAVASCRIPT, "order.js", "rate.js"));
    } finally {
      api.stop(0);
    }
  }

  private static String cells(SandboxSession session, Snippet.Language language, String... names)
      throws IOException {
    String value = "";
    for (String name : names) {
      try (InputStream code = WasmCheck.class.getResourceAsStream("/" + name)) {
        CodeResult result =
            session.runCode(Snippet.of(language, new String(code.readAllBytes(), UTF_8)).build());
        if (!result.succeeded()) {
          throw new IllegalStateException(
              name + ": " + result.explanation() + " " + result.error());
        }
        value = result.text();
      }
    }
    return value;
  }
}
