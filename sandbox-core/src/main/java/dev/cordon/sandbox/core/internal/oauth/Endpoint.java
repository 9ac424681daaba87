package dev.cordon.sandbox.core.internal.oauth;

import com.fasterxml.jackson.core.JsonParser;
import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import com.fasterxml.jackson.databind.node.MissingNode;
import dev.cordon.sandbox.SandboxException;
import dev.cordon.sandbox.internal.Host;
import dev.cordon.sandbox.internal.Require;
import dev.cordon.sandbox.internal.Text;
import java.io.IOException;
import java.net.InetAddress;
import java.net.Proxy;
import java.net.ProxySelector;
import java.net.URI;
import java.net.http.HttpClient;
import java.net.http.HttpRequest;
import java.net.http.HttpResponse;
import java.time.Duration;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.TimeoutException;
import javax.net.ssl.SSLException;
import org.jspecify.annotations.Nullable;

/** One URL of an authorization server, to which forms are posted within a deadline. */
public final class Endpoint {
  private static final ObjectMapper JSON =
      new ObjectMapper().enable(JsonParser.Feature.STRICT_DUPLICATE_DETECTION);

  // The only words of a server that are repeated, since no secret can hide in them.
  private static final Set<String> ERRORS =
      Set.of(
          "invalid_request",
          "invalid_client",
          "invalid_grant",
          "invalid_scope",
          "invalid_target",
          "unauthorized_client",
          "unsupported_grant_type",
          "unsupported_token_type",
          "access_denied",
          "server_error",
          "temporarily_unavailable");

  /** Made on first use and shared, because each client owns a thread. */
  private static final class Shared {
    static final HttpClient HTTP =
        HttpClient.newBuilder().connectTimeout(Duration.ofSeconds(10)).build();
  }

  private final String role;
  private final URI uri;
  private final @Nullable Client client;
  private final HttpClient http;
  private final Duration deadline;

  Endpoint(
      String role, URI uri, @Nullable Client client, @Nullable HttpClient http, Duration deadline) {
    this.role = role;
    this.uri = uri;
    this.client = client;
    this.http = http == null ? Shared.HTTP : http;
    this.deadline = deadline;
    Require.that(
        client == null || client.inBody() || this.http.authenticator().isEmpty(),
        "An HttpClient with an Authenticator may drop the Authorization header. Call"
            + " clientSecretInBody().");
    ProxySelector proxies = this.http.proxy().orElseGet(ProxySelector::getDefault);
    Require.that(
        isHttps(uri)
            || proxies == null
            || proxies.select(uri).stream().allMatch(proxy -> proxy.type() == Proxy.Type.DIRECT),
        "A proxy would see the secrets that go to an http endpoint. Use https, or no proxy.");
  }

  public static Endpoint forTokens(URI uri, @Nullable Client client, @Nullable HttpClient http) {
    return new Endpoint("token", uri, client, http, Duration.ofSeconds(10));
  }

  /** Teardown waits for this one, so its deadline is short. */
  public static Endpoint forRevocation(
      URI uri, @Nullable Client client, @Nullable HttpClient http) {
    return new Endpoint("revocation", uri, client, http, Duration.ofSeconds(3));
  }

  /** Refuses a URL to which secrets cannot safely go. */
  public static URI checked(URI uri) {
    Require.that(
        uri.getHost() != null
            && uri.getPort() <= 65_535
            && uri.getRawUserInfo() == null
            && uri.getRawFragment() == null,
        "An OAuth endpoint is a URL with a host, and no user or fragment, such as"
            + " https://login.example.com/token.");
    boolean loopback =
        Host.tryParse(uri.getHost())
            .flatMap(Host::address)
            .filter(InetAddress::isLoopbackAddress)
            .isPresent();
    Require.that(
        isHttps(uri) || (loopback && "http".equalsIgnoreCase(uri.getScheme())),
        "Secrets would go to "
            + uri.getHost()
            + " unencrypted. Use https, or a loopback address such as 127.0.0.1.");
    return uri;
  }

  private static boolean isHttps(URI uri) {
    return "https".equalsIgnoreCase(uri.getScheme());
  }

  /**
   * Starts a call. It ends by the deadline, with the JSON of a successful answer (a missing node if
   * there is none) or with a {@link SandboxException}.
   */
  CompletableFuture<JsonNode> post(Form form) {
    HttpRequest.Builder request =
        HttpRequest.newBuilder(uri)
            .version(HttpClient.Version.HTTP_1_1)
            .header("Content-Type", "application/x-www-form-urlencoded")
            .header("Accept", "application/json");
    if (client != null) {
      client.authenticate(request, form);
    }
    CompletableFuture<HttpResponse<byte[]>> exchange =
        http.sendAsync(request.POST(form.body()).build(), head -> new BoundedBody());
    // A request's own timeout stops at the headers. The copy takes this one, because an exchange
    // that has been completed from outside can no longer be cancelled, and keeps its connection.
    return exchange
        .copy()
        .orTimeout(deadline.toMillis(), TimeUnit.MILLISECONDS)
        .handle(
            (response, error) -> {
              if (error != null) {
                exchange.cancel(true);
                throw failure(describe(error));
              }
              return read(response);
            });
  }

  private JsonNode read(HttpResponse<byte[]> response) {
    JsonNode body = parse(response.body());
    int status = response.statusCode();
    if (status / 100 == 3) {
      throw failure("answered with a redirect, which is never followed. Give its final URL.");
    }
    if (status / 100 != 2 || (body.path("error").isTextual() && !body.has("access_token"))) {
      String error = body.path("error").asText();
      throw failure(
          "refused the call with status "
              + status
              + (ERRORS.contains(error) ? " (" + error + ")" : "")
              + ". Check the client and what it asks for against the server's log.");
    }
    return body;
  }

  private static JsonNode parse(byte[] body) {
    try {
      return JSON.readTree(body);
    } catch (IOException notJson) {
      return MissingNode.getInstance();
    }
  }

  private String describe(Throwable error) {
    Throwable last = error;
    for (Throwable cause = error; cause != null; cause = cause.getCause()) {
      if (cause instanceof TimeoutException) {
        return "did not finish answering within " + Text.duration(deadline) + ". Try again.";
      }
      if (cause instanceof BoundedBody.TooLargeException) {
        return "answered with over " + Text.size(BoundedBody.LARGEST) + ". Check its URL.";
      }
      if (cause instanceof SSLException) {
        return "failed the TLS checks. For a private CA, supply an HttpClient that trusts it.";
      }
      last = cause;
    }
    return "gave no usable answer (" + last.getClass().getName() + "). Check its URL.";
  }

  SandboxException failure(String whatHappened) {
    return new SandboxException(
        SandboxException.Code.SOURCE_FAILED, "The " + this + " " + whatHappened);
  }

  /** Leaves out the path and the query, which can hold a key. */
  @Override
  public String toString() {
    return role + " endpoint at " + uri.getRawAuthority();
  }
}
