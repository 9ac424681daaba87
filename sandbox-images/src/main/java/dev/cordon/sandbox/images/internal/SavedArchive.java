package dev.cordon.sandbox.images.internal;

import com.fasterxml.jackson.databind.JsonNode;
import dev.cordon.sandbox.core.internal.RawPaths;
import dev.cordon.sandbox.internal.Text;
import java.io.IOException;
import java.io.InputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.apache.commons.compress.archivers.tar.TarArchiveEntry;

/**
 * What {@code docker save} writes, in the older form or the OCI one, compressed or not.
 *
 * <p>Its manifest comes last and its layers in no order, so its files are first spilled into the
 * pull's folder, under numbers. Their own names never reach the file system.
 */
final class SavedArchive implements Source {
  private static final int MOST_FILES = 4096;
  private static final Pattern NAMED_BY_DIGEST =
      Pattern.compile("(?:blobs/sha256/|sha256:)?([0-9a-f]{64})(?:\\.json)?");

  private final Reference.Local image;
  private final Path folder;
  private final ImageBudget budget;
  private final Map<String, Path> files = new HashMap<>();
  private final Map<String, String> links = new HashMap<>();

  SavedArchive(Reference.Local image, Path folder, ImageBudget budget) {
    this.image = image;
    this.folder = folder;
    this.budget = budget;
  }

  @Override
  public Manifest resolve() throws IOException {
    spill();
    if (!files.containsKey("manifest.json") && files.containsKey("index.json")) {
      return OciLayout.resolve(this, read("index.json"), image.tag());
    }
    List<String> tags = new ArrayList<>();
    List<JsonNode> matches = new ArrayList<>();
    for (JsonNode entry : Json.parse(read("manifest.json"), "Its manifest.json")) {
      List<String> own = Json.texts(entry.path("RepoTags"));
      tags.addAll(own);
      if (image.tag().isEmpty() || own.contains(image.tag())) {
        matches.add(entry);
      }
    }
    if (matches.size() != 1) {
      throw OciLayout.notOne(tags);
    }
    String configName = matches.get(0).path("Config").asText();
    byte[] config = read(configName);
    Matcher digest = NAMED_BY_DIGEST.matcher(configName);
    if (digest.matches()) {
      Digest.verified(config, "sha256:" + digest.group(1), "Its configuration");
    }
    List<Manifest.Blob> layers = new ArrayList<>();
    for (String name : Json.texts(matches.get(0).path("Layers"))) {
      layers.add(new Manifest.Blob(name, Files.size(file(name)), false));
    }
    return Manifest.of("", config, layers);
  }

  private void spill() throws IOException {
    Files.createDirectory(folder);
    try (Tar tar = new Tar(Files.newInputStream(image.path()), "sha256:", budget)) {
      int count = 0;
      for (TarArchiveEntry entry = tar.next(); entry != null; entry = tar.next()) {
        if (++count > MOST_FILES) {
          throw new BadImage("It has too many files for an archive from \"docker save\".");
        }
        String name = tidy(entry.getName());
        if (entry.isSymbolicLink()) {
          // A layer that occurs twice is saved once.
          links.put(name, tidy(name + "/../" + entry.getLinkName()));
        } else if (entry.isLink()) {
          links.put(name, tidy(entry.getLinkName()));
        } else if (Tar.isFile(entry)) {
          Path file = folder.resolve(Integer.toString(count));
          tar.save(file);
          files.put(name, file);
        }
      }
    }
  }

  private static String tidy(String name) {
    return RawPaths.text(RawPaths.of(name.replace('\0', '?')).normalize());
  }

  private Path file(String name) {
    Path file = files.get(links.getOrDefault(tidy(name), tidy(name)));
    if (file == null) {
      throw new BadImage(
          "The archive has no " + Text.quote(name) + ". Make it with \"docker save\".");
    }
    return file;
  }

  private byte[] read(String name) throws IOException {
    return Json.take(Files.newInputStream(file(name)));
  }

  @Override
  public InputStream open(Manifest.Blob blob) throws IOException {
    return Files.newInputStream(
        file(Digest.isValid(blob.name()) ? OciLayout.path(blob) : blob.name()));
  }

  @Override
  public void close() throws IOException {
    RawPaths.delete(folder);
  }
}
