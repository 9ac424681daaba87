package dev.cordon.sandbox.testkit;

import dev.cordon.sandbox.AuditSink;
import dev.cordon.sandbox.core.internal.desktop.Display;
import dev.cordon.sandbox.core.internal.egress.HostNetwork;
import dev.cordon.sandbox.core.internal.engine.Lease;
import dev.cordon.sandbox.core.internal.engine.Platform;
import dev.cordon.sandbox.core.internal.engine.Workload;
import dev.cordon.sandbox.core.internal.snapshot.SnapshotFile;
import dev.cordon.sandbox.core.internal.time.Scheduler;
import java.io.ByteArrayInputStream;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.io.InputStream;
import java.net.InetAddress;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.atomic.AtomicLong;

/** A JVM for the engine in which nothing happens by itself, and nothing is reached. */
final class Setting implements Platform, HostNetwork, SnapshotFile.Storage {
  // Shared, as a disk is, so that one provider can open what another has saved.
  private static final Map<Path, byte[]> SNAPSHOTS = new ConcurrentHashMap<>();

  final Timeline time;
  final boolean realMounts;
  final Journal journal;
  final Map<String, ScriptedWorkload> opening = new ConcurrentHashMap<>();
  private final Map<Path, byte[]> ownSnapshots = new ConcurrentHashMap<>();
  private final AtomicLong ids = new AtomicLong();

  Setting(Timeline time, boolean realMounts) {
    this.time = time;
    journal = time.journal;
    this.realMounts = realMounts;
  }

  @Override
  public Scheduler scheduler() {
    return time;
  }

  @Override
  public Display display(Workload workload, Lease lease) {
    return ((ScriptedWorkload) workload).display;
  }

  @Override
  public String newSessionId() {
    return "sbx-%020x".formatted(ids.incrementAndGet());
  }

  @Override
  public List<AuditSink> ownSinks() {
    return List.of(journal.events::add);
  }

  @Override
  public boolean endsForgottenSessions() {
    return false;
  }

  @Override
  public HostNetwork network() {
    return this;
  }

  @Override
  public List<InetAddress> ownAddresses() {
    return List.of();
  }

  @Override
  public SnapshotFile.Storage snapshots() {
    return this;
  }

  @Override
  public void write(Path file, SnapshotFile.Content content) throws IOException {
    ByteArrayOutputStream bytes = new ByteArrayOutputStream();
    content.writeTo(bytes);
    byte[] saved = bytes.toByteArray();
    ownSnapshots.put(file, saved);
    SNAPSHOTS.put(file, saved);
    journal.snapshots.add(file);
  }

  @Override
  public InputStream read(Path file) throws IOException {
    byte[] bytes = ownSnapshots.getOrDefault(file, SNAPSHOTS.get(file));
    if (bytes == null) {
      throw new IOException("No fake provider has saved it");
    }
    return new ByteArrayInputStream(bytes);
  }

  void forgetSnapshotsSince(Journal.Mark mark) {
    for (Path file : journal.snapshots.since(mark)) {
      SNAPSHOTS.remove(file, ownSnapshots.remove(file));
    }
  }
}
