package dev.cordon.sandbox.images.internal;

import dev.cordon.sandbox.core.internal.RawPaths;
import dev.cordon.sandbox.internal.Require;
import dev.cordon.sandbox.internal.Text;
import java.net.URI;
import java.net.URISyntaxException;
import java.nio.file.Path;
import java.util.Locale;

/** Where an image comes from. Its {@code toString} is the normal form. */
public sealed interface Reference {
  String HUB = "docker.io";
  String HOST = "(?:[A-Za-z0-9](?:[A-Za-z0-9.-]*[A-Za-z0-9])?|\\[[0-9A-Fa-f:]+])(?::[0-9]{1,5})?";

  /** An image in a registry, by a tag or by a digest. */
  record Remote(String registry, String repository, String version) implements Reference {
    boolean isPinned() {
      return version.contains(":");
    }

    @Override
    public String toString() {
      return registry + "/" + repository + (isPinned() ? "@" : ":") + version;
    }
  }

  /** An image in an OCI layout or in an archive. The tag is empty if none was given. */
  record Local(boolean archive, Path path, String tag) implements Reference {
    @Override
    public String toString() {
      return (archive ? "docker-archive:" : "oci:") + path + (tag.isEmpty() ? "" : ":" + tag);
    }
  }

  static Reference parse(String text) {
    if (text.startsWith("oci:") || text.startsWith("docker-archive:")) {
      return local(text);
    }
    String[] pinned = text.split("@", 2);
    String name = pinned[0];
    String tag = "latest";
    if (name.lastIndexOf(':') > name.lastIndexOf('/')) {
      tag = name.substring(name.lastIndexOf(':') + 1);
      name = name.substring(0, name.lastIndexOf(':'));
    }
    String[] parts = name.split("/", 2);
    boolean hosted = parts.length == 2 && parts[0].matches("localhost|.*[.:].*");
    String repository = hosted ? parts[1] : name;
    Require.that(
        text.length() <= 1024
            && (!hosted || parts[0].matches(HOST))
            && repository.matches("[a-z0-9]++(?:(?:[./]|__?|-++)[a-z0-9]++)*+")
            && tag.matches("\\w[\\w.-]{0,127}")
            && (pinned.length == 1 || Digest.isValid(pinned[1])),
        // What stands before an @ may be a password.
        Text.quote(text.replaceFirst("^.*@(?!sha)", "...@"))
            + " does not name an image. Write [REGISTRY/]name[:TAG][@sha256:DIGEST] with the name"
            + " in lower case and no scheme or login, oci:PATH[:TAG], or docker-archive:PATH.");
    String registry = hosted ? registry(parts[0]) : HUB;
    return new Remote(
        registry,
        registry.equals(HUB) && !repository.contains("/") ? "library/" + repository : repository,
        pinned.length == 2 ? pinned[1] : tag);
  }

  /** Returns a registry's name in its normal form. */
  static String registry(String name) {
    boolean valid;
    try {
      URI address = new URI("https://" + name);
      valid = name.matches(HOST) && address.getHost() != null && address.getPort() <= 65535;
    } catch (URISyntaxException e) {
      valid = false;
    }
    Require.that(valid, "Name a registry by its host and port alone, as in example.com:5000.");
    return normalHost(name);
  }

  /** The same for a text that may be anything. */
  static String normalHost(String name) {
    String host = name.toLowerCase(Locale.ROOT).replaceFirst(":443$", "");
    return host.matches("(index|registry-1)\\.docker\\.io") ? HUB : host;
  }

  private static Local local(String text) {
    String[] parts = Require.noNul(text, "An image's name").split(":", 3);
    Require.that(!parts[1].isEmpty(), "Give a path after " + parts[0] + ":.");
    return new Local(
        !parts[0].equals("oci"),
        RawPaths.of(parts[1]).toAbsolutePath(),
        parts.length == 3 ? parts[2] : "");
  }
}
