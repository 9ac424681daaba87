package dev.cordon.sandbox.images.internal;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.fasterxml.jackson.databind.JsonNode;
import dev.cordon.sandbox.internal.Text;
import java.io.IOException;
import java.io.InputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Collection;
import java.util.List;
import java.util.Set;
import java.util.TreeSet;

/** A folder in the OCI image layout. */
record OciLayout(Reference.Local image) implements Source {

  @Override
  public Manifest resolve() throws IOException {
    return resolve(this, Json.take(read("index.json")), image.tag());
  }

  /** Finds an image through a layout's index, wherever the layout's files are. */
  static Manifest resolve(Source source, byte[] index, String tag) throws IOException {
    Set<String> known = new TreeSet<>();
    List<JsonNode> matches = new ArrayList<>();
    for (JsonNode entry : Json.parse(index, "Its index.json").path("manifests")) {
      JsonNode notes = entry.path("annotations");
      String name = notes.path("org.opencontainers.image.ref.name").asText();
      known.add(name);
      if (tag.isEmpty()
          || tag.equals(name)
          || tag.equals(notes.path("io.containerd.image.name").asText())) {
        matches.add(entry);
      }
    }
    long different = matches.stream().map(entry -> entry.path("digest")).distinct().count();
    if (different == 1) {
      Manifest.Blob top = Manifest.Blob.of(matches.get(0), true);
      return Manifest.follow(source, Manifest.fetch(source, top), top.name());
    }
    // Some tools list an image's platforms right here.
    if (different > 1 && (!tag.isEmpty() || known.size() == 1)) {
      if (matches.stream().allMatch(entry -> entry.has("platform"))) {
        var platforms = Json.object();
        platforms.putArray("manifests").addAll(matches);
        return Manifest.follow(source, platforms.toString().getBytes(UTF_8), "");
      }
    }
    throw notOne(known);
  }

  static BadImage notOne(Collection<String> tags) {
    return new BadImage(
        "That does not pick one image. After the path and a colon, give one of the tags "
            + Text.quote(String.join(", ", tags))
            + ".");
  }

  static String path(Manifest.Blob blob) {
    return "blobs/" + blob.name().replace(':', '/');
  }

  @Override
  public InputStream open(Manifest.Blob blob) throws IOException {
    return read(path(blob));
  }

  private InputStream read(String name) throws IOException {
    Path file = image.path().resolve(name);
    // A FIFO would block for ever.
    if (!Files.isRegularFile(file)) {
      throw new BadImage("The layout has no file " + name + ". Copy or build it again.");
    }
    return Files.newInputStream(file);
  }
}
