package dev.cordon.sandbox.internal;

import dev.cordon.sandbox.SandboxException;

/** What every provider checks before it forwards a port. */
public final class Forwarding {
  private static final int MOST_PORTS = 32;

  private Forwarding() {}

  /** {@code open} counts the ports that the session forwards already. */
  public static void require(int port, int localPort, int open) {
    Require.that(
        port >= 1 && port <= 65_535, "A sandbox's port is from 1 to 65535, not " + port + ".");
    Require.that(
        localPort >= 0 && localPort <= 65_535,
        "A local port is from 1 to 65535, or 0 for any free one, not " + localPort + ".");
    if (open >= MOST_PORTS) {
      throw new SandboxException(
          SandboxException.Code.LIMIT_EXCEEDED,
          "A session can forward " + MOST_PORTS + " ports at once. Close one first.");
    }
  }
}
