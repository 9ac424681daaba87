package dev.cordon.sandbox.core;

import dev.cordon.sandbox.Secret;
import dev.cordon.sandbox.core.internal.egress.ProxyRoute;
import dev.cordon.sandbox.internal.Host;
import dev.cordon.sandbox.internal.IpRange;
import dev.cordon.sandbox.internal.Require;
import dev.cordon.sandbox.internal.ValueObject;
import java.net.InetAddress;
import java.net.URI;
import java.net.UnknownHostException;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * An HTTP proxy through which the gateway reaches allowed hosts, with {@code CONNECT}.
 *
 * <pre>{@code
 * UpstreamProxy.builder(URI.create("http://proxy.example.com:3128")).direct("10.0.0.0/8").build();
 * }</pre>
 *
 * <p>By default the gateway still resolves each name, checks the address, and asks the proxy for
 * that address. Loopback addresses are always dialled directly.
 */
public final class UpstreamProxy extends ValueObject {
  private final ProxyRoute route;

  private UpstreamProxy(ProxyRoute route) {
    this.route = route;
  }

  /** Starts a proxy at {@code http://host:port}. */
  public static Builder builder(URI address) {
    // The address is not quoted, since it may hold a password.
    Require.that(
        "http".equalsIgnoreCase(address.getScheme())
            && address.getHost() != null
            && address.getPort() > 0
            && address.getPort() <= 65_535
            && address.getRawUserInfo() == null,
        "Write a proxy as http://proxy.example.com:3128, and give its password separately.");
    return new Builder(Host.parse(address.getHost()), address.getPort());
  }

  /** Returns where the proxy listens, as {@code http://host:port}. */
  public URI address() {
    return URI.create(toString());
  }

  /** Returns {@code username:password} for basic authentication, if the proxy has a login. */
  public Optional<Secret> login() {
    return Optional.ofNullable(route.login());
  }

  /**
   * Returns whether all of a host's addresses lie in the {@link Builder#direct} ranges. It may look
   * a name up, unless the proxy {@linkplain Builder#resolvesNames resolves names}.
   */
  public boolean isDirect(String host) {
    boolean isName = Host.tryParse(Require.given(host, "A host")).flatMap(Host::address).isEmpty();
    try {
      return !route.direct().isEmpty()
          && !(isName && route.resolvesNames())
          && Stream.of(InetAddress.getAllByName(host))
              .allMatch(each -> route.direct().stream().anyMatch(range -> range.contains(each)));
    } catch (UnknownHostException e) {
      return false;
    }
  }

  ProxyRoute route() {
    return route;
  }

  @Override
  public String toString() {
    return "http://" + route.host().inUrl() + ":" + route.port();
  }

  /** Builds an {@link UpstreamProxy}. */
  public static final class Builder {
    private final Host host;
    private final int port;
    private final List<IpRange> direct = new ArrayList<>();
    private @Nullable Secret login;
    private boolean resolvesNames;

    private Builder(Host host, int port) {
      this.host = host;
      this.port = port;
    }

    /** Logs in with basic authentication. */
    public Builder login(String username, Secret password) {
      login = Secret.of(Require.name(username, "A user name") + ":" + password.reveal());
      return this;
    }

    /** Dials addresses in this range directly. */
    public Builder direct(String range) {
      direct.add(IpRange.parse(range));
      return this;
    }

    /**
     * Hands names that are not pinned to the proxy, for networks where only the proxy can resolve
     * them. Cordon then never sees their addresses, so the proxy must refuse internal ones itself.
     */
    public Builder resolvesNames() {
      resolvesNames = true;
      return this;
    }

    /** Returns the proxy. */
    public UpstreamProxy build() {
      return new UpstreamProxy(
          new ProxyRoute(host, port, login, List.copyOf(direct), resolvesNames));
    }
  }
}
