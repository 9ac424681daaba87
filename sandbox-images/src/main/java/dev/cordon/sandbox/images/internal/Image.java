package dev.cordon.sandbox.images.internal;

import com.fasterxml.jackson.databind.JsonNode;
import dev.cordon.sandbox.core.internal.RawPaths;
import java.nio.file.Path;
import java.util.List;
import java.util.Optional;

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

  /** Returns the interpreter, with no link in its path, if the image has one that will do. */
  public Optional<Path> python() {
    return Optional.of(description.path("python").asText())
        .filter(name -> !name.isEmpty())
        .map(RawPaths::of);
  }

  @Override
  public void close() {
    claim.close();
  }
}
