package dev.cordon.sandbox.gvisor.internal;

import dev.cordon.sandbox.Mount;
import dev.cordon.sandbox.SandboxException;
import dev.cordon.sandbox.core.internal.RawPaths;
import dev.cordon.sandbox.core.internal.channel.Message;
import dev.cordon.sandbox.core.internal.mount.MountRules;
import dev.cordon.sandbox.images.internal.Root;
import dev.cordon.sandbox.images.internal.Tree;
import dev.cordon.sandbox.internal.MountSources;
import dev.cordon.sandbox.internal.Text;
import java.io.IOException;
import java.nio.file.FileVisitResult;
import java.nio.file.Files;
import java.nio.file.LinkOption;
import java.nio.file.Path;
import java.nio.file.SimpleFileVisitor;
import java.nio.file.attribute.BasicFileAttributes;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.TreeMap;
import org.jspecify.annotations.Nullable;

/**
 * Decides where the image's working directory and the host's folders go in one sandbox.
 *
 * <p>runsc binds each source at a fixed place under {@code /run/host}, and layout.py takes it from
 * there. Bound straight at its target, it would lie hidden under the workspace, or make runsc
 * create a folder in an image that other sandboxes share.
 */
final class Layout {
  private static final Path WORKSPACE = Path.of("/workspace");
  private static final List<Path> WRITABLE = MountRules.WRITABLE.stream().map(Path::of).toList();
  private static final int MOST_PRIVATE = 50_000;

  private final Root root;
  private final Tree tree;
  private final List<Path> system = new ArrayList<>();
  private final Message launch;
  private final Message plan = Message.of("plan");

  private Layout(Root root, Message launch) throws IOException {
    this.root = root;
    this.tree = root.tree();
    this.launch = launch;
    for (String folder : MountRules.SYSTEM) {
      system.addAll(List.of(Path.of(folder), tree.resolve(Path.of(folder))));
    }
    Path programs = Objects.requireNonNull(tree.resolve(root.python()).getParent());
    system.addAll(
        List.of(programs, programs.resolveSibling("lib"), programs.resolveSibling("lib64")));
  }

  /** Adds the layout to a launch. */
  static void describe(Message launch, Root root, List<Mount> mounts) {
    if (mounts.isEmpty() && root.workingDir().getNameCount() == 0) {
      return;
    }
    try {
      new Layout(root, launch).arrange(mounts);
    } catch (IOException e) {
      throw new SandboxException(
          SandboxException.Code.IO_FAILED,
          "Cannot lay out the sandbox's mounts: " + Text.quote(e.toString()) + ". Check them.",
          e);
    }
  }

  private void arrange(List<Mount> mounts) throws IOException {
    List<Path> targets = new ArrayList<>();
    for (Mount mount : mounts) {
      targets.add(target(mount));
    }
    Path alias = placeWorkingDir(targets);
    Map<Path, Integer> ordered = new TreeMap<>();
    for (int index = 0; index < mounts.size(); index++) {
      Path target = targets.get(index);
      if (alias != null && target.startsWith(alias)) {
        target = WORKSPACE.resolve(alias.relativize(target));
      }
      if (ordered.put(target, index) != null) {
        throw MountRules.refusal(
            mounts.get(index), "Another mount has the same place. Give each its own");
      }
    }
    for (Map.Entry<Path, Integer> each : ordered.entrySet()) {
      Path target = each.getKey();
      Mount mount = mounts.get(each.getValue());
      plan.with("index", each.getValue()).with("target", RawPaths.bytes(target));
      if (mount.isWritable()) {
        plan.with("writable", each.getValue());
      } else {
        lend(each.getValue().toString(), MountSources.requireUnmoved(mount.source()));
        listPrivate(mount, mount.source(), "private-" + each.getValue());
      }
      boolean nested =
          ordered.keySet().stream().anyMatch(o -> !o.equals(target) && target.startsWith(o));
      if (!nested && !isWritable(target)) {
        requireRoom(mount, target);
      }
    }
    launch.with("plan", plan.encode());
  }

