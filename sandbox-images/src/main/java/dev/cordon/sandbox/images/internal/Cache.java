package dev.cordon.sandbox.images.internal;

import com.fasterxml.jackson.databind.JsonNode;
import dev.cordon.sandbox.core.internal.RawPaths;
import dev.cordon.sandbox.core.internal.Threads;
import dev.cordon.sandbox.internal.Text;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.NoSuchFileException;
import java.nio.file.Path;
import java.nio.file.StandardCopyOption;
import java.nio.file.attribute.FileTime;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.TreeSet;
import java.util.UUID;
import java.util.stream.Stream;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * The folder of unpacked images, which JVMs of one user share. docs/images.md has the layout.
 *
 * <p>An image enters and leaves {@code images} by one rename, so it is there whole or not at all.
 * Whatever is under {@code work} without a live claim is rubbish.
 */
final class Cache {
  static final String FORMAT = "v1";
  static final String ROOT = "rootfs";
  static final String DESCRIPTION = "image.json";

  private static final Logger LOG = LoggerFactory.getLogger(Cache.class);

  /** A folder to work in, which goes when this is closed. */
  record Scratch(Path folder, Claims.Claim claim) implements AutoCloseable {
    @Override
    public void close() throws IOException {
      try (claim) {
        RawPaths.delete(folder);
      }
    }
  }

  private final Path images;
  private final Path names;
  private final Path work;
  private final Claims claims;

  Cache(Path folder) throws IOException {
    Path top = CacheFolder.open(folder, FORMAT);
    images = Files.createDirectories(top.resolve("images"));
    names = Files.createDirectories(top.resolve("names"));
    work = Files.createDirectories(top.resolve("work"));
    claims = new Claims(top.resolve("gate"), Files.createDirectories(top.resolve("claims")));
  }

  /** Returns the image that a reference last resolved to, if its source still has this stamp. */
  Optional<Image> find(Reference reference, String stamp, Cancellation cancellation)
      throws IOException {
    Optional<JsonNode> name =
        read(nameFile(reference)).filter(entry -> entry.path("stamp").asText().equals(stamp));
    return name.isEmpty() ? Optional.empty() : hold(name.get().path("id").asText(), cancellation);
  }

  Optional<Image> hold(String id, Cancellation cancellation) throws IOException {
    return claims.exclusively(cancellation, () -> hold(id));
  }

  private Optional<Image> hold(String id) throws IOException {
    Path file = images.resolve(id).resolve(DESCRIPTION);
    Optional<JsonNode> description = id.matches("[0-9a-f]{64}") ? read(file) : Optional.empty();
    if (description.isEmpty() || !Files.isDirectory(file.resolveSibling(ROOT))) {
      return Optional.empty();
    }
    Files.setLastModifiedTime(file, FileTime.from(Instant.now()));
    return Optional.of(
        new Image(id, file.resolveSibling(ROOT), description.get(), claims.take(id)));
  }

  /** Waits until no other thread or JVM is pulling this reference, and returns a place to do so. */
  Scratch beginPull(Reference reference, Cancellation cancellation) throws IOException {
    String subject = "pull-" + key(reference);
    while (true) {
      sweep(cancellation);
      Optional<Scratch> begun =
          claims.exclusively(
              cancellation,
              () ->
                  claims.live().contains(subject)
                      ? Optional.<Scratch>empty()
                      : Optional.of(scratch(subject)));
      if (begun.isPresent()) {
        return begun.get();
      }
      cancellation.pause(100);
    }
  }

  private Scratch scratch(String subject) throws IOException {
    Path folder = Files.createTempDirectory(work, subject + ".");
    return new Scratch(folder, claims.take(subject));
  }

  /** Moves a finished image in, unless another pull was first, and holds it. */
  Image adopt(String id, Path built, Cancellation cancellation) throws IOException {
    flush(built, cancellation);
    return claims.exclusively(
        cancellation,
        () -> {
          Optional<Image> earlier = hold(id);
          if (earlier.isPresent()) {
            return earlier.get();
          }
          if (Files.exists(images.resolve(id))) {
            // Something else has damaged it.
            Files.move(images.resolve(id), built.resolveSibling("damaged"));
          }
          Files.move(built, images.resolve(id), StandardCopyOption.ATOMIC_MOVE);
          return hold(id).orElseThrow();
        });
  }

  /** Or a power cut could keep the rename and lose the files. One syncfs beats an fsync each. */
  private static void flush(Path folder, Cancellation cancellation) throws IOException {
    Process sync =
        new ProcessBuilder("/bin/sync", "-f", "/proc/self/fd/0")
            .redirectInput(folder.resolve(DESCRIPTION).toFile())
            .redirectOutput(ProcessBuilder.Redirect.DISCARD)
            .redirectError(ProcessBuilder.Redirect.DISCARD)
            .start();
    while (!Threads.settle(sync.onExit(), Duration.ofMillis(Cancellation.POLL_MILLIS))) {
      cancellation.check();
    }
    if (sync.exitValue() != 0) {
      throw new IOException("\"sync -f\" could not write the image to the disk");
    }
  }

