package dev.cordon.sandbox.siem.internal.delivery;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import com.fasterxml.jackson.databind.node.MissingNode;
import dev.cordon.sandbox.internal.Host;
import dev.cordon.sandbox.internal.Require;
import dev.cordon.sandbox.siem.internal.spool.Entry;
import java.io.IOException;
import java.net.InetAddress;
import java.net.URI;
import java.net.http.HttpClient;
import java.net.http.HttpRequest;
import java.net.http.HttpResponse;
import java.security.GeneralSecurityException;
import java.security.KeyStore;
import java.security.cert.X509Certificate;
import java.time.Duration;
import java.time.Instant;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.TimeoutException;
import javax.net.ssl.SSLContext;
import javax.net.ssl.SSLHandshakeException;
import javax.net.ssl.TrustManagerFactory;

/** One collector's URL, to which batches are posted within a deadline. */
public final class Endpoint {
  private static final ObjectMapper JSON = new ObjectMapper();
  private static final long DEADLINE_SECONDS = 30;

  private final URI url;
  private final Protocol protocol;
  private final List<Header> headers;
  private final HttpClient http;

  public Endpoint(
      URI url,
      Protocol protocol,
      List<Header> headers,
      List<X509Certificate> authorities,
      boolean plainHttp) {
    boolean encrypted = url.getScheme().equalsIgnoreCase("https");
    Require.that(
        encrypted || plainHttp || isLoopback(url.getHost()),
        "Audit events would go to "
            + url.getHost()
            + " unencrypted. Use https, or call allowPlainHttp().");
    this.url = url;
    this.protocol = protocol;
    this.headers = List.copyOf(headers);
    HttpClient.Builder client =
        HttpClient.newBuilder()
            .version(HttpClient.Version.HTTP_1_1)
            .followRedirects(HttpClient.Redirect.NEVER)
            .connectTimeout(Duration.ofSeconds(10));
    if (!encrypted) {
      // A proxy would see the token.
      client.proxy(HttpClient.Builder.NO_PROXY);
    }
    if (!authorities.isEmpty()) {
      client.sslContext(trusting(authorities));
    }
    http = client.build();
  }

  /** Checks a URL, and gives it the protocol's path if it has none. */
  public static URI located(URI url, Protocol protocol) {
    Require.that(
        String.valueOf(url.getScheme()).matches("(?i)https?")
            && url.getHost() != null
            && url.getPort() <= 65_535
            && url.getRawUserInfo() == null
            && url.getRawQuery() == null
            && url.getRawFragment() == null,
        "A SIEM's URL has a host, and no user, query or fragment, such as"
            + " https://siem.example.com:8088.");
    return url.getRawPath().length() > 1 ? url : url.resolve(protocol.defaultPath());
  }

  private static boolean isLoopback(String host) {
    return host.equalsIgnoreCase("localhost")
        || Host.tryParse(host)
            .flatMap(Host::address)
            .filter(InetAddress::isLoopbackAddress)
            .isPresent();
  }

  private static SSLContext trusting(List<X509Certificate> authorities) {
    try {
      KeyStore store = KeyStore.getInstance(KeyStore.getDefaultType());
      store.load(null, null);
      for (X509Certificate authority : authorities) {
        store.setCertificateEntry("ca-" + store.size(), authority);
      }
      TrustManagerFactory trust =
          TrustManagerFactory.getInstance(TrustManagerFactory.getDefaultAlgorithm());
      trust.init(store);
      SSLContext context = SSLContext.getInstance("TLS");
      context.init(null, trust.getTrustManagers(), null);
      return context;
    } catch (GeneralSecurityException | IOException e) {
      throw Require.invalid("This JVM cannot use the certificates given to trust(): " + e);
    }
  }

  Reply post(List<Entry> batch) throws InterruptedException {
    Reply reply = send(batch);
    // The workload chooses much of an event's text. If that offends a firewall, retrying for ever
    // would hold up every other session's events.
    if (reply.kind() != Reply.Kind.FORBIDDEN || send(List.of()).isRetried()) {
      return reply;
    }
    Reply again = send(batch);
    return again.kind() == Reply.Kind.FORBIDDEN
        ? new Reply(Reply.Kind.SPLIT, "Status 403, although an empty batch gets through.")
        : again;
  }

  private Reply send(List<Entry> batch) throws InterruptedException {
    if (headers.stream().anyMatch(Header::hasExpired)) {
      return new Reply(Reply.Kind.MISCONFIGURED, "The token has expired. Restart with a new one.");
    }
    HttpRequest.Builder request =
        HttpRequest.newBuilder(url)
            .header("Content-Type", "application/json")
            .POST(HttpRequest.BodyPublishers.ofString(protocol.encode(batch)));
    headers.forEach(
        header -> request.header(header.name(), header.prefix() + header.secret().reveal()));
    BodyStart body = new BodyStart();
    CompletableFuture<HttpResponse<Void>> exchange =
        http.sendAsync(request.build(), HttpResponse.BodyHandlers.ofByteArrayConsumer(body));
    try {
      // A request's own timeout stops at the headers, and this one covers the body too.
      return judge(exchange.get(DEADLINE_SECONDS, TimeUnit.SECONDS), body.bytes());
    } catch (TimeoutException e) {
      return new Reply(Reply.Kind.LATER, "No whole answer came in " + DEADLINE_SECONDS + "s.");
    } catch (ExecutionException e) {
      return failure(e);
    } finally {
      exchange.cancel(true);
    }
  }

  private Reply judge(HttpResponse<Void> response, byte[] body) {
    if (response.statusCode() / 100 == 3) {
      return new Reply(
          Reply.Kind.MISCONFIGURED, "A redirect is never followed. Give the final URL.");
    }
    Reply reply = protocol.judge(response.statusCode(), parse(body));
    String retryAfter = response.headers().firstValue("Retry-After").orElse("0");
    return new Reply(reply.kind(), reply.reason(), Backoff.retryAfter(retryAfter, Instant.now()));
  }

  private static JsonNode parse(byte[] body) {
    try {
      return body.length == 0 ? JSON.createObjectNode() : JSON.readTree(body);
    } catch (IOException notJson) {
      return MissingNode.getInstance();
    }
  }

  private static Reply failure(Throwable error) {
    Throwable last = error;
    for (Throwable cause = error; cause != null; cause = cause.getCause()) {
      if (cause instanceof SSLHandshakeException) {
        return new Reply(
            Reply.Kind.MISCONFIGURED,
            "The TLS handshake failed. Check the host's name, and name a private CA with trust().");
      }
      last = cause;
    }
    return new Reply(Reply.Kind.LATER, "No answer came (" + last.getClass().getName() + ").");
  }

  /** Leaves out the path, which can hold a key. */
  @Override
  public String toString() {
    return url.getRawAuthority();
  }
}
