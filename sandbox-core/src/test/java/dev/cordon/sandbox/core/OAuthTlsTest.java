package dev.cordon.sandbox.core;

import static com.github.tomakehurst.wiremock.client.WireMock.okJson;
import static com.github.tomakehurst.wiremock.client.WireMock.post;
import static com.github.tomakehurst.wiremock.core.WireMockConfiguration.options;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import com.github.tomakehurst.wiremock.WireMockServer;
import dev.cordon.sandbox.Identity;
import dev.cordon.sandbox.SandboxSpec;
import dev.cordon.sandbox.Secret;
import java.io.OutputStream;
import java.math.BigInteger;
import java.net.URI;
import java.net.http.HttpClient;
import java.nio.file.Files;
import java.nio.file.Path;
import java.security.KeyPair;
import java.security.KeyPairGenerator;
import java.security.KeyStore;
import java.security.cert.Certificate;
import java.time.Instant;
import java.util.Date;
import javax.net.ssl.SSLContext;
import javax.net.ssl.TrustManagerFactory;
import org.bouncycastle.asn1.x500.X500Name;
import org.bouncycastle.asn1.x509.Extension;
import org.bouncycastle.asn1.x509.GeneralName;
import org.bouncycastle.asn1.x509.GeneralNames;
import org.bouncycastle.cert.jcajce.JcaX509CertificateConverter;
import org.bouncycastle.cert.jcajce.JcaX509v3CertificateBuilder;
import org.bouncycastle.operator.jcajce.JcaContentSignerBuilder;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class OAuthTlsTest {
  private static final Identity IDENTITY = SandboxSpec.builder().agent("a").build().identity();
  private static final String PASSWORD = "password";

  @Test
  void aPrivateCaGetsTheSecretOnlyThroughAClientThatTrustsIt(@TempDir Path folder)
      throws Exception {
    KeyStore keys = selfSignedForLoopback();
    Path file = folder.resolve("server.p12");
    try (OutputStream out = Files.newOutputStream(file)) {
      keys.store(out, PASSWORD.toCharArray());
    }
    WireMockServer server =
        new WireMockServer(
            options()
                .bindAddress("127.0.0.1")
                .httpDisabled(true)
                .dynamicHttpsPort()
                .keystorePath(file.toString())
                .keystorePassword(PASSWORD)
                .keyManagerPassword(PASSWORD));
    server.start();
    try {
      server.stubFor(
          post("/").willReturn(okJson("{\"access_token\": \"t\", \"token_type\": \"bearer\"}")));
      OAuth.Builder builder =
          OAuth.clientCredentials(URI.create("https://127.0.0.1:" + server.httpsPort() + "/"))
              .client("app", Secret.of("secret"));

      assertThatThrownBy(() -> builder.build().fetch(IDENTITY)).hasMessageContaining("private CA");
      assertThat(server.getAllServeEvents()).isEmpty();
      assertThat(builder.httpClient(trusting(keys)).build().fetch(IDENTITY).reveal())
          .isEqualTo("t");
    } finally {
      server.stop();
    }
  }

  private static HttpClient trusting(KeyStore keys) throws Exception {
    TrustManagerFactory trust = TrustManagerFactory.getInstance("PKIX");
    trust.init(keys);
    SSLContext tls = SSLContext.getInstance("TLS");
    tls.init(null, trust.getTrustManagers(), null);
    return HttpClient.newBuilder().sslContext(tls).build();
  }

  private static KeyStore selfSignedForLoopback() throws Exception {
    KeyPair pair = KeyPairGenerator.getInstance("EC").generateKeyPair();
    X500Name name = new X500Name("CN=login.test");
    Date tomorrow = Date.from(Instant.now().plusSeconds(86_400));
    Certificate certificate =
        new JcaX509CertificateConverter()
            .getCertificate(
                new JcaX509v3CertificateBuilder(
                        name, BigInteger.ONE, new Date(0), tomorrow, name, pair.getPublic())
                    .addExtension(
                        Extension.subjectAlternativeName,
                        false,
                        new GeneralNames(new GeneralName(GeneralName.iPAddress, "127.0.0.1")))
                    .build(
                        new JcaContentSignerBuilder("SHA256withECDSA").build(pair.getPrivate())));
    KeyStore keys = KeyStore.getInstance("PKCS12");
    keys.load(null, null);
    keys.setKeyEntry(
        "server", pair.getPrivate(), PASSWORD.toCharArray(), new Certificate[] {certificate});
    return keys;
  }
}
