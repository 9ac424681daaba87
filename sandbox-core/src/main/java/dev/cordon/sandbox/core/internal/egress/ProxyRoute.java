package dev.cordon.sandbox.core.internal.egress;

import dev.cordon.sandbox.Secret;
import dev.cordon.sandbox.internal.Host;
import dev.cordon.sandbox.internal.IpRange;
import java.net.InetAddress;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** An upstream proxy's settings. The login is {@code user:password}. */
public record ProxyRoute(
    Host host, int port, @Nullable Secret login, List<IpRange> direct, boolean resolvesNames) {

  boolean carries(InetAddress address) {
    return !address.isLoopbackAddress() && direct.stream().noneMatch(r -> r.contains(address));
  }
}
