package dev.cordon.sandbox.core.internal.guest;

import static dev.cordon.sandbox.internal.GuestPath.absolute;

import dev.cordon.sandbox.FileInfo;
import dev.cordon.sandbox.core.internal.Threads;
import dev.cordon.sandbox.core.internal.channel.Kind;
import dev.cordon.sandbox.core.internal.channel.Message;
import dev.cordon.sandbox.core.internal.channel.ProtocolViolation;
import dev.cordon.sandbox.core.internal.time.Alarm;
import dev.cordon.sandbox.internal.RawText;
import java.io.IOException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.concurrent.locks.ReentrantLock;
import java.util.function.Consumer;
import java.util.function.Function;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * Asks which of the workspace's files have changed. A worker that finds the workspace large starts
 * to watch it (recent.py), and is kept for this question alone.
 */
final class ChangedFiles {
  private static final int MOST = 1000;
  private static final Duration TIME_TO_LOOK = Duration.ofSeconds(15);

  private final Supervisor supervisor;
  private final Consumer<FileWorker> giveBack;
  private final ReentrantLock turn = new ReentrantLock();
  private @Nullable FileWorker watcher;
  private boolean watching;

  ChangedFiles(Supervisor supervisor, Consumer<FileWorker> giveBack) {
    this.supervisor = supervisor;
    this.giveBack = giveBack;
  }

  /** Takes a time by the guest's clock, and what begins a call on that worker or on any. */
  List<FileInfo> since(long nanos, Function<@Nullable FileWorker, FileCall> begin) {
    try {
      turn.lockInterruptibly();
    } catch (InterruptedException e) {
      throw Threads.interrupted("looking for changed files");
    }
    Alarm deadline = new Alarm(supervisor.lifecycle().scheduler());
    try {
      return begin
          .apply(watcher)
          .complete(
              worker -> {
                watcher = null;
                watching = true;
                deadline.set(TIME_TO_LOOK, worker::close);
                return ask(worker, nanos);
              });
    } finally {
      deadline.stop();
      turn.unlock();
    }
  }

  void keep(FileWorker worker) {
    if (watching) {
      watcher = worker;
    } else {
      giveBack.accept(worker);
    }
  }

  private List<FileInfo> ask(FileWorker worker, long nanos) throws IOException {
    List<FileInfo> changed = new ArrayList<>();
    Message entry =
        worker.call(GuestFiles.request(Kind.CHANGES, ".").with("since", nanos).with("most", MOST));
    for (; entry.is(Kind.ENTRY); entry = worker.reply()) {
      String path = RawText.decode(entry.bytes("name"));
      if (changed.size() == MOST) {
        throw new ProtocolViolation("more changed files than were asked for");
      }
      Stream.of(path.split("/", -1)).forEach(GuestFiles::plainName);
      changed.add(FileWorker.describe(absolute(path), entry));
    }
    watching = entry.has("watching");
    changed.sort(Comparator.comparing(FileInfo::path));
    return changed;
  }
}