  /** Returns the folder that is to be a second name for the workspace, if there is one. */
  private @Nullable Path placeWorkingDir(List<Path> targets) {
    Path folder = root.workingDir();
    boolean covered = targets.contains(WORKSPACE) || targets.contains(folder);
    boolean inWorkspace = folder.startsWith(WORKSPACE);
    boolean usable =
        !isSystem(folder)
            && WRITABLE.stream().noneMatch(each -> each.startsWith(folder))
            && targets.stream().noneMatch(each -> !each.equals(folder) && folder.startsWith(each));
    boolean aliased = usable && !inWorkspace;
    // Under a mount, the image's files would be taken for the workload's and synced to the host.
    if (aliased && !covered) {
      lend("seed", tree.onHost(folder));
    } else if (inWorkspace && !targets.contains(WORKSPACE) && !isSystem(WORKSPACE)) {
      lend("seed", tree.onHost(WORKSPACE));
    }
    plan.with("start", RawPaths.bytes(usable && !isSystem(WORKSPACE) ? folder : WORKSPACE));
    if (aliased) {
      plan.with("alias", RawPaths.bytes(folder));
    }
    return aliased ? folder : null;
  }

  private Path target(Mount mount) throws IOException {
    Path named = RawPaths.of(mount.target());
    // What the image has under the writable folders is hidden, its links included.
    Path target = isWritable(named) ? named : tree.resolve(named);
    MountRules.requirePlace(
        mount, RawPaths.text(target), system.stream().map(RawPaths::text).toList());
    return target;
  }

  private void requireRoom(Mount mount, Path target) throws IOException {
    for (Path at = target; at != null; at = at.getParent()) {
      if (tree.file(at).isPresent()) {
        throw MountRules.refusal(mount, "The image has a file there. Choose another place");
      }
    }
    if (Files.isDirectory(tree.onHost(target))) {
      return;
    }
    // runsc makes a missing mount point up in memory in the root, but for real in the host's /usr.
    if (root.sourceByTarget().keySet().stream().anyMatch(target::startsWith)) {
      throw MountRules.refusal(
          mount, "It would need a new folder among this machine's programs. Use /data");
    }
    launch.with("point", RawPaths.text(target));
  }

  /** Lists what the JVM's user owns and others may not read, for the guest to make readable. */
  private void listPrivate(Mount mount, Path source, String key) throws IOException {
    Object self = Files.getAttribute(Path.of("/proc/self"), "unix:uid");
    Files.walkFileTree(
        source,
        new SimpleFileVisitor<>() {
          private int count;

          @Override
          public FileVisitResult preVisitDirectory(Path folder, BasicFileAttributes kind)
              throws IOException {
            return visitFile(folder, kind);
          }

          @Override
          public FileVisitResult visitFile(Path file, BasicFileAttributes kind) throws IOException {
            Map<String, Object> unix;
            try {
              unix = Files.readAttributes(file, "unix:mode,uid", LinkOption.NOFOLLOW_LINKS);
            } catch (IOException e) {
              return visitFileFailed(file, e);
            }
            int mode = (int) Objects.requireNonNull(unix.get("mode"));
            int needed = kind.isDirectory() ? 5 : 4 | ((mode >> 6) & 1);
            if ((mode & needed) == needed || !(kind.isDirectory() || kind.isRegularFile())) {
              return FileVisitResult.CONTINUE;
            }
            if (!self.equals(unix.get("uid")) || ((mode >> 6) & needed) != needed) {
              return FileVisitResult.SKIP_SUBTREE;
            }
            if (++count > MOST_PRIVATE) {
              throw MountRules.refusal(
                  mount, "Over 50,000 of its files are private. Use chmod -R o+rX");
            }
            plan.with(key, RawPaths.bytes(source.relativize(file)));
            return FileVisitResult.CONTINUE;
          }

          @Override
          public FileVisitResult visitFileFailed(Path file, IOException e) throws IOException {
            if (file.equals(source)) {
              throw e;
            }
            // It is as unreadable in the sandbox as it is here.
            return FileVisitResult.CONTINUE;
          }
        });
  }

  private void lend(String name, Path source) {
    launch.with("lentName", name).with("lentSource", RawPaths.text(source));
  }

  private boolean isSystem(Path path) {
    return system.stream().anyMatch(each -> each.startsWith(path) || path.startsWith(each));
  }

  private static boolean isWritable(Path path) {
    return WRITABLE.stream().anyMatch(path::startsWith);
  }
}
