package dev.cordon.sandbox.e2b.internal;

import dev.cordon.sandbox.client.internal.Options;
import dev.cordon.sandbox.client.internal.Urls;
import java.net.URI;
import java.util.Optional;
import java.util.Set;
import java.util.regex.Pattern;
import okhttp3.HttpUrl;
import org.jspecify.annotations.Nullable;

/** Where a deployment's API and its sandboxes are. */
public final class Addresses {
  static final int ENVD_PORT = 49983;

  private static final Set<String> HOSTED = Set.of("e2b.app", "e2b.dev", "e2b.pro");
  private static final Pattern DOMAIN =
      Pattern.compile("(?i)(?=.{1,180}$)[a-z0-9][a-z0-9-]{0,62}(\\.[a-z0-9][a-z0-9-]{0,62})+");

  private final HttpUrl api;
  private final @Nullable HttpUrl sandboxes;

  private Addresses(HttpUrl api, @Nullable HttpUrl sandboxes) {
    this.api = api;
    this.sandboxes = sandboxes;
  }

  public static Addresses ofDomain(String domain) {
    Options.require(
        DOMAIN.matcher(domain).matches(),
        "That is not a domain. Give one such as e2b.example.com, or use url() for a URL.");
    return new Addresses(HttpUrl.get("https://api." + domain), null);
  }

  public static Addresses ofUrls(URI api, @Nullable URI sandboxes) {
    return new Addresses(Urls.checked(api), sandboxes == null ? null : Urls.checked(sandboxes));
  }

  /** Returns whether this is E2B's own service. */
  public boolean isHosted() {
    return sandboxes == null && ownDomain().filter(HOSTED::contains).isPresent();
  }

  public HttpUrl api() {
    return api;
  }

  /** Returns where a sandbox's envd answers, given the domain that the API named, if any. */
  HttpUrl envd(String sandboxId, String named) {
    if (sandboxes != null) {
      return sandboxes;
    }
    String domain = named.isEmpty() ? ownDomain().orElse("") : named;
    if (domain.isEmpty()) {
      return api;
    }
    String label = HOSTED.contains(domain) ? "sandbox" : ENVD_PORT + "-" + sandboxId;
    HttpUrl url = HttpUrl.parse("https://" + label + "." + domain);
    if (url == null || !DOMAIN.matcher(domain).matches()) {
      throw E2bProvider.E2B.nonsense("named a domain for the sandbox that is not one");
    }
    return url;
  }

  private Optional<String> ownDomain() {
    return Optional.of(api.host()).filter(h -> h.startsWith("api.")).map(h -> h.substring(4));
  }
}
