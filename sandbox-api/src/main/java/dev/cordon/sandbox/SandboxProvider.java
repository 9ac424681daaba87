package dev.cordon.sandbox;

import java.util.List;

/**
 * Opens sandboxes and keeps track of them.
 *
 * <pre>{@code
 * try (SandboxSession session = provider.open(SandboxSpec.builder().agent("analyst").build())) {
 *   String answer = session.exec("python3 -c 'print(6 * 7)'").stdout();
 * }
 * }</pre>
 *
 * <p>A provider is thread-safe and meant to live as long as the application.
 */
public interface SandboxProvider extends AutoCloseable {
  /**
   * Starts a fresh sandbox.
   *
   * @throws SandboxException if any part of the spec is refused or cannot be enforced, in which
   *     case nothing has run and nothing is left behind
   */
  SandboxSession open(SandboxSpec spec);

  /** Lists this provider's matching sessions that have not ended, oldest first. */
  List<SessionInfo> list(Selector selector);

  /** Tears down every matching session, those still opening too, and returns their reports. */
  List<TeardownReport> destroy(Selector selector);

  /** Says how this provider isolates and limits its sandboxes. */
  Capabilities capabilities();

  /** Tears down every session and refuses new ones. */
  @Override
  void close();
}
