package dev.cordon.sandbox.core.internal.backend;

import dev.cordon.sandbox.AuditEvent;
import dev.cordon.sandbox.Limit;
import dev.cordon.sandbox.Limits;
import dev.cordon.sandbox.TeardownReport;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.net.InetSocketAddress;
import java.time.Duration;
import java.util.Map;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/** One isolated machine, whose first process is the supervisor, running as root. */
public interface Machine {
  /** How much of the sandbox the supervisor has to build around itself. */
  enum Enclosure {
    /** None. The machine has no network, a read-only root, cgroups, and a disk at /run/disk. */
    READY,
    /**
     * Namespaces, a read-only root and cgroups, in a container that it has to itself. Files are
     * kept in memory, so the container needs room for the disk limit too.
     */
    CONTAINER,
    /** The same in a whole machine, with files on a loop device over a file in /var/tmp. */
    MACHINE
  }

  /** What the backend sees from outside. Only those of its trace may be kept waiting. */
  interface Events {
    /**
     * The workload is over its memory limit, and the machine will die if that goes much further.
     */
    void memoryPressure();

    /** The CPU limit held the machine back for this long. */
    void throttled(Duration time);

    /** The machine's kernel saw the workload do this. Details are keys and values in turn. */
    void observed(AuditEvent.Type type, Object... details);

    /** The machine's kernel saw the workload try to connect. */
    void attempted(InetSocketAddress target, Object... details);

    /** Nothing more will be seen: for this fault, or with null because the machine has ended. */
    void traceEnded(@Nullable Throwable fault);

    /**
     * The machine or its stream is gone. Takes a sentence that says why, before the output ends.
     */
    void lost(String explanation);

    /** Returns whether nobody wants the machine any more, so that a long boot can give up. */
    boolean isAbandoned();
  }

  /**
   * What a destroyed machine leaves to say.
   *
   * @param endedBy the limit for which the backend had already killed it
   * @param lastWords the end of its runtime's error output, which the guest may have written
   * @param failures what is still there
   */
  record Remains(
      @Nullable Limit endedBy,
      String lastWords,
      Duration cpuTime,
      long peakMemory,
      Map<TeardownReport.Check, String> failures) {}

  /** Returns the supervisor's output. It ends when the machine does. */
  InputStream output();

  /** Returns the supervisor's input. */
  OutputStream input();

  Enclosure enclosure();

  /** Names the image that it runs, if the backend knows more than the spec says. */
  default Optional<String> image() {
    return Optional.empty();
  }

  /**
   * Returns the limits in force: those asked for, with unset ones lowered to the machine's size.
   */
  default Limits limits(Limits asked) {
    return asked;
  }

  /**
   * Called once the supervisor answers. Returns when limits and tracing are in force, or throws.
   */
  void arm();

  /** Returns once all that the workload has done so far has been told to the {@link Events}. */
  default void catchUp() {}

  /**
   * Moves the backend's own deadline, which holds while the JVM cannot act, to at least this far
   * from now. It may wait on the network, and throws if the deadline stays where it was.
   */
  void extend(Duration remaining);

  /** Returns whether the machine can be kept from using any CPU. */
  default boolean canFreeze() {
    return false;
  }

  /** Returns once all of the machine has stopped. With no workload running, less has to be done. */
  default void freeze(boolean withWorkload) {}

  /** Lets the machine run on, if it was frozen. */
  default void thaw() {}

  /** A copy of a machine's memory and files, which is kept until it is closed. */
  interface Checkpoint extends AutoCloseable {
    void writeTo(OutputStream out) throws IOException;

    @Override
    void close();
  }

  /** Copies the machine, frozen or not, and leaves it as it was. */
  default Checkpoint checkpoint() {
    throw new UnsupportedOperationException();
  }

  /** Kills the machine, removes its state and checks both, within a bounded time. */
  Remains destroy();

  /**
   * Called after {@link #destroy}. Returns once the {@link Events} have been told the last of it.
   */
  default void finishTrace() {}
}
