package dev.cordon.sandbox;

import java.net.URI;

/**
 * A forwarded port that carries only HTTP and WebSockets, and only for those who have its token.
 *
 * <pre>{@code
 * try (GuardedPort web = session.forwardWithToken(8000)) {
 *   ui.showLink(web.link());
 * }
 * }</pre>
 *
 * <p>This JVM checks each request, and takes the token out before the sandbox sees it. The token
 * lasts until the port is closed. What answers is still the workload.
 */
public interface GuardedPort extends ForwardedPort {
  /**
   * Returns an address that lets a browser on this machine in. It holds the token, so keep it out
   * of logs and away from the model. Its host is a name under {@code .localhost} that only this
   * port has.
   *
   * @throws SandboxException with {@code UNSUPPORTED} in a JVM that runs with {@code
   *     java.net.preferIPv4Stack=true}, which cannot keep other users from listening for the link
   *     on ::1. The {@link #token} works there all the same.
   */
  URI link();

  /** Returns what a program sends to {@link #address} as {@code Authorization: Bearer <token>}. */
  String token();
}
