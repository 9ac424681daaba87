package dev.cordon.sandbox.images.internal;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.cordon.sandbox.core.internal.RawPaths;
import dev.cordon.sandbox.internal.Text;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardOpenOption;
import java.security.MessageDigest;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Builds one image in a folder of its own, which counts for nothing until the cache adopts it. */
final class Pull {
  private static final Logger LOG = LoggerFactory.getLogger(Pull.class);
  private static final long REPORT_EVERY = 1 << 20;

  private final Reference reference;
  private final Source source;
  private final Manifest manifest;
  private final ImageSettings settings;
  private final Cancellation cancellation;
  private long total;
  private long fetched;

  Pull(
      Reference reference,
      Source source,
      Manifest manifest,
      ImageSettings settings,
      Cancellation cancellation) {
    this.reference = reference;
    this.source = source;
    this.manifest = manifest;
    this.settings = settings;
    this.cancellation = cancellation;
  }

  void into(Path folder) throws IOException {
    ImageBudget packed = new ImageBudget(settings, cancellation);
    manifest.layers().forEach(layer -> packed.spend(layer.size()));
    total = packed.spent();

    Path root = Files.createDirectory(Files.createDirectory(folder).resolve(Cache.ROOT));
    Tree tree = new Tree(Files.setPosixFilePermissions(root, Tree.OPEN), Set.of());
    ImageBudget unpacked = new ImageBudget(settings, cancellation);
    Path blob = folder.resolve("layer");
    List<String> diffIds = manifest.diffIds();
    for (int index = 0; index < diffIds.size(); index++) {
      String name = "Layer " + (index + 1) + " of " + diffIds.size();
      try {
        // Whole and checked, before any parser sees it.
        fetch(manifest.layers().get(index), blob, name);
        report(PullListener.Stage.UNPACKING);
        try (Tar tar = new Tar(Files.newInputStream(blob), diffIds.get(index), unpacked)) {
          Layer.apply(tar, tree, unpacked);
          Digest.verify(tar.finish(), diffIds.get(index), name + ", unpacked,");
        }
      } catch (IOException e) {
        cancellation.check();
        String why = e.getClass() == IOException.class ? e.getMessage() : e.toString();
        throw new BadImage(
            "%s was refused: %s. Check the image, the network and the cache's free space."
                .formatted(name, Text.printable(String.valueOf(why))));
      }
      Files.delete(blob);
    }
    Files.writeString(folder.resolve(Cache.DESCRIPTION), describe(tree, unpacked).toString());
  }

  private void fetch(Manifest.Blob layer, Path file, String name) throws IOException {
    MessageDigest hash = Digest.start(layer.name());
    byte[] buffer = new byte[64 << 10];
    long left = layer.size();
    report(PullListener.Stage.FETCHING);
    try (InputStream in = source.open(layer);
        OutputStream out = Files.newOutputStream(file, StandardOpenOption.CREATE_NEW)) {
      for (int count = in.read(buffer); count >= 0; count = in.read(buffer)) {
        cancellation.check();
        left -= count;
        if (left < 0) {
          throw new IOException("It is longer than the " + layer.size() + " bytes in the manifest");
        }
        hash.update(buffer, 0, count);
        out.write(buffer, 0, count);
        fetched += count;
        if (fetched % REPORT_EVERY < count) {
          report(PullListener.Stage.FETCHING);
        }
      }
    }
    if (left > 0) {
      throw new IOException("It is truncated: " + left + " of its bytes are missing");
    }
    // An older archive has only the digest of what is unpacked.
    if (Digest.isValid(layer.name())) {
      Digest.verify(hash, layer.name(), name);
    }
  }

  private ObjectNode describe(Tree tree, ImageBudget unpacked) throws IOException {
    JsonNode config = manifest.config().path("config");
    List<String> env = Json.texts(config.path("Env"));
    String workingDir = config.path("WorkingDir").asText("");
    if (workingDir.indexOf(0) >= 0
        || !env.stream().allMatch(entry -> entry.matches("[^=\\x00]++=[^\\x00]*+"))) {
      throw new BadImage("Its Env or WorkingDir is malformed. Build it again.");
    }
    if (workingDir.length() + env.stream().mapToInt(String::length).sum() > 64 << 10) {
      throw new BadImage("Its Env is over 64 KiB. Put long values in files.");
    }
    Optional<Path> python = new PythonSearch(tree).find(env);
    BaseFiles.addTo(tree, python.orElse(null));
    Path start = tree.resolve(RawPaths.of("/" + workingDir).normalize());
    tree.makeFolder(start, () -> {});

    ObjectNode description = Json.object();
    env.forEach(description.putArray("env")::add);
    return description
        .put("size", unpacked.spent())
        .put("workingDir", RawPaths.text(start))
        .put("python", python.map(RawPaths::text).orElse(""))

        // An older Cordon may share the cache, and refuses an image for this reason.
        .put("problem", python.isPresent() ? "" : "It has no Python 3.9 or newer. Upgrade Cordon.");
  }

  void report(PullListener.Stage stage) {
    try {
      settings.listener().report(reference.toString(), stage, fetched, total);
    } catch (RuntimeException e) {
      LOG.warn("A listener for the progress of a pull failed", e);
    }
  }
}
