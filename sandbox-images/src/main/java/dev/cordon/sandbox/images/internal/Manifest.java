package dev.cordon.sandbox.images.internal;

import com.fasterxml.jackson.databind.JsonNode;
import dev.cordon.sandbox.internal.Text;
import java.io.IOException;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;

/**
 * One image for one platform, with all but its layers checked.
 *
 * @param id the SHA-256 of its configuration, which holds those of the unpacked layers
 * @param digest of the manifest or index that was asked for, or empty if the source has none
 */
record Manifest(String id, String digest, JsonNode config, List<Blob> layers) {
  private static final int MOST_LAYERS = 256;
  private static final int DEEPEST_INDEX = 4;
  private static final String ARCHITECTURE =
      System.getProperty("os.arch", "").replace("aarch64", "arm64").replace("x86_64", "amd64");

  /**
   * A piece of an image.
   *
   * @param name its digest, or in an older archive its path
   */
  record Blob(String name, long size, boolean isManifest) {
    static Blob of(JsonNode descriptor, boolean isManifest) {
      return new Blob(
          Digest.checked(descriptor.path("digest").asText()),
          descriptor.path("size").asLong(),
          isManifest);
    }
  }

  /** Follows a manifest or an index, whose own digest has been checked, down to an image. */
  static Manifest follow(Source source, byte[] top, String digest) throws IOException {
    JsonNode manifest = Json.parse(top, "Its manifest");
    for (int depth = 0; manifest.has("manifests") && depth < DEEPEST_INDEX; depth++) {
      Blob chosen = Blob.of(forThisMachine(manifest.path("manifests")), true);
      manifest = Json.parse(fetch(source, chosen), "Its manifest");
    }
    if (!manifest.has("config") || !manifest.path("layers").isArray()) {
      throw new BadImage("Its manifest is neither OCI nor Docker's schema 2. Push it again.");
    }
    List<Blob> layers = new ArrayList<>();
    manifest.path("layers").forEach(layer -> layers.add(Blob.of(layer, false)));
    return of(digest, fetch(source, Blob.of(manifest.path("config"), false)), layers);
  }

  static Manifest of(String digest, byte[] configuration, List<Blob> layers) {
    JsonNode config = Json.parse(configuration, "Its configuration");
    Manifest manifest = new Manifest(Digest.sha256(configuration), digest, config, layers);
    if (!config.has("rootfs") || manifest.diffIds().size() != layers.size()) {
      throw new BadImage("Its configuration does not list its layers. Is it a container image?");
    }
    if (layers.size() > MOST_LAYERS) {
      throw new BadImage("It has more than " + MOST_LAYERS + " layers. Squash some.");
    }
    if (!fits(config)) {
      throw wrongPlatform(List.of(platform(config)));
    }
    return manifest;
  }

  /** Returns the digests of the layers once decompressed. */
  List<String> diffIds() {
    return Json.texts(config.path("rootfs").path("diff_ids")).stream()
        .map(Digest::checked)
        .toList();
  }

  static byte[] fetch(Source source, Blob blob) throws IOException {
    return Digest.verified(
        Json.take(source.open(blob)),
        blob.name,
        blob.isManifest ? "Its manifest" : "Its configuration");
  }

  private static JsonNode forThisMachine(JsonNode candidates) {
    List<JsonNode> all = new ArrayList<>();
    candidates.forEach(all::add);
    // The plainest variant, since amd64/v3 and the like need more of the processor.
    return all.stream()
        .filter(entry -> fits(entry.path("platform")))
        .min(Comparator.comparing(entry -> entry.path("platform").path("variant").asText()))
        .or(() -> all.stream().filter(entry -> !entry.has("platform")).findFirst())
        .orElseThrow(
            () -> wrongPlatform(all.stream().map(e -> platform(e.path("platform"))).toList()));
  }

  private static boolean fits(JsonNode platform) {
    return platform(platform).equals("linux/" + ARCHITECTURE);
  }

  private static String platform(JsonNode node) {
    return node.path("os").asText() + "/" + node.path("architecture").asText();
  }

  private static BadImage wrongPlatform(List<String> offered) {
    return new BadImage(
        "It is for %s, and this machine is linux/%s. Build it for that."
            .formatted(Text.quote(String.join(", ", offered)), ARCHITECTURE));
  }
}
