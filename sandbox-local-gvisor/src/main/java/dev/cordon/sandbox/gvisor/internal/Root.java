package dev.cordon.sandbox.gvisor.internal;

import dev.cordon.sandbox.gvisor.internal.image.Image;
import java.util.List;
import java.util.Map;
import java.nio.file.Path;
import dev.cordon.sandbox.gvisor.internal.image.Tree;

/**
 * What a sandbox's root is made of.
 *
 * @param sourceByTarget the read-only mounts that complete it, in order
 * @param workingDir the root itself if there is none
 * @param release is run once the sandbox is gone
 */
record Root(
    Path folder,
    Map<String, String> sourceByTarget,
    Path python,
    List<String> env,
    Path workingDir,
    Runnable release) {
  static Root of(HostImage image, Path python) {
    return new Root(image.root(), image.sourceByTarget(), python, List.of(), Path.of("/"), () -> {});
  }

  static Root of(Image image) {
    return new Root(
        image.root(), Map.of(), image.python(), image.env(), image.workingDir(), image::close);
  }

  Tree tree() {
    return new Tree(folder, sourceByTarget.keySet());
  }
}
