package dev.cordon.sandbox.core.internal.engine;

import dev.cordon.sandbox.AuditEvent;
import dev.cordon.sandbox.Capabilities;
import dev.cordon.sandbox.Mount;
import dev.cordon.sandbox.SandboxException;
import dev.cordon.sandbox.SandboxException.Code;
import dev.cordon.sandbox.SandboxSpec;
import dev.cordon.sandbox.Snapshot;
import dev.cordon.sandbox.core.internal.Threads;
import dev.cordon.sandbox.core.internal.audit.Details;
import dev.cordon.sandbox.core.internal.audit.Keys;
import dev.cordon.sandbox.core.internal.snapshot.SnapshotFile;
import dev.cordon.sandbox.core.internal.snapshot.SnapshotTenancy;
import dev.cordon.sandbox.core.internal.workspace.LastingWorkspace;
import dev.cordon.sandbox.internal.Text;
import java.io.IOException;
import java.io.InputStream;
import java.time.Instant;
import java.util.Optional;

/** Starts one session's sandbox from what was saved of another, and saves it in turn. */
final class Snapshots {
  private final Workload workload;
  private final Workload.Context session;
  private final SandboxSpec spec;
  private final Capabilities backend;

  Snapshots(Workload workload, Workload.Context session, Capabilities backend) {
    this.workload = workload;
    this.session = session;
    this.backend = backend;
    spec = session.spec();
  }

  /** Starts from the memory that the workspace has kept, or else the spec's snapshot, or afresh. */
  Workload.Started start() {
    Optional<InputStream> memory =
        Optional.ofNullable(session.workspace()).flatMap(LastingWorkspace::memory);
    if (memory.isPresent()) {
      try (InputStream saved = memory.get()) {
        return workload.start(saved);
      } catch (IOException e) {
        throw new SandboxException(Code.START_FAILED, "Cannot unpack the kept memory: " + e, e);
      }
    }
    Snapshot snapshot = spec.snapshot().orElse(null);
    try (InputStream saved =
        snapshot == null
            ? null
            : SnapshotFile.open(
                session.settings().platform().snapshots(), snapshot, backend.runtime(), now())) {
      spec.snapshot().ifPresent(from -> SnapshotTenancy.requireMayOpen(from, spec.identity()));
      return workload.start(saved);
    } catch (IOException e) {
      throw Thread.interrupted()
          ? Threads.interrupted("opening " + snapshot)
          : new SandboxException(
              Code.IO_FAILED,
              "Cannot unpack " + snapshot + ": " + Text.printable(e.toString()) + ".",
              e);
    }
  }

  void save(Snapshot snapshot) {
    if (spec.mounts().stream().anyMatch(Mount::isWritable)) {
      throw new SandboxException(
          Code.UNSUPPORTED,
          "A session with a writable mount cannot be saved, since its copies would all write to one"
              + " folder. Upload the folder instead.");
    }
    session.lifecycle().use();
    Instant expiry = now().plus(snapshot.ttl());
    // Before the data leaves the sandbox, and not at all if that cannot be recorded.
    session
        .trail()
        .record(
            AuditEvent.Type.SNAPSHOT_SAVED,
            Details.of(Keys.PATH, snapshot.file().toString()).with(Keys.EXPIRES_AT, expiry));
    session.lifecycle().use();
    try {
      SnapshotTenancy.requireMaySave(snapshot, spec.identity());
      SnapshotFile.write(
          session.settings().platform().snapshots(),
          snapshot,
          backend.runtime(),
          expiry,
          workload::save);
    } catch (SandboxException failure) {
      session.trail().refused(AuditEvent.Type.CHANGE_REFUSED, failure);
      throw failure;
    }
  }

  private Instant now() {
    return session.lifecycle().scheduler().instant();
  }
}
