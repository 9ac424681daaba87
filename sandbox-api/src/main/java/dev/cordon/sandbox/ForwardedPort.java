package dev.cordon.sandbox;

import java.net.InetSocketAddress;

/**
 * A port on this machine's loopback that leads to a port in a sandbox.
 *
 * <pre>{@code
 * try (ForwardedPort web = session.forward(8000)) {
 *   URI page = URI.create("http://127.0.0.1:" + web.address().getPort() + "/");
 * }
 * }</pre>
 *
 * <p>Every process on this machine can connect to it, whoever its user is. What answers is the
 * workload, so treat it as you would an unknown server on the internet. The allowlist does not
 * apply to these connections. For HTTP, a {@link GuardedPort} keeps strangers out.
 *
 * <p>A connection is reset if nothing listens in the sandbox, or if the session already has as many
 * forwarded connections as its {@code connections} limit.
 */
public interface ForwardedPort extends AutoCloseable {
  /** Returns where to connect: a port of 127.0.0.1. */
  InetSocketAddress address();

  /** Returns the port in the sandbox. */
  int sandboxPort();

  /** Returns false once this has been closed, or its session has ended. */
  boolean isOpen();

  /** Stops listening and resets the open connections. It is idempotent. */
  @Override
  void close();
}
