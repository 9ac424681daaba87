package dev.cordon.sandbox.core.internal.fleet;

import dev.cordon.sandbox.SessionInfo;
import dev.cordon.sandbox.TeardownReport;
import dev.cordon.sandbox.core.internal.audit.Recorder;
import dev.cordon.sandbox.core.internal.engine.EndCause;
import java.time.Duration;

/** A session of this provider, as the fleet needs it. */
public interface Member {
  SessionInfo info();

  /** Cuts the sandbox off, and waits for nothing. */
  void end(EndCause cause);

  TeardownReport awaitTeardown(Duration waited);

  Recorder trail();
}
