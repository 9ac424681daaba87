package dev.cordon.sandbox.core.internal.engine;

import dev.cordon.sandbox.Capabilities;
import dev.cordon.sandbox.SandboxException;
import dev.cordon.sandbox.SandboxException.Code;
import dev.cordon.sandbox.SandboxSpec;
import dev.cordon.sandbox.core.Backend;
import dev.cordon.sandbox.core.spi.Driver;
import java.util.concurrent.CompletableFuture;
import java.util.function.Supplier;

/** One backend as the engine sees it: a source of workloads. */
public interface Launcher {
  /** A backend whose workloads are not machines, and which therefore has no driver. */
  interface Source extends Backend {
    Launcher newLauncher();

    @Override
    default Driver newDriver() {
      throw new SandboxException(Code.UNSUPPORTED, "This backend has no machines to drive.");
    }
  }

  Capabilities capabilities();

  /** Throws with the cause if the backend is not fit to start anything now. */
  default void check() {
    capabilities();
  }

  /**
   * Does whatever may block before a workload is chosen. The result is called under the engine's
   * lock, once the session has been let in, so that a refused caller cannot empty a pool.
   */
  Supplier<Workload> prepare(SandboxSpec spec, boolean mayUsePool);

  default void fillPools() {}

  default int pooled() {
    return 0;
  }

  /** Starts destroying all that is pooled, and returns what completes when that is done. */
  default CompletableFuture<?> emptyPools() {
    return CompletableFuture.completedFuture(true);
  }

  default void close() {}
}
