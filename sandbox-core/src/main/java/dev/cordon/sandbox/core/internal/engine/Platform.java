package dev.cordon.sandbox.core.internal.engine;

import dev.cordon.sandbox.AuditSink;
import dev.cordon.sandbox.core.internal.desktop.Display;
import dev.cordon.sandbox.core.internal.desktop.X11Display;
import dev.cordon.sandbox.core.internal.egress.HostNetwork;
import dev.cordon.sandbox.core.internal.egress.Observer;
import dev.cordon.sandbox.core.internal.snapshot.SnapshotFile;
import dev.cordon.sandbox.core.internal.time.Scheduler;
import java.security.SecureRandom;
import java.util.HexFormat;
import java.util.List;

/** All that the engine takes from its JVM and its host. Tests and the testkit replace parts. */
public interface Platform {
  Platform SYSTEM = new Platform() {};

  default Scheduler scheduler() {
    return Scheduler.SYSTEM;
  }

  default HostNetwork network() {
    return HostNetwork.SYSTEM;
  }

  default SnapshotFile.Storage snapshots() {
    return SnapshotFile.ON_DISK;
  }

  default Observer observer() {
    return Observer.NONE;
  }

  default Display display(Workload workload, Lease lease) {
    return new X11Display(workload, () -> lease.limits().commandTimeout());
  }

  default String newSessionId() {
    byte[] random = new byte[10];
    new SecureRandom().nextBytes(random);
    return "sbx-" + HexFormat.of().formatHex(random);
  }

  /** Returns sinks that hear every event before the application's do. */
  default List<AuditSink> ownSinks() {
    return List.of();
  }

  /**
   * Returns whether sessions end at the JVM's exit, and when they are dropped. Both take threads.
   */
  default boolean endsForgottenSessions() {
    return true;
  }
}
