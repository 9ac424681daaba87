package dev.cordon.sandbox.gvisor;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.fasterxml.jackson.databind.ObjectMapper;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.security.MessageDigest;
import java.security.NoSuchAlgorithmException;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HexFormat;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.function.UnaryOperator;
import java.util.stream.Stream;

/** Assembles an image, and writes it in each of the forms that Cordon reads. */
final class TestImage {
  static final String MANIFEST = "application/vnd.oci.image.manifest.v1+json";
  static final String INDEX = "application/vnd.oci.image.index.v1+json";
  static final String ARCHITECTURE = System.getProperty("os.arch").replace("aarch64", "arm64");

  final List<byte[]> layers = new ArrayList<>();
  final Map<String, Object> settings = new TreeMap<>();
  String architecture = ARCHITECTURE;
  private final List<String> diffIds = new ArrayList<>();

  static TestImage of(TestLayer... layers) {
    TestImage image = new TestImage();
    Stream.of(layers).forEach(layer -> image.add(layer.tar(), TestLayer::gzip));
    return image;
  }

  TestImage add(byte[] tar, UnaryOperator<byte[]> packing) {
    diffIds.add(digest(tar));
    layers.add(packing.apply(tar));
    return this;
  }

  TestImage with(String setting, Object value) {
    settings.put(setting, value);
    return this;
  }

  byte[] config() {
    Object rootfs = Map.of("type", "layers", "diff_ids", diffIds);
    return json(
        Map.of("os", "linux", "architecture", architecture, "config", settings, "rootfs", rootfs));
  }

  byte[] manifest() {
    return json(
        Map.of(
            "schemaVersion",
            2,
            "mediaType",
            MANIFEST,
            "config",
            descriptor("application/vnd.oci.image.config.v1+json", config()),
            "layers",
            layers.stream()
                .map(layer -> descriptor("application/vnd.oci.image.layer.v1.tar", layer))
                .toList()));
  }

  /** Returns the configuration and the layers, by digest. */
  Map<String, byte[]> blobs() {
    Map<String, byte[]> blobs = new HashMap<>(Map.of(digest(config()), config()));
    layers.forEach(layer -> blobs.put(digest(layer), layer));
    return blobs;
  }

  static byte[] index(TestImage... images) {
    List<Object> manifests = new ArrayList<>();
    for (TestImage image : images) {
      Map<String, Object> entry = descriptor(MANIFEST, image.manifest());
      entry.put("platform", Map.of("os", "linux", "architecture", image.architecture));
      manifests.add(entry);
    }
    return json(Map.of("schemaVersion", 2, "mediaType", INDEX, "manifests", manifests));
  }

  private Map<String, byte[]> layoutFiles(String... tags) {
    Map<String, byte[]> files = new TreeMap<>();
    blobs().forEach((digest, blob) -> files.put(blobPath(digest), blob));
    files.put(blobPath(digest(manifest())), manifest());
    List<Object> manifests = new ArrayList<>();
    for (String tag : tags) {
      Map<String, Object> entry = descriptor(MANIFEST, manifest());
      entry.put("annotations", Map.of("org.opencontainers.image.ref.name", tag));
      manifests.add(entry);
    }
    files.put("index.json", json(Map.of("schemaVersion", 2, "manifests", manifests)));
    return files;
  }

  /** Writes an OCI layout, and returns its reference. */
  String layout(Path folder) throws IOException {
    for (Map.Entry<String, byte[]> file : layoutFiles("v1").entrySet()) {
      Files.createDirectories(folder.resolve(file.getKey()).getParent());
      Files.write(folder.resolve(file.getKey()), file.getValue());
    }
    return "oci:" + folder;
  }

  /** Returns what Docker 25 and later save. */
  byte[] savedAsLayout() {
    TestLayer archive = new TestLayer();
    layoutFiles("v1").forEach((name, content) -> archive.file(name, 0644, content));
    List<String> names = layers.stream().map(layer -> blobPath(digest(layer))).toList();
    return saved(archive, blobPath(digest(config())), names);
  }

  /** Returns what older Dockers save, in which a repeated layer is a link. */
  byte[] savedTheOldWay() {
    TestLayer archive = new TestLayer();
    List<String> names = new ArrayList<>();
    for (int index = 0; index < layers.size(); index++) {
      names.add(index + "/layer.tar");
      int first = diffIds.indexOf(diffIds.get(index));
      if (first < index) {
        archive.link(names.get(index), "../" + names.get(first));
      } else {
        archive.file(names.get(index), 0644, layers.get(index));
      }
    }
    String config = digest(config()).substring("sha256:".length()) + ".json";
    return saved(archive.file(config, 0644, config()), config, names);
  }

  private static byte[] saved(TestLayer archive, String config, List<String> layers) {
    Object entry = Map.of("Config", config, "RepoTags", List.of("app:v1"), "Layers", layers);
    return archive.file("manifest.json", 0644, json(List.of(entry))).tar();
  }

  static String blobPath(String digest) {
    return "blobs/" + digest.replace(':', '/');
  }

  private static Map<String, Object> descriptor(String type, byte[] content) {
    return new TreeMap<>(
        Map.of("mediaType", type, "digest", digest(content), "size", content.length));
  }

  static String digest(byte[] content) {
    try {
      return "sha256:"
          + HexFormat.of().formatHex(MessageDigest.getInstance("SHA-256").digest(content));
    } catch (NoSuchAlgorithmException e) {
      throw new IllegalStateException(e);
    }
  }

  static byte[] json(Object value) {
    return Json.MAPPER.valueToTree(value).toString().getBytes(UTF_8);
  }

  private static final class Json {
    static final ObjectMapper MAPPER = new ObjectMapper();
  }
}
