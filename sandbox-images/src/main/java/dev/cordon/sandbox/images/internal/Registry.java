package dev.cordon.sandbox.images.internal;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.fasterxml.jackson.databind.JsonNode;
import dev.cordon.sandbox.SandboxException.Code;
import dev.cordon.sandbox.core.internal.http.Downloads;
import dev.cordon.sandbox.core.internal.http.Exchange;
import dev.cordon.sandbox.internal.Text;
import java.io.IOException;
import java.io.InputStream;
import java.net.URI;
import java.net.URISyntaxException;
import java.net.URLEncoder;
import java.net.http.HttpRequest;
import java.net.http.HttpTimeoutException;
import java.util.Base64;
import java.util.HashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import javax.net.ssl.SSLException;
import org.jspecify.annotations.Nullable;

/**
 * One repository of a registry, read through the distribution protocol.
 *
 * <p>A login goes to the registry, or to the token service that the registry itself names. A token
 * goes to the registry alone. So redirects are followed here, not by the JDK, and a challenge from
 * wherever one leads is not answered.
 */
final class Registry implements Source {
  private static final int MOST_REDIRECTS = 5;

  private static final Pattern PARAMETER = Pattern.compile("(\\w++)=(?:\"([^\"]*+)\"|([^\\s,]++))");
  private static final String MANIFESTS =
      "application/vnd.oci.image.index.v1+json, application/vnd.oci.image.manifest.v1+json,"
          + " application/vnd.docker.distribution.manifest.list.v2+json,"
          + " application/vnd.docker.distribution.manifest.v2+json";

  private final Downloads web;
  private final Reference.Remote image;
  private final ImageSettings.@Nullable Login given;
  private final Cancellation cancellation;
  private URI base;
  private @Nullable String authorization;
  private boolean skipsDocker;
  private String advice;

  Registry(
      Downloads web, Reference.Remote image, ImageSettings settings, Cancellation cancellation) {
    this.web = web;
    this.image = image;
    this.given = settings.logins().get(image.registry());
    advice =
        given == null
            ? "Check the name. If the image is private, give a login for "
            : "Check the name, and the login for ";
    this.cancellation = cancellation;
    String host =
        image.registry().equals(Reference.HUB) ? "registry-1.docker.io" : image.registry();
    base = URI.create("https://" + host + "/v2/");
  }

  @Override
  public Manifest resolve() throws IOException {
    if (Downloads.isLoopback(base)) {
      preferPlainHttp();
    }
    byte[] top = Json.take(get("manifests/" + image.version(), Map.of()));
    if (image.isPinned()) {
      Digest.verified(top, image.version(), "Its manifest");
    }
    return Manifest.follow(
        this, top, image.isPinned() ? image.version() : "sha256:" + Digest.sha256(top));
  }

  @Override
  public InputStream open(Manifest.Blob blob) throws IOException {
    String path = (blob.isManifest() ? "manifests/" : "blobs/") + blob.name();
    return new Resuming(headers -> get(path, headers), cancellation);
  }

  @Override
  public void close() throws IOException {
    web.close();
  }

  private void preferPlainHttp() {
    URI plain = URI.create("http://" + image.registry() + "/v2/");
    try (Exchange answer = web.start(request(plain, null).build(), cancellation)) {
      // A TLS server hangs up or says 400.
      if (answer.status() == 200 || answer.status() == 401) {
        base = plain;
      }
    } catch (IOException e) {
      // It stays with TLS, whose failure is the one to report.
    }
  }

  private Exchange get(String path, Map<String, String> headers) throws IOException {
    URI address = base.resolve(image.repository() + "/" + path);
    boolean challenged = false;
    for (int redirects = 0; redirects <= MOST_REDIRECTS; ) {
      boolean own = isRegistry(address);
      HttpRequest.Builder request = request(address, own ? authorization : null);
      headers.forEach(request::header);
      Exchange answer = send(request.build());
      if (answer.status() == 200 || (answer.status() == 206 && !headers.isEmpty())) {
        return answer;
      }
      try (answer) {
        Optional<String> location = answer.headers().firstValue("Location");
        if (answer.status() / 100 == 3 && location.isPresent()) {
          address = permitted(address, location.get(), "redirects to");
          redirects++;
        } else if (answer.status() == 401 && own && !challenged) {
          challenged = true;
          authorization = meet(answer.headers().allValues("WWW-Authenticate"));
        } else {
          throw refusal(address, answer);
        }
      }
    }
    throw new BadImage("The registry redirects more than " + MOST_REDIRECTS + " times.");
  }

  private @Nullable String meet(List<String> challenges) throws IOException {
    for (String challenge : challenges) {
      if (challenge.regionMatches(true, 0, "Bearer ", 0, 7)) {
        return "Bearer " + token(challenge);
      }
    }
    return basic(login());
  }

  /** Is asked at each challenge, since a password may have changed. */
  private DockerLogins.@Nullable Login login() {
    if (given != null) {
      return new DockerLogins.Login(given.username(), given.password().get(), false);
    } else if (skipsDocker) {
      return null;
    }
    try {
      Optional<DockerLogins.Login> found = new DockerLogins(cancellation).lookUp(image.registry());
      if (found.isPresent()) {
        advice = "Check the name. Docker's login was refused, so renew it, or give a login for ";
      }
      return found.orElse(null);
    } catch (IOException e) {
      skipsDocker = true;
      advice =
          "Docker's login cannot be used: " + e.getMessage() + ". Mend that, or give a login for ";
      return null;
    }
  }

