package dev.cordon.sandbox.core.internal.egress;

import dev.cordon.sandbox.Denial;
import dev.cordon.sandbox.internal.EgressRequest;
import dev.cordon.sandbox.internal.EgressRule;
import dev.cordon.sandbox.internal.EgressRule.Scheme;
import dev.cordon.sandbox.internal.Host;
import dev.cordon.sandbox.internal.Text;
import java.util.Collection;
import java.util.HashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.Set;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/**
 * The rule for want of which something was denied, and the words for it.
 *
 * <p>A lookup shows neither scheme nor port, and a connection that was turned away no scheme. The
 * rule is then a guess, which a URL in what the workload was given or printed can {@linkplain
 * #correct correct}.
 */
public record MissingRule(Host host, String what, String rule, String remark) {
  private record Url(@Nullable String scheme, @Nullable String port) {}

  private static final String NOT_ASKED =
      " The approver was not asked, since it may not allow this.";
  private static final int MOST_ORIGINS = 4;
  private static final Pattern URL =
      Pattern.compile(
          "(?i)\\b([a-z]{2,12})://(?:[^\\s/@'\"]{0,256}@)?([\\w.-]{1,254}+)(?::([0-9]{1,5}+))?+(?![\\w@])");
  // As in db.test:5432 and ("db.test", 5432).
  private static final Pattern HOST_AND_PORT =
      Pattern.compile("(?<![\\w.-])([\\w.-]{1,254}+)(?::|['\"], ?)([0-9]{1,5}+)(?![\\w@])");
  // How Python's requests and urllib3 name a server in their errors.
  private static final Pattern POOL =
      Pattern.compile("(HTTPS?)Connection(?:Pool)?\\(host='([\\w.-]{1,254})', port=([0-9]{1,5})");
  private static final Map<Integer, Scheme> USUAL_SCHEMES =
      Map.of(443, Scheme.HTTPS, 8443, Scheme.HTTPS, 80, Scheme.HTTP, 8080, Scheme.HTTP);
  private static final Map<String, Integer> USUAL_PORTS =
      Map.of(
          "ssh",
          22,
          "git",
          9418,
          "postgres",
          5432,
          "postgresql",
          5432,
          "mysql",
          3306,
          "redis",
          6379,
          "mongodb",
          27_017,
          "amqp",
          5672);

  static MissingRule forName(Host name) {
    return new MissingRule(
        name,
        name.toString(),
        name.toString(),
        " That is for HTTPS on port 443: any other scheme or port must be in the rule.");
  }

  static boolean isWebPort(int port) {
    return USUAL_SCHEMES.containsKey(port);
  }

  static MissingRule forPort(Destination to) {
    Scheme scheme = USUAL_SCHEMES.getOrDefault(to.port(), Scheme.TCP);
    MissingRule usual = forOrigin(scheme, to);
    return scheme != Scheme.TCP
        ? usual
        : new MissingRule(
            usual.host,
            usual.what,
            usual.rule,
            " If it speaks HTTPS or HTTP, write that scheme in place of tcp.");
  }

  static MissingRule forOrigin(Scheme scheme, Destination to) {
    String rule = scheme.origin(to.host().inUrl(), to.port());
    String what = rule.equals(to.host().toString()) ? rule : to.toString();
    return new MissingRule(
        to.host(), (scheme == Scheme.HTTP ? "Plain HTTP to " : "") + what, rule, "");
  }

  static MissingRule forRequest(EgressRequest request) {
    String rule = request.rule();
    // A client that fetches many files would otherwise be denied once for each.
    String folder = rule.replaceFirst("^(.*?[^/]/[^/]+)/.*", "$1");
    return new MissingRule(
        request.host(),
        request.toString(),
        rule,
        folder.equals(rule) ? "" : " " + Text.quote(folder) + " would allow its neighbours too.");
  }

  Refusal refusal() {
    return refusal(false);
  }

  Refusal refusal(boolean beyondApprover) {
    String message =
        "%s is not on the sandbox's allowlist, so trying again will not help. The rule %s would allow it.%s"
            .formatted(what, Text.quote(rule), beyondApprover ? remark + NOT_ASKED : remark);
    return new Refusal(Denial.Reason.NOT_ALLOWED, host, message, rule);
  }

  private Denial like(Denial other) {
    return refusal(other.message().endsWith(NOT_ASKED)).denial();
  }

  /** Returns whether a denial's rule may be a guess. */
  public static boolean isGuess(Denial denial) {
    return guessedPort(denial).isPresent();
  }

  /** Returns the port that a guess knows, which is 0 after a lookup. */
  private static Optional<Integer> guessedPort(Denial denial) {
    Host host = Host.tryParse(denial.target()).orElse(null);
    String rule = denial.rule().orElse(null);
    if (host == null || rule == null) {
      return Optional.empty();
    }
    if (forName(host).like(denial).equals(denial)) {
      return Optional.of(0);
    }
    return EgressRule.tryParse(rule)
        .map(EgressRule::port)
        .filter(port -> forPort(new Destination(host, port)).like(denial).equals(denial));
  }

  /**
   * Replaces each guess with a denial for each origin at which the text names its host. The text is
   * not trusted, and decides only the scheme and the port.
   */
  public static List<Denial> correct(Collection<Denial> denials, String text) {
    // One pass over the text, however many denials there are.
    Map<String, Set<Url>> urls = new HashMap<>();
    denials.forEach(denial -> urls.put(denial.target(), new LinkedHashSet<>()));
    Matcher url = URL.matcher(POOL.matcher(text).replaceAll("$1://$2:$3 "));
    while (url.find()) {
      Set<Url> found = urls.get(normal(url.group(2)));
      if (found != null && found.size() < MOST_ORIGINS) {
        found.add(new Url(url.group(1).toLowerCase(Locale.ROOT), url.group(3)));
      }
    }
    for (Matcher pair = HOST_AND_PORT.matcher(text); pair.find(); ) {
      Set<Url> found = urls.get(normal(pair.group(1)));
      if (found != null && found.isEmpty()) {
        found.add(new Url(null, pair.group(2)));
      }
    }
    return denials.stream()
        .flatMap(denial -> correct(denial, urls.getOrDefault(denial.target(), Set.of())).stream())
        .distinct()
        .toList();
  }

  private static String normal(String host) {
    return host.substring(0, host.length() - (host.endsWith(".") ? 1 : 0)).toLowerCase(Locale.ROOT);
  }

  private static List<Denial> correct(Denial denial, Set<Url> urls) {
    List<Denial> found =
        guessedPort(denial).stream()
            .flatMap(
                port ->
                    urls.stream()
                        .flatMap(url -> forUrl(Host.parse(denial.target()), url, port).stream()))
            .map(missing -> missing.like(denial))
            .toList();
    return found.isEmpty() ? List.of(denial) : found;
  }

  private static Optional<MissingRule> forUrl(Host host, Url url, int knownPort) {
    String word = Objects.requireNonNullElse(url.scheme, "");
    Scheme scheme =
        switch (word) {
          case "https", "wss" -> Scheme.HTTPS;
          case "http", "ws" -> Scheme.HTTP;
          default -> Scheme.TCP;
        };
    int port =
        url.port == null
            ? USUAL_PORTS.getOrDefault(word, scheme.defaultPort())
            : Integer.parseInt(url.port);
    if (port == 0 || port > 65_535 || (knownPort != 0 && port != knownPort)) {
      return Optional.empty();
    }
    Destination to = new Destination(host, port);
    return Optional.of(url.scheme == null ? forPort(to) : forOrigin(scheme, to));
  }
}