  void name(Reference reference, String stamp, String id, Scratch scratch) throws IOException {
    String entry =
        Json.object()
            .put("reference", reference.toString())
            .put("id", id)
            .put("stamp", stamp)
            .toString();
    Path draft = Files.writeString(scratch.folder.resolve("name"), entry);
    Files.move(draft, nameFile(reference), StandardCopyOption.ATOMIC_MOVE);
  }

  private List<Listing> list() throws IOException {
    Map<String, Set<String>> references = new HashMap<>();
    for (Path file : children(names)) {
      read(file)
          .ifPresent(
              name ->
                  references
                      .computeIfAbsent(name.path("id").asText(), id -> new TreeSet<>())
                      .add(name.path("reference").asText()));
    }
    List<Listing> all = new ArrayList<>();
    for (Path folder : children(images)) {
      String id = String.valueOf(folder.getFileName());
      Path file = folder.resolve(DESCRIPTION);
      Optional<JsonNode> description = read(file);
      all.add(
          new Listing(
              "sha256:" + id,
              List.copyOf(references.getOrDefault(id, Set.of())),
              description.map(found -> found.path("size").asLong()).orElse(0L),
              description.isPresent()
                  ? Files.getLastModifiedTime(file).toInstant()
                  : Instant.EPOCH));
    }
    all.sort(Comparator.comparing(Listing::lastUsed).reversed());
    return all;
  }

  List<Listing> list(Cancellation cancellation) throws IOException {
    return claims.exclusively(cancellation, this::list);
  }

  List<Listing> prune(Duration unusedFor, Cancellation cancellation) throws IOException {
    List<Listing> removed = claims.exclusively(cancellation, () -> discard(unusedFor));
    sweep(cancellation);
    return removed;
  }

  private List<Listing> discard(Duration unusedFor) throws IOException {
    Set<String> inUse = claims.live();
    List<Listing> removed = new ArrayList<>();
    for (Listing image : list()) {
      String id = image.id().substring("sha256:".length());
      Duration unused = Duration.between(image.lastUsed(), Instant.now());
      if (!inUse.contains(id) && (unusedFor.isZero() || unused.compareTo(unusedFor) >= 0)) {
        Files.move(images.resolve(id), work.resolve("pruned." + UUID.randomUUID()));
        removed.add(image);
      }
    }
    for (Path file : children(names)) {
      if (read(file)
          .filter(name -> Files.exists(images.resolve(name.path("id").asText())))
          .isEmpty()) {
        Files.deleteIfExists(file);
      }
    }
    return removed;
  }

  /** Deletes what was pruned, and what dead JVMs left half-made. */
  private void sweep(Cancellation cancellation) throws IOException {
    Optional<Scratch> bin = claims.exclusively(cancellation, this::gatherRubbish);
    try {
      if (bin.isPresent()) {
        bin.get().close();
      }
    } catch (IOException e) {
      LOG.warn("Cannot clear {}", work, e);
    }
  }

  private Optional<Scratch> gatherRubbish() throws IOException {
    // Listed second: a claim that was live may have gone since, but only after its folder.
    Set<String> live = claims.live();
    List<Path> rubbish = new ArrayList<>(children(work));
    rubbish.removeIf(each -> live.contains(String.valueOf(each.getFileName()).split("\\.", 2)[0]));
    if (rubbish.isEmpty()) {
      return Optional.empty();
    }
    Scratch bin = scratch("bin-" + UUID.randomUUID());
    try {
      for (Path each : rubbish) {
        Files.move(each, bin.folder.resolve(Integer.toString(rubbish.indexOf(each))));
      }
    } catch (IOException e) {
      bin.claim.close();
      throw e;
    }
    return Optional.of(bin);
  }

  private Path nameFile(Reference reference) {
    return names.resolve(key(reference) + ".json");
  }

  private static String key(Reference reference) {
    return Text.sha256(reference.toString());
  }

  /** Takes a file that a power cut has left empty or torn for one that is missing. */
  private static Optional<JsonNode> read(Path file) throws IOException {
    try {
      return Optional.of(Json.parse(Files.readAllBytes(file), "It")).filter(JsonNode::isObject);
    } catch (NoSuchFileException | BadImage e) {
      return Optional.empty();
    }
  }

  private static List<Path> children(Path folder) throws IOException {
    try (Stream<Path> all = Files.list(folder)) {
      return all.toList();
    }
  }
}
