package dev.cordon.sandbox.gvisor.internal;

import dev.cordon.sandbox.gvisor.internal.image.Image;
import dev.cordon.sandbox.gvisor.internal.image.Tree;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.Optional;

/**
 * What a sandbox's root is made of.
 *
 * @param name the reference and the id of an OCI image
 * @param sourceByTarget the read-only mounts that complete it, in order
 * @param workingDir the root itself if there is none
 * @param release is run once the sandbox is gone
 */
record Root(
    Optional<String> name,
    Path folder,
    Map<String, String> sourceByTarget,
    Path python,
    List<String> env,
    Path workingDir,
    Runnable release) {
  static Root of(HostImage image, Path python) {
    return new Root(
        Optional.empty(),
        image.root(),
        image.sourceByTarget(),
        python,
        List.of(),
        Path.of("/"),
        () -> {});
  }

  static Root of(String reference, Image image) {
    return new Root(
        Optional.of(reference + " (" + image.id() + ")"),
        image.root(),
        Map.of(),
        image.python(),
        image.env(),
        image.workingDir(),
        image::close);
  }

  Tree tree() {
    return new Tree(folder, sourceByTarget.keySet());
  }
}
