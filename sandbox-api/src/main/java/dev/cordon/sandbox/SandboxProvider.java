package dev.cordon.sandbox;

import java.time.Duration;
import java.util.List;
import java.util.Optional;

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

  /**
   * Lists the matching sessions that have not ended, oldest first. Like {@link #destroy} and {@link
   * #halt}, it covers this provider and every other that shares its store, and throws {@code
   * STORE_UNAVAILABLE} if they cannot be reached.
   */
  List<SessionInfo> list(Selector selector);

  /** Tears down every matching session, those still opening too, and returns their reports. */
  List<TeardownReport> destroy(Selector selector);

  /**
   * Returns the open session with that id. An id does not keep a session alive: one that the
   * application no longer refers to is torn down, and is not found.
   */
  default Optional<SandboxSession> find(String id) {
    throw unsupported("find");
  }

  /**
   * The kill switch: destroys the matching sessions, and refuses new ones until {@link #release}.
   */
  default List<TeardownReport> halt(Selector selector) {
    throw unsupported("halt");
  }

  /**
   * Lifts the {@link #halt} that was given an equal selector.
   *
   * @return whether there was one
   */
  default boolean release(Selector selector) {
    throw unsupported("release");
  }

  /** Returns the workspaces in this provider's store. */
  default Workspaces workspaces() {
    throw unsupported("workspaces");
  }

  /**
   * Closes the provider gently, as before a redeploy. It refuses new sessions, and ends each of the
   * others once no call is under way in it, which saves its workspace.
   *
   * @param patience how long calls may go on. Those that are left are then ended, and saving comes
   *     after that
   * @return the reports of the sessions that it ended
   */
  default List<TeardownReport> drain(Duration patience) {
    throw unsupported("drain");
  }

  /** Says whether a session could be opened now, and if not, why. It does not throw. */
  default ProviderHealth health() {
    try {
      capabilities();
      return ProviderHealth.of(ProviderHealth.Status.UP, List.of());
    } catch (SandboxException e) {
      return ProviderHealth.of(ProviderHealth.Status.DOWN, List.of(String.valueOf(e.getMessage())));
    }
  }

  private SandboxException unsupported(String method) {
    return new SandboxException(
        SandboxException.Code.UNSUPPORTED,
        getClass().getName() + " does not implement " + method + ".");
  }

  /** Says how this provider isolates and limits its sandboxes. */
  Capabilities capabilities();

  /** Tears down every session and refuses new ones. */
  @Override
  void close();
}
