package dev.cordon.sandbox.core.internal.http;

import dev.cordon.sandbox.SandboxException;
import dev.cordon.sandbox.Secret;
import dev.cordon.sandbox.core.UpstreamProxy;
import dev.cordon.sandbox.core.internal.egress.ProxyRoute;
import dev.cordon.sandbox.internal.Host;
import dev.cordon.sandbox.internal.IpRange;
import dev.cordon.sandbox.internal.Require;
import java.net.URI;
import java.net.URISyntaxException;
import java.util.List;
import java.util.Locale;
import java.util.Optional;
import java.util.function.UnaryOperator;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** Chooses the proxy for a download. docs/images.md has the order. */
public final class Proxies {
  private final @Nullable UpstreamProxy upstream;
  private final UnaryOperator<@Nullable String> env;

  public Proxies(@Nullable UpstreamProxy upstream, UnaryOperator<@Nullable String> env) {
    this.upstream = upstream;
    this.env = env;
  }

  /** Takes this JVM's environment. */
  public Proxies(@Nullable UpstreamProxy upstream) {
    this(upstream, System::getenv);
  }

  /** Returns the proxy for an address, or nothing if that is left to the JVM's own settings. */
  Optional<ProxyRoute> choose(URI address) {
    if (!"https".equalsIgnoreCase(address.getScheme())
        || Downloads.isLoopback(address)
        || Stream.of(variable("NO_PROXY").split("[,\\s]+", -1))
            .anyMatch(entry -> exempts(entry, address))) {
      return Optional.empty();
    }
    if (upstream != null) {
      return upstream.isDirect(address.getHost()) ? Optional.empty() : Optional.of(route(upstream));
    }
    String named = variable("HTTPS_PROXY");
    return named.isEmpty() || System.getProperty("https.proxyHost") != null
        ? Optional.empty()
        : Optional.of(parse(named));
  }

  private String variable(String name) {
    String value = env.apply(name);
    value = value == null || value.isBlank() ? env.apply(name.toLowerCase(Locale.ROOT)) : value;
    return value == null ? "" : value.strip();
  }

  /**
   * An entry is {@code *}, a range, or a host with or without a port. A name covers those below.
   */
  private static boolean exempts(String entry, URI address) {
    Optional<Host> host = Host.tryParse(address.getHost());
    if (entry.contains("/")) {
      try {
        return host.flatMap(Host::address).filter(IpRange.parse(entry)::contains).isPresent();
      } catch (SandboxException malformed) {
        return false;
      }
    }
    String port = ":" + (address.getPort() < 0 ? 443 : address.getPort());
    String name = entry.endsWith(port) ? entry.substring(0, entry.length() - port.length()) : entry;
    Optional<Host> listed = Host.tryParse(name.replaceFirst("^\\*?\\.", ""));
    return entry.equals("*")
        || (host.isPresent()
            && listed.filter(it -> it.equals(host.get()) || host.get().isBelow(it)).isPresent());
  }

  private static ProxyRoute route(UpstreamProxy proxy) {
    URI address = proxy.address();
    return new ProxyRoute(
        Host.parse(address.getHost()),
        address.getPort(),
        proxy.login().orElse(null),
        List.of(),
        true);
  }

  private static ProxyRoute parse(String text) {
    try {
      URI url = new URI(text.contains("://") ? text : "http://" + text);
      Optional<Host> host = Optional.ofNullable(url.getHost()).flatMap(Host::tryParse);
      if ("http".equalsIgnoreCase(url.getScheme()) && host.isPresent() && url.getPort() <= 65_535) {
        String login = url.getUserInfo();
        return new ProxyRoute(
            host.get(),
            url.getPort() < 0 ? 80 : url.getPort(),
            login == null ? null : Secret.of(login.contains(":") ? login : login + ":"),
            List.of(),
            true);
      }
    } catch (URISyntaxException e) {
      // Its message is left out, since it would quote the password.
    }
    throw Require.invalid(
        "Cannot use HTTPS_PROXY. Write it as http://[USER:PASSWORD@]proxy.example.com:3128, with"
            + " any special characters percent-encoded.");
  }
}