  private static @Nullable String basic(DockerLogins.@Nullable Login login) {
    if (login == null || login.isIdentityToken()) {
      return null;
    }
    String pair = login.username() + ":" + login.secret().reveal();
    return "Basic " + Base64.getEncoder().encodeToString(pair.getBytes(UTF_8));
  }

  private String token(String challenge) throws IOException {
    Map<String, String> parameters = new HashMap<>();
    for (Matcher each = PARAMETER.matcher(challenge); each.find(); ) {
      parameters.putIfAbsent(
          each.group(1).toLowerCase(Locale.ROOT),
          Objects.requireNonNullElse(each.group(2), each.group(3)));
    }
    String realm = parameters.getOrDefault("realm", "");
    String query =
        "scope=" + URLEncoder.encode("repository:" + image.repository() + ":pull", UTF_8);
    if (parameters.containsKey("service")) {
      query += "&service=" + URLEncoder.encode(parameters.get("service"), UTF_8);
    }
    URI service =
        permitted(base, realm + (realm.contains("?") ? "&" : "?") + query, "asks for a login at");
    DockerLogins.Login login = login();
    HttpRequest.Builder request = request(service, basic(login));
    if (login != null && login.isIdentityToken()) {
      String form =
          query
              + "&client_id=cordon&grant_type=refresh_token&refresh_token="
              + URLEncoder.encode(login.secret().reveal(), UTF_8);
      request
          .uri(permitted(base, realm, "asks for a login at"))
          .header("Content-Type", "application/x-www-form-urlencoded")
          .POST(HttpRequest.BodyPublishers.ofString(form));
    }
    try (Exchange answer = send(request.build())) {
      if (answer.status() / 100 == 4 && answer.status() != 429 && login != null && given == null) {
        // A login of Docker's that has lapsed must not keep a public image away.
        skipsDocker = true;
        return token(challenge);
      } else if (answer.status() != 200) {
        throw refusal(service, answer);
      }
      JsonNode reply = Json.parse(Json.take(answer), "The token service's answer");
      String token = reply.path("token").asText("");
      token = token.isEmpty() ? reply.path("access_token").asText("") : token;
      if (!token.matches("[!-~]++")) {
        throw new BadImage("The token service at " + origin(service) + " gave no token.");
      }
      return token;
    }
  }

  private Exchange send(HttpRequest request) {
    URI address = request.uri();
    for (int attempt = 1; ; attempt++) {
      try {
        Exchange answer = web.start(request, cancellation);
        if (attempt == Resuming.ATTEMPTS || (answer.status() != 429 && answer.status() < 500)) {
          return answer;
        }
        answer.close();
      } catch (SSLException e) {
        throw new BadImage(
            "TLS to %s failed: %s. If it has a private CA, give that to trustRegistry."
                .formatted(origin(address), Text.quote(String.valueOf(e.getMessage()))));
      } catch (IOException e) {
        if (attempt == Resuming.ATTEMPTS || e instanceof HttpTimeoutException) {
          throw new BadImage(
              "%s cannot be reached%s: %s. Check the name and the network."
                  .formatted(origin(address), web.via(address), Text.quote(e.toString())));
        }
      }
      cancellation.backOff(attempt);
    }
  }

  private static HttpRequest.Builder request(URI address, @Nullable String credentials) {
    HttpRequest.Builder request =
        HttpRequest.newBuilder(address)
            .header("Accept", address.getRawPath().contains("/manifests/") ? MANIFESTS : "*/*");
    return credentials == null ? request : request.header("Authorization", credentials);
  }

  private URI permitted(URI from, String location, String what) {
    URI address;
    try {
      address = from.resolve(new URI(location));
    } catch (URISyntaxException e) {
      throw new BadImage("The registry " + what + " something that is not an address.");
    }
    if (address.getHost() == null
        || address.getPort() > 65535
        || !Downloads.isSafe(base, address)) {
      throw new BadImage(
          "The registry %s %s. Only https is used, except between loopback addresses."
              .formatted(what, Text.quote(origin(address))));
    }
    return address;
  }

  private boolean isRegistry(URI address) {
    return origin(address).equalsIgnoreCase(origin(base));
  }

  // Without the rest, which may be a signed link.
  private static String origin(URI address) {
    int port = address.getPort();
    return address.getScheme()
        + "://"
        + address.getHost()
        + (port < 0 || port == 443 ? "" : ":" + port);
  }

  // The body is left out: a server could echo the login in it.
  private BadImage refusal(URI address, Exchange answer) {
    String said = origin(address) + " answered " + answer.status() + ". ";
    return switch (answer.status()) {
      case 401, 403 ->
          new BadImage(Code.UNAUTHORIZED, said + advice + image.registry() + " (registryLogin).");
      case 404 -> new BadImage(said + "Check the name and the tag.");
      case 429 -> new BadImage(Code.RATE_LIMITED, said + "Try later, log in, or use a mirror.");
      default -> new BadImage(said + "Check the registry, or try later.");
    };
  }
}
