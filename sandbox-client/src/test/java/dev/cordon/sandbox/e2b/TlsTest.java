package dev.cordon.sandbox.e2b;

import static org.assertj.core.api.Assertions.assertThat;

import com.sun.net.httpserver.HttpsConfigurator;
import com.sun.net.httpserver.HttpsServer;
import dev.cordon.sandbox.SandboxException.Code;
import dev.cordon.sandbox.SandboxSpec;
import dev.cordon.sandbox.Secret;
import dev.cordon.sandbox.conformance.internal.TestAuthority;
import dev.cordon.sandbox.core.Sandboxes;
import java.io.OutputStream;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.URI;
import java.nio.file.Files;
import java.nio.file.Path;
import java.security.KeyStore;
import java.util.List;
import java.util.Properties;
import java.util.concurrent.CopyOnWriteArrayList;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.api.parallel.Isolated;

@Isolated("It changes the JVM's trust store.")
class TlsTest {
  private static final SandboxSpec SPEC = SandboxSpec.builder().agent("test").build();

  private static void open(HttpsServer server) {
    URI url = URI.create("https://localhost:" + server.getAddress().getPort());
    E2b backend = E2b.builder().url(url).apiKey(Secret.of(MockedApi.KEY)).build();
    try (Sandboxes sandboxes = Sandboxes.builder(backend).build()) {
      sandboxes.open(SPEC);
    }
  }

  @Test
  void theKeyGoesOnlyToAServerThatTheJvmTrusts(@TempDir Path folder) throws Exception {
    TestAuthority authority = new TestAuthority();
    KeyStore trusted = KeyStore.getInstance("JKS");
    trusted.load(null, null);
    trusted.setCertificateEntry("test", authority.certificate());
    Path store = folder.resolve("trusted.jks");
    try (OutputStream out = Files.newOutputStream(store)) {
      trusted.store(out, "unused".toCharArray());
    }
    List<String> keys = new CopyOnWriteArrayList<>();
    HttpsServer server =
        HttpsServer.create(new InetSocketAddress(InetAddress.getByName("localhost"), 0), 0);
    server.setHttpsConfigurator(new HttpsConfigurator(authority.server("localhost")));
    server.createContext(
        "/",
        exchange -> {
          try (exchange) {
            keys.add(exchange.getRequestHeaders().getFirst("X-API-Key"));
            TestEndpoint.fail(exchange, 402, "unpaid");
          }
        });
    server.start();
    Properties before = (Properties) System.getProperties().clone();
    try {
      assertThat(MockedApi.refused(Code.BACKEND_FAILED, () -> open(server))).contains("SSL");
      assertThat(keys).isEmpty();

      System.setProperty("javax.net.ssl.trustStore", store.toString());
      MockedApi.refused(Code.PAYMENT_REQUIRED, () -> open(server));
      assertThat(keys).containsExactly(MockedApi.KEY);
    } finally {
      System.setProperties(before);
      server.stop(0);
    }
  }
}
