package dev.cordon.sandbox.core;

import dev.cordon.sandbox.core.internal.backend.Driver;

/**
 * Where sandboxes run, such as {@code Gvisor.local()}. Applications only hand one to {@link
 * Sandboxes#builder}. Cordon's own modules implement it, and its method carries no promise.
 */
public interface Backend {
  /**
   * Returns a driver for one {@link Sandboxes}. Nothing is started yet.
   *
   * @hidden
   */
  Driver newDriver();
}
