package dev.cordon.sandbox.core.internal.mount;

import dev.cordon.sandbox.AuditEvent;
import dev.cordon.sandbox.Limit;
import dev.cordon.sandbox.Mount;
import dev.cordon.sandbox.SandboxException;
import dev.cordon.sandbox.SandboxException.Code;
import dev.cordon.sandbox.SandboxSpec;
import dev.cordon.sandbox.SyncReport;
import dev.cordon.sandbox.core.internal.RawPaths;
import dev.cordon.sandbox.core.internal.Threads;
import dev.cordon.sandbox.core.internal.channel.Channel;
import dev.cordon.sandbox.core.internal.channel.ProtocolViolation;
import dev.cordon.sandbox.internal.Recorder;
import dev.cordon.sandbox.internal.Text;
import java.io.IOException;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.locks.ReentrantLock;
import java.util.stream.Collectors;

/** A session's writable mounts. One sync runs at a time. */
public final class Mirrors {
  private static final int MOST_NAMED = 10;

  private final String session;
  private final SandboxSpec spec;
  private final Channel channel;
  private final Recorder trail;
  private final List<Mirror> mirrors = new ArrayList<>();
  private final ReentrantLock turn = new ReentrantLock();
  private volatile boolean filled;

  public Mirrors(String session, SandboxSpec spec, Channel channel, Recorder trail) {
    this.session = session;
    this.spec = spec;
    this.channel = channel;
    this.trail = trail;
  }

  /** Copies the folders in. It is a part of binding, so that they are as they are at the open. */
  public void fill() {
    for (int index = 0; index < spec.mounts().size(); index++) {
      Mount mount = spec.mounts().get(index);
      if (!mount.isWritable()) {
        continue;
      }
      String subject = "Cannot copy " + Text.quote(mount.source().toString()) + " in. ";
      try (MirrorLine line = new MirrorLine(channel, index)) {
        Mirror mirror = new Mirror(mount, index);
        mirrors.add(mirror);
        if (!mirror.fill(line, roomFor(mirror))) {
          throw new SandboxException(
              Code.LIMIT_EXCEEDED,
              "%sA writable mount must fit in the sandbox (%s). Raise that, or mount it read-only."
                  .formatted(subject, spec.limits().describe(Limit.DISK)));
        }
      } catch (IOException e) {
        if (Thread.currentThread().isInterrupted()) {
          throw Threads.interrupted("copying a mount in");
        }
        throw new SandboxException(
            channel.isClosed() ? Code.SESSION_ENDED : Code.IO_FAILED,
            subject + explain(e) + ". Mend that, or mount it read-only.",
            e);
      } catch (ProtocolViolation violation) {
        channel.fail(violation);
        throw new SandboxException(Code.SESSION_ENDED, subject);
      }
    }
    filled = true;
  }

  /** Says whether the sandbox may hold changes that are to come back. */
  public boolean isLive() {
    return filled && !mirrors.isEmpty();
  }

  public SyncReport sync() {
    try {
      turn.lockInterruptibly();
    } catch (InterruptedException e) {
      throw Threads.interrupted("waiting to sync");
    }
    try {
      int changed = 0;
      Map<String, String> leftOut = new LinkedHashMap<>();
      for (Mirror mirror : mirrors) {
        SyncReport report = sync(mirror);
        changed += report.changed();
        leftOut.putAll(report.leftOut());
        record(mirror, report);
      }
      return SyncReport.of(changed, leftOut);
    } finally {
      turn.unlock();
    }
  }

  private SyncReport sync(Mirror mirror) {
    String target = mirror.mount.target();
    Sync sync = new Sync(mirror, session);
    Map<String, String> leftOut = new LinkedHashMap<>();
    try (MirrorLine line = new MirrorLine(channel, mirror.index)) {
      sync.run(line, roomFor(mirror));
    } catch (IOException e) {
      leftOut.put(target, channel.isClosed() ? "The sandbox ended first." : explain(e) + ".");
    } catch (ProtocolViolation violation) {
      channel.fail(violation);
      leftOut.put(target, "The sandbox broke the channel's protocol.");
    }
    sync.leftOut.forEach((path, why) -> leftOut.put(target + "/" + RawPaths.text(path), why + "."));
    return SyncReport.of(sync.changed, leftOut);
  }

  private long roomFor(Mirror one) {
    long others = mirrors.stream().filter(each -> each != one).mapToLong(Mirror::size).sum();
    return Math.max(0, spec.limits().disk() - others);
  }

  private void record(Mirror mirror, SyncReport report) {
    trail.record(
        AuditEvent.Type.MOUNT_SYNCED,
        "path",
        mirror.mount.target(),
        "source",
        mirror.mount.source(),
        "changed",
        report.changed(),
        "leftOut",
        report.leftOut().size(),
        "message",
        report.isComplete() ? "All changes came back." : summary(report));
  }

  /** Says in bounded text what did not come back. */
  public static String summary(SyncReport report) {
    int more = report.leftOut().size() - MOST_NAMED;
    return report.leftOut().entrySet().stream()
        .limit(MOST_NAMED)
        .map(each -> Text.quote(each.getKey()) + ": " + each.getValue())
        .collect(
            Collectors.joining(
                " ", "Not brought back: ", more > 0 ? " And " + more + " more." : ""));
  }

  private static String explain(IOException e) {
    return e.getClass() == IOException.class || e instanceof MirrorLine.Refusal
        ? Text.printable(String.valueOf(e.getMessage()))
        : Text.quote(e.toString());
  }
}
