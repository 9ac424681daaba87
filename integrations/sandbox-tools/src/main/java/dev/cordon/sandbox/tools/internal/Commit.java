package dev.cordon.sandbox.tools.internal;

import static dev.cordon.sandbox.internal.GuestPath.parent;

import dev.cordon.sandbox.SandboxException;
import dev.cordon.sandbox.internal.FileTree;
import dev.cordon.sandbox.internal.GuestPath;
import dev.cordon.sandbox.internal.Text;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Deque;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.UUID;
import java.util.function.Predicate;

/**
 * Changes several files or none. All new content is written beside its place first, which is where
 * a full disk shows. The rest is renaming, which needs no room and can be undone.
 */
public final class Commit {
  /** Says that the files are neither as they were nor as they should be. */
  public static final String TORN = "The patch was applied in part";

  private final FileTree tree;
  private final Predicate<String> existed;
  private final String tag = ".cordon-" + UUID.randomUUID().toString().substring(0, 8) + "-";
  // Each is noted before its step, and does nothing if that did not happen.
  private final Deque<Runnable> undo = new ArrayDeque<>();
  private int names;

  Commit(FileTree tree, Predicate<String> existed) {
    this.tree = tree;
    this.existed = existed;
  }

  void run(Map<String, Optional<Changeset.Draft>> planned) {
    List<String> old = new ArrayList<>();
    try {
      Map<String, String> drafts = new HashMap<>();
      planned.forEach(
          (path, plan) -> plan.ifPresent(draft -> drafts.put(path, write(path, draft))));
      for (String path : planned.keySet()) {
        if (existed.test(path)) {
          old.add(move(path, beside(path)));
        }
        if (drafts.containsKey(path)) {
          move(drafts.get(path), path);
        }
      }
    } catch (SandboxException e) {
      throw rollBack(e);
    }
    finish(old.stream().<Runnable>map(path -> () -> tree.delete(path)).toList());
  }

  private String write(String path, Changeset.Draft content) {
    Deque<String> folders = new ArrayDeque<>();
    for (String at = parent(path); !existed.test(at); at = parent(at)) {
      folders.push(at);
    }
    for (String folder : folders) {
      undo.push(
          () -> {
            if (tree.exists(folder) && tree.list(folder).isEmpty()) {
              tree.delete(folder);
            }
          });
    }
    String draft = beside(path);
    undo.push(
        () -> {
          if (tree.exists(draft)) {
            tree.delete(draft);
          }
        });
    try {
      tree.write(draft, content.text().bytes());
      tree.setMode(draft, content.mode(), content.original());
    } catch (SandboxException e) {
      throw new SandboxException(
          e.code(), e.getMessage().replace(Text.quote(draft), Text.quote(path)), e);
    }
    return draft;
  }

  private String move(String from, String to) {
    undo.push(
        () -> {
          if (!tree.exists(from)) {
            tree.move(to, from);
          }
        });
    tree.move(from, to);
    return to;
  }

  private SandboxException rollBack(SandboxException cause) {
    Optional<SandboxException> failure = finish(List.copyOf(undo));
    return failure.isEmpty() || cause.code() == SandboxException.Code.SESSION_ENDED
        ? cause
        : new SandboxException(
            SandboxException.Code.IO_FAILED,
            "%s, and could not be undone. Old content is in files named %s*. %s %s"
                .formatted(TORN, tag, cause.getMessage(), failure.get().getMessage()),
            cause);
  }

  /**
   * Tries every step, also on a thread that has been interrupted, and returns the first failure.
   */
  private static Optional<SandboxException> finish(List<Runnable> steps) {
    Optional<SandboxException> failure = Optional.empty();
    boolean interrupted = false;
    for (Runnable step : steps) {
      interrupted |= Thread.interrupted();
      try {
        step.run();
      } catch (SandboxException e) {
        failure = failure.or(() -> Optional.of(e));
      }
    }
    if (interrupted) {
      Thread.currentThread().interrupt();
    }
    return failure;
  }

  private String beside(String path) {
    return GuestPath.absolute(parent(path) + "/" + tag + ++names);
  }
}
