package dev.cordon.sandbox.core.internal.backend;

import dev.cordon.sandbox.Mount;
import dev.cordon.sandbox.SandboxException;
import dev.cordon.sandbox.core.spi.Boot;
import dev.cordon.sandbox.core.spi.Driver;
import dev.cordon.sandbox.core.spi.Machine;
import java.util.List;
import java.util.Optional;

/**
 * A driver on the JVM's own host, which hands the supervisor a finished sandbox and watches it from
 * outside. That has no network, a read-only root, cgroups, its mounts, and a disk at /run/disk.
 */
public interface ConfiningDriver extends Driver {
  /** A machine of such a driver. */
  interface Confined extends Machine {
    /** Is called once the supervisor answers. Returns when limits and tracing hold, or throws. */
    void arm();

    /** Returns whether its kernel drops the signals for PID 1 that it has no handler for. */
    default boolean shieldsFirstProcess() {
      return false;
    }

    /** Returns whether its TCP never delays an acknowledgement, so that no large write stalls. */
    default boolean acknowledgesAtOnce() {
      return false;
    }

    @Override
    default Enclosure enclosure() {
      return Enclosure.CONTAINER;
    }
  }

  /** Hears what the driver sees. Only the events of a trace may be kept waiting. */
  interface Monitor extends Traced.Listener {
    /**
     * The workload is over its memory limit, and the machine will die if that goes much further.
     */
    void memoryPressure();
  }

  Confined boot(Boot boot, List<Mount> mounts, Monitor monitor);

  @Override
  default Machine boot(Boot boot) {
    throw new SandboxException(
        SandboxException.Code.UNSUPPORTED,
        "This backend's driver cannot be wrapped in another. Give Sandboxes the backend itself.");
  }

  /** Returns the supervisor's preamble with bytecode, if the driver has made that. */
  default Optional<byte[]> compiledSupervisor() {
    return Optional.empty();
  }

  /** Returns the free bytes of the disk that all machines share. */
  default long roomOnHost() {
    return Long.MAX_VALUE;
  }
}
