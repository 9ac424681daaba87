package dev.cordon.sandbox.gvisor;

import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import java.io.IOException;
import java.net.URI;
import java.net.http.HttpClient;
import java.net.http.HttpRequest;
import java.net.http.HttpResponse;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.Map;
import java.util.Optional;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Stream;

/** Debian's docker-registry on a loopback port, which bin/check unpacks into .tools. */
final class RealRegistry implements AutoCloseable {
  private static final Pattern LISTENING = Pattern.compile("listening on (127\\.0\\.0\\.1:\\d+)");

  final String address;
  private final Path storage;
  private final Process process;

  /** Takes lines to add to its {@code http} section, and sections to add after that. */
  RealRegistry(Path folder, String moreConfig) throws IOException {
    Optional<Path> program =
        Stream.of("../.tools/bin/docker-registry", "/usr/bin/docker-registry")
            .map(Path::of)
            .filter(Files::isExecutable)
            .findFirst();
    assumeTrue(program.isPresent() || System.getenv("CI") != null, "bin/check fetches a registry");
    assertThat(program).as("the docker-registry that bin/check fetches").isPresent();
    storage = folder.resolve("storage");
    Path config = Files.createTempFile(folder, "registry", ".yml");
    Files.writeString(
        config,
        "version: 0.1\nstorage: {filesystem: {rootdirectory: %s}}\nhttp:\n  addr: 127.0.0.1:0\n%s"
            .formatted(storage, moreConfig));
    Path log = Files.createTempFile(folder, "registry", ".log");
    process =
        new ProcessBuilder(program.orElseThrow().toString(), "serve", config.toString())
            .redirectErrorStream(true)
            .redirectOutput(log.toFile())
            .start();
    await()
        .atMost(Duration.ofMinutes(1))
        .until(() -> !process.isAlive() || LISTENING.matcher(Files.readString(log)).find());
    Matcher found = LISTENING.matcher(Files.readString(log));
    assertThat(found.find()).as(Files.readString(log)).isTrue();
    address = found.group(1);
  }

  /** Pushes one image, or several under an index, and returns the reference. */
  String push(String name, String tag, TestImage... images) throws Exception {
    HttpClient client = HttpClient.newBuilder().version(HttpClient.Version.HTTP_1_1).build();
    String base = "http://" + address + "/v2/" + name;
    for (TestImage image : images) {
      for (Map.Entry<String, byte[]> blob : image.blobs().entrySet()) {
        String upload =
            send(client, "POST", base + "/blobs/uploads/", "text/plain", new byte[0]).orElseThrow();
        send(
            client,
            "PUT",
            upload + "&digest=" + blob.getKey(),
            "application/octet-stream",
            blob.getValue());
      }
      String version = images.length == 1 ? tag : TestImage.digest(image.manifest());
      send(client, "PUT", base + "/manifests/" + version, TestImage.MANIFEST, image.manifest());
    }
    if (images.length > 1) {
      send(client, "PUT", base + "/manifests/" + tag, TestImage.INDEX, TestImage.index(images));
    }
    return address + "/" + name + ":" + tag;
  }

  private static Optional<String> send(
      HttpClient client, String method, String url, String type, byte[] body) throws Exception {
    HttpResponse<String> response =
        client.send(
            HttpRequest.newBuilder(URI.create(url))
                .header("Content-Type", type)
                .method(method, HttpRequest.BodyPublishers.ofByteArray(body))
                .build(),
            HttpResponse.BodyHandlers.ofString());
    assertThat(response.statusCode()).as(response.body()).isBetween(200, 202);
    return response.headers().firstValue("Location");
  }

  /** Returns the file in which it keeps this content, and which it serves unchecked. */
  Path stored(byte[] content) {
    String hex = TestImage.digest(content).substring("sha256:".length());
    return storage.resolve(
        "docker/registry/v2/blobs/sha256/" + hex.substring(0, 2) + "/" + hex + "/data");
  }

  @Override
  public void close() {
    process.destroyForcibly().onExit().join();
  }
}
