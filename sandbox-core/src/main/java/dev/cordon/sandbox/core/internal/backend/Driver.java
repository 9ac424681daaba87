package dev.cordon.sandbox.core.internal.backend;

import dev.cordon.sandbox.Capabilities;
import dev.cordon.sandbox.Limits;
import java.util.List;

/** Starts machines for one provider. */
public interface Driver extends AutoCloseable {
  /** What is fixed for a machine's whole life. The Python arguments start the supervisor. */
  record Boot(String id, Limits limits, List<String> pythonArguments) {}

  /** Describes the backend, or throws with advice if it is not set up. */
  Capabilities capabilities();

  /**
   * Starts a machine, within a bounded time and without waiting for it to come up. If this throws,
   * nothing is left.
   */
  Machine boot(Boot boot, Machine.Events events);

  @Override
  void close();
}
