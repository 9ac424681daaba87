package dev.cordon.sandbox.tools;

import dev.cordon.sandbox.Command;
import dev.cordon.sandbox.Desktop;
import dev.cordon.sandbox.FileInfo;
import dev.cordon.sandbox.SandboxException;
import dev.cordon.sandbox.SandboxSession;
import dev.cordon.sandbox.internal.FileTree;
import dev.cordon.sandbox.internal.GuestPath;
import dev.cordon.sandbox.internal.Require;
import dev.cordon.sandbox.internal.Text;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Objects;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.locks.ReentrantLock;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/** One session as the tools see it, with what they keep from call to call. */
final class Workbench {
  static final String WORKSPACE = "/workspace";

  private static final int MOST_REMEMBERED = 2000;

  final Conversation conversation;
  final SandboxSession session;
  final int tokenBudget;
  final Processes processes = new Processes();

  private final ReentrantLock writing = new ReentrantLock(true);
  private final Set<FileInfo> reported = new LinkedHashSet<>();
  private volatile @Nullable String directory;
  private volatile @Nullable Desktop desktop;

  Workbench(Conversation conversation, SandboxSession session, int tokenBudget) {
    this.conversation = conversation;
    this.session = session;
    this.tokenBudget = tokenBudget;
  }

  FileTree tree() {
    return FileTree.of(session.files());
  }

  /** Returns the desktop that the application started, or else starts one. */
  Desktop desktop() {
    Desktop known = desktop;
    if (known == null) {
      known = session.desktop();
      desktop = known;
    }
    return known;
  }

  /** Starts a desktop like the one that was lost, unless the application has started another. */
  void replaceDesktop(Desktop lost) {
    try {
      desktop = session.desktop(lost.width(), lost.height());
    } catch (SandboxException e) {
      if (e.code() != SandboxException.Code.INVALID_ARGUMENT) {
        throw e;
      }
      desktop = session.desktop();
    }
  }

  String directory() {
    return Objects.requireNonNullElse(directory, WORKSPACE);
  }

  void enter(String folder) {
    directory = folder;
  }

  /** Returns the absolute form of a path that the model gave. */
  String path(String given) {
    return GuestPath.absolute(
        Require.path(given).startsWith("/") ? given : directory() + "/" + given);
  }

  /** Returns the short form of an absolute path, which {@link #path} takes back. */
  String shown(String path) {
    String prefix = directory() + "/";
    return Text.printable(path.startsWith(prefix) ? path.substring(prefix.length()) : path);
  }

  /** Starts a command in the folder that the call names, or else in the working directory. */
  Command.Builder place(Command.Builder command, Optional<String> folder) {
    folder.map(this::path).or(() -> Optional.ofNullable(directory)).ifPresent(command::cwd);
    return command;
  }

  /** Runs a change of files in its turn, so that one cannot undo another that it did not see. */
  Report inTurn(Supplier<Report> change) {
    try {
      writing.lockInterruptibly();
    } catch (InterruptedException e) {
      throw interrupted();
    }
    try {
      return change.get();
    } finally {
      writing.unlock();
    }
  }

  static SandboxException interrupted() {
    Thread.currentThread().interrupt();
    return new SandboxException(
        SandboxException.Code.INTERRUPTED, "The thread was interrupted during a tool call.");
  }

  /** Runs work that may make any file, and lists those that it made. */
  Report watching(Supplier<Report> work) {
    if (!(session.files() instanceof FileTree tree)) {
      return work.get();
    }
    long before;
    try {
      before = tree.now();
    } catch (SandboxException e) {
      if (e.code() == SandboxException.Code.INTERRUPTED) {
        throw e;
      }
      // A command may be just what mends a sandbox that has no room for a file call.
      return work.get();
    }
    Report report = work.get();
    return report.made(orNone(() -> tree.changedSince(before)));
  }

  /** If the session has ended or the workspace is broken, the work's own result still stands. */
  static List<FileInfo> orNone(Supplier<List<FileInfo>> files) {
    try {
      return files.get();
    } catch (SandboxException e) {
      if (e.code() == SandboxException.Code.INTERRUPTED) {
        throw e;
      }
      return List.of();
    }
  }

  /** Remembers files that a result has listed, so that no background process is credited. */
  synchronized void reported(List<FileInfo> files) {
    if (!processes.isEmpty()) {
      reported.addAll(files);
      while (reported.size() > MOST_REMEMBERED) {
        reported.remove(reported.iterator().next());
      }
    }
  }

  synchronized List<FileInfo> unreported(List<FileInfo> files) {
    return files.stream().filter(file -> !reported.contains(file)).toList();
  }
}
