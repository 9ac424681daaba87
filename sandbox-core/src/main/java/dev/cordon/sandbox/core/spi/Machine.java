package dev.cordon.sandbox.core.spi;

import dev.cordon.sandbox.Limits;
import java.io.InputStream;
import java.io.OutputStream;
import java.time.Duration;
import java.util.List;
import java.util.Optional;

/**
 * One machine, in which Cordon's supervisor runs as root. The supervisor shuts the workload off
 * from the machine's network, files and services, and holds it to its limits.
 */
public interface Machine {
  /** What the supervisor builds the sandbox in. May gain constants. */
  enum Enclosure {
    /** A container that it has to itself. Files are kept in memory, so it needs room for them. */
    CONTAINER,
    /** A whole machine. Files are kept on a loop device, over a file in /var/tmp. */
    MACHINE,
    /**
     * A whole machine that runs no service. Files are kept in an empty file system of the disk
     * limit's size, which the backend has mounted at /run/disk.
     */
    DEDICATED_MACHINE
  }

  /** Returns the supervisor's standard output: every byte, in order, until the machine ends. */
  InputStream output();

  /** Returns the supervisor's standard input. A write blocks while the supervisor is behind. */
  OutputStream input();

  /** Says what kind of machine this is. */
  Enclosure enclosure();

  /** Kills the machine, removes its state and checks both, within 20 seconds. It is called once. */
  Remains destroy();

  /** Names the image for the audit trail, if the backend knows more than the spec says. */
  default Optional<String> image() {
    return Optional.empty();
  }

  /**
   * Returns the limits in force: those asked for, with unset ones lowered to the machine's size.
   */
  default Limits limits(Limits asked) {
    return asked;
  }

  /** Returns the prefixes of the provider's own variables, which the workload must not inherit. */
  default List<String> hiddenVariables() {
    return List.of();
  }

  /**
   * Moves the backend's own deadline, if it has one, to at least this far from now. That deadline
   * destroys the machine if the JVM cannot. It throws if the deadline stays where it was.
   */
  default void extend(Duration remaining) {}
}
