package dev.cordon.sandbox.core.spi;

import dev.cordon.sandbox.Capabilities;
import dev.cordon.sandbox.Identity;
import dev.cordon.sandbox.core.UpstreamProxy;
import java.nio.file.Path;
import java.util.List;

/**
 * Starts the machines of one {@code Sandboxes}. It is called on many threads at once.
 *
 * <p>Fail with a {@code SandboxException}. Its code says whether a fallback backend is tried.
 */
public interface Driver extends AutoCloseable {
  /** Claims no more than is true, or throws {@code BACKEND_UNAVAILABLE} with the cure. */
  Capabilities capabilities();

  /** Throws, with the cause, if no machine could be started now. Health checks call it often. */
  default void check() {
    capabilities();
  }

  /**
   * Starts {@code python3} with {@link Boot#pythonArguments()}, as root, in a fresh Linux machine.
   * It returns within a bounded time, and need not wait for Python. If it throws, nothing is left.
   */
  Machine boot(Boot boot);

  /** Returns equal values for identities that may be handed each other's pooled machines. */
  default Object payer(Identity identity) {
    return "";
  }

  /**
   * Is told the provider's upstream proxy, if it has one, before any other call. A driver that
   * downloads things for itself, such as images, should go through it.
   */
  default void useProxy(UpstreamProxy proxy) {}

  /**
   * Returns the folders of the JVM's host in which the driver keeps its state and caches. They need
   * not exist yet. Cordon refuses a mount that overlaps one, and no download or sync may change
   * them. It is called as the provider is built, so it must start nothing.
   */
  default List<Path> ownFolders() {
    return List.of();
  }

  /** Is called once every machine has been destroyed, and perhaps again. */
  @Override
  default void close() {}
}
