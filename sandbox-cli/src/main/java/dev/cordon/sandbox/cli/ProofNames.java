package dev.cordon.sandbox.cli;

import dev.cordon.sandbox.core.internal.egress.HostNetwork;
import dev.cordon.sandbox.core.internal.engine.Platform;
import java.net.InetAddress;
import java.net.UnknownHostException;
import java.util.List;

/**
 * Answers the gateway's lookups during a proof. One probe needs a name that leads to loopback,
 * which not every machine has, and none needs DNS. A hosts file for the whole JVM would also keep
 * the backend from finding its cluster, its provider or a download.
 */
final class ProofNames implements Platform, HostNetwork {
  static final String LOOPBACK = "internal.test";

  @Override
  public HostNetwork network() {
    return this;
  }

  @Override
  public List<InetAddress> resolve(String name) throws UnknownHostException {
    if (!name.equals(LOOPBACK)) {
      throw new UnknownHostException(name);
    }
    return List.of(InetAddress.getLoopbackAddress());
  }
}
