package dev.cordon.sandbox.core.internal.ingress;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.netty.handler.codec.http.DefaultHttpHeaders;
import io.netty.handler.codec.http.HttpHeaders;
import io.netty.handler.codec.http.HttpMethod;
import io.netty.handler.codec.http.HttpRequest;
import java.net.URI;
import java.security.MessageDigest;
import java.security.SecureRandom;
import java.util.HexFormat;
import java.util.List;
import java.util.Locale;
import java.util.Optional;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/**
 * One port's secrets, and which requests they let in.
 *
 * <p>Browsers keep cookies apart by host and not by port. So each port has a random name under
 * {@code .localhost}, and its cookie goes to no other port that the browser visits. The cookie is a
 * second secret, which counts only under that name.
 */
public final class PortToken {
  private static final SecureRandom RANDOM = new SecureRandom();
  private static final String LINK = "/.cordon/open?token=";
  private static final String LANDING = "/.cordon/opened";
  private static final String COOKIE = "cordon-port=";
  private static final String BEARER = "Bearer ";

  private final String token = random(32);
  private final String cookie = random(32);
  private final String name = random(16) + ".localhost";
  private final String firstPage;

  /** Takes the path and query to which the link leads. */
  public PortToken(String firstPage) {
    this.firstPage = firstPage;
  }

  private static String random(int length) {
    byte[] bytes = new byte[length];
    RANDOM.nextBytes(bytes);
    return HexFormat.of().formatHex(bytes);
  }

  public String token() {
    return token;
  }

  public URI link(int localPort) {
    return URI.create("http://" + name + ":" + localPort + LINK + token);
  }

  static boolean isLink(HttpRequest request) {
    return request.uri().startsWith(LINK);
  }

  static boolean isLanding(HttpRequest request) {
    return request.uri().equals(LANDING);
  }

  Optional<Rejection> check(HttpRequest request) {
    HttpHeaders headers = request.headers();
    if (request.decoderResult().isFailure()
        || request.protocolVersion().majorVersion() != 1
        || !request.uri().startsWith("/")
        || headers.getAll("host").size() != 1) {
      return Optional.of(Rejection.MALFORMED);
    }
    String authority = headers.get("host").toLowerCase(Locale.ROOT);
    // Any port, since a tunnel may have another at its far end.
    String host = authority.replaceFirst(":[0-9]{1,5}\\z", "");
    boolean ownName = isSame(host, name);
    if (!ownName && (isLink(request) || !List.of("127.0.0.1", "localhost").contains(host))) {
      return Optional.of(Rejection.WRONG_HOST);
    }
    if (isLink(request)) {
      // From any origin, since the application's own page is one.
      return request.method().equals(HttpMethod.GET)
              && isSame(request.uri().substring(LINK.length()), token)
          ? Optional.empty()
          : Optional.of(Rejection.NO_TOKEN);
    }
    if (isLanding(request)) {
      // It grants nothing, and never reaches the sandbox.
      return Optional.empty();
    }
    if (!isFromItself(headers, authority)) {
      return Optional.of(Rejection.OTHER_ORIGIN);
    }
    if (!hasBearer(headers)
        && !(ownName && cookies(headers).anyMatch(pair -> isSame(pair, COOKIE + cookie)))) {
      return Optional.of(Rejection.NO_TOKEN);
    }
    if (headers.contains("service-worker")) {
      return Optional.of(Rejection.SERVICE_WORKER);
    }
    return holdsASecret(request.uri()) ? Optional.of(Rejection.TOKEN_IN_URL) : Optional.empty();
  }

  private static boolean isFromItself(HttpHeaders headers, String authority) {
    List<String> site = headers.getAll("sec-fetch-site");
    // A page that sends no referrer calls its own origin null.
    boolean vouchedFor = site.contains("same-origin");
    return List.of("same-origin", "none").containsAll(site)
        && headers.getAll("origin").stream()
            .allMatch(
                origin ->
                    origin.equals("http://" + authority) || (vouchedFor && origin.equals("null")));
  }

  private boolean hasBearer(HttpHeaders headers) {
    return headers.getAll("authorization").stream()
        .filter(value -> value.regionMatches(true, 0, BEARER, 0, BEARER.length()))
        .anyMatch(value -> isSame(value.substring(BEARER.length()).strip(), token));
  }

  private static Stream<String> cookies(HttpHeaders headers) {
    return headers.getAll("cookie").stream()
        .flatMap(line -> Stream.of(line.split(";")))
        .map(String::strip);
  }

  private static boolean isSame(String given, String secret) {
    return MessageDigest.isEqual(given.getBytes(UTF_8), secret.getBytes(UTF_8));
  }

  /** Takes longer for a near miss, so it is asked only about a client that has been let in. */
  private boolean holdsASecret(String text) {
    return text.contains(token) || text.contains(cookie);
  }

  /** Returns the headers without this port's secrets, and without any port's cookie. */
  HttpHeaders withoutSecrets(HttpHeaders given) {
    HttpHeaders kept = new DefaultHttpHeaders();
    given.forEach(
        header -> {
          if (!header.getKey().equalsIgnoreCase("cookie") && !holdsASecret(header.getValue())) {
            kept.add(header.getKey(), header.getValue());
          }
        });
    String others =
        cookies(given)
            .filter(pair -> !pair.isEmpty() && !pair.startsWith(COOKIE) && !holdsASecret(pair))
            .collect(Collectors.joining("; "));
    return others.isEmpty() ? kept : kept.add("Cookie", others);
  }

  /** Answers the link with a redirect, since a page can ask for the address of the one before. */
  HttpHeaders welcome() {
    return new DefaultHttpHeaders()
        .add("Set-Cookie", COOKIE + cookie + "; Path=/; HttpOnly; SameSite=Strict")
        .add("Location", LANDING)
        .add("Referrer-Policy", "no-referrer");
  }

  /** Leads on from a page, since redirects that began on another site get no strict cookie. */
  HttpHeaders landing() {
    return new DefaultHttpHeaders()
        .add("Refresh", "0; url=" + firstPage)
        .add("Referrer-Policy", "no-referrer");
  }
}
