package dev.cordon.sandbox.gvisor.internal.image;

import dev.cordon.sandbox.core.internal.Threads;
import java.io.IOException;
import java.net.http.HttpClient;
import java.security.GeneralSecurityException;
import java.security.KeyStore;
import java.security.cert.X509Certificate;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import javax.net.ssl.SSLContext;
import javax.net.ssl.TrustManager;
import javax.net.ssl.TrustManagerFactory;
import javax.net.ssl.X509TrustManager;
import org.jspecify.annotations.Nullable;

/** Makes the HTTP client for registries. It follows no redirect, and uses the JVM's proxy. */
final class RegistryClient {
  private RegistryClient() {}

  static HttpClient trusting(List<X509Certificate> extra) throws IOException {
    HttpClient.Builder client =
        HttpClient.newBuilder()
            .version(HttpClient.Version.HTTP_1_1)
            .connectTimeout(Duration.ofSeconds(20))
            .executor(Threads.POOL);
    try {
      return (extra.isEmpty() ? client : client.sslContext(context(extra))).build();
    } catch (GeneralSecurityException e) {
      throw new IOException(e);
    }
  }

  private static SSLContext context(List<X509Certificate> extra)
      throws GeneralSecurityException, IOException {
    List<X509Certificate> all = new ArrayList<>(extra);
    for (TrustManager usual : managers(null)) {
      if (usual instanceof X509TrustManager x509) {
        all.addAll(List.of(x509.getAcceptedIssuers()));
      }
    }
    KeyStore store = KeyStore.getInstance(KeyStore.getDefaultType());
    store.load(null, null);
    for (X509Certificate authority : all) {
      store.setCertificateEntry("ca" + store.size(), authority);
    }
    SSLContext context = SSLContext.getInstance("TLS");
    context.init(null, managers(store), null);
    return context;
  }

  private static TrustManager[] managers(@Nullable KeyStore store) throws GeneralSecurityException {
    TrustManagerFactory factory =
        TrustManagerFactory.getInstance(TrustManagerFactory.getDefaultAlgorithm());
    factory.init(store);
    return factory.getTrustManagers();
  }
}
