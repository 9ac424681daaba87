package dev.cordon.sandbox.core.internal.egress;

import dev.cordon.sandbox.internal.Host;

/** Where a connection is going: the name that its address stands in for, or that address itself. */
record Destination(Host host, int port) {
  @Override
  public String toString() {
    return host.inUrl() + ":" + port;
  }
}
