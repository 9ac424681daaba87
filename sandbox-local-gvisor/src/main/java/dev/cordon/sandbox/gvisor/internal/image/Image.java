package dev.cordon.sandbox.gvisor.internal.image;

import com.fasterxml.jackson.databind.JsonNode;
import dev.cordon.sandbox.core.internal.RawPaths;
import java.nio.file.Path;
import java.util.List;

/** An unpacked image, which nobody prunes until this is closed. */
public final class Image implements AutoCloseable {
  private final String id;
  private final Path root;
  private final JsonNode description;
  private final Claims.Claim claim;

  Image(String id, Path root, JsonNode description, Claims.Claim claim) {
    this.id = id;
    this.root = root;
    this.description = description;
    this.claim = claim;
  }

  public String id() {
    return "sha256:" + id;
  }

  public Path root() {
    return root;
  }

  /** Returns the variables, each as NAME=value. */
  public List<String> env() {
    return Json.texts(description.path("env"));
  }

  /** Returns the WorkingDir, which is a folder of the image with no link in its path. */
  public Path workingDir() {
    return RawPaths.of(description.path("workingDir").asText());
  }

  /** Returns the interpreter, with no link in its path. */
  public Path python() {
    return RawPaths.of(description.path("python").asText());
  }

  /** Says why no sandbox can run it, or is empty. */
  String problem() {
    return description.path("problem").asText();
  }

  @Override
  public void close() {
    claim.close();
  }
}
