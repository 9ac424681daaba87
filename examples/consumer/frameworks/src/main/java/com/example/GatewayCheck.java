package com.example;

import com.fasterxml.jackson.databind.ObjectMapper;
import com.sun.net.httpserver.HttpsConfigurator;
import com.sun.net.httpserver.HttpsServer;
import dev.cordon.sandbox.Credential;
import dev.cordon.sandbox.ExecResult;
import dev.cordon.sandbox.SandboxSession;
import dev.cordon.sandbox.SandboxSpec;
import dev.cordon.sandbox.Secret;
import dev.cordon.sandbox.core.Sandboxes;
import dev.cordon.sandbox.gvisor.Gvisor;
import io.netty.util.Version;
import java.io.File;
import java.io.OutputStream;
import java.net.InetSocketAddress;
import java.nio.charset.StandardCharsets;
import java.security.KeyStore;
import java.security.cert.X509Certificate;
import java.util.UUID;
import java.util.stream.Collectors;
import java.util.zip.GZIPOutputStream;
import javax.net.ssl.KeyManagerFactory;
import javax.net.ssl.SSLContext;

/** Runs a command and a brokered HTTPS request, and says which libraries carried them. */
public final class GatewayCheck {
  private static final String HOST = "api.example.com";
  private static final char[] PASSWORD = "example".toCharArray();

  private GatewayCheck() {}

  /** Takes a key store whose entry {@code server} is for api.example.com. */
  public static void main(String[] args) throws Exception {
    String secret = UUID.randomUUID().toString();
    KeyStore keys = KeyStore.getInstance(new File(args[0]), PASSWORD);
    HttpsServer server = serve(keys, secret);
    String url = "https://" + HOST + ":" + server.getAddress().getPort() + "/v1";
    SandboxSpec spec =
        SandboxSpec.builder()
            .agent("consumer")
            .host(HOST, "127.0.0.1")
            .trust((X509Certificate) keys.getCertificate("server"))
            .credential(Credential.bearer("TOKEN", Secret.of(secret)).scope("GET " + url).build())
            .build();
    try (Sandboxes sandboxes = Sandboxes.builder(Gvisor.local()).build();
        SandboxSession session = sandboxes.open(spec)) {
      expect(session.exec("echo $((6 * 7))"), "42\n");
      expect(
          session.exec("curl -sS --compressed -H \"Authorization: Bearer $TOKEN\" " + url),
          "accepted " + "*".repeat(secret.length()));
    } finally {
      server.stop(0);
    }
    String netty =
        Version.identify().values().stream()
            .map(Version::artifactVersion)
            .distinct()
            .sorted()
            .collect(Collectors.joining(", "));
    System.out.println("Netty " + netty + "; Jackson " + new ObjectMapper().version());
  }

  private static void expect(ExecResult result, String stdout) {
    if (!result.succeeded() || !result.stdout().equals(stdout)) {
      throw new IllegalStateException("Expected " + stdout + ", and got " + result);
    }
  }

  /** Demands the secret and echoes it in gzip, so that the gateway must decode to scrub it. */
  private static HttpsServer serve(KeyStore keys, String secret) throws Exception {
    KeyManagerFactory factory = KeyManagerFactory.getInstance("PKIX");
    factory.init(keys, PASSWORD);
    SSLContext tls = SSLContext.getInstance("TLS");
    tls.init(factory.getKeyManagers(), null, null);
    HttpsServer server = HttpsServer.create(new InetSocketAddress("127.0.0.1", 0), 0);
    server.setHttpsConfigurator(new HttpsConfigurator(tls));
    server.createContext(
        "/v1",
        exchange -> {
          String given = exchange.getRequestHeaders().getFirst("Authorization");
          String reply = ("Bearer " + secret).equals(given) ? "accepted " + secret : "refused";
          exchange.getResponseHeaders().set("Content-Encoding", "gzip");
          exchange.sendResponseHeaders(200, 0);
          try (OutputStream body = new GZIPOutputStream(exchange.getResponseBody())) {
            body.write(reply.getBytes(StandardCharsets.UTF_8));
          }
        });
    server.start();
    return server;
  }
}
