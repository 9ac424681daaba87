package dev.cordon.sandbox.internal;

import java.util.stream.Collectors;
import java.util.stream.Stream;

/** Paths in a sandbox, as every provider reads them. */
public final class GuestPath {
  private GuestPath() {}

  /** Tidies a path. ".." is left for the guest, where links decide what it means. */
  public static String absolute(String path) {
    return Stream.of((Require.path(path).startsWith("/") ? path : "/workspace/" + path).split("/"))
        .filter(part -> !part.isEmpty() && !part.equals("."))
        .collect(Collectors.joining("/", "/", ""));
  }

  /** Returns the folder of an absolute path. That of the root is the root. */
  public static String parent(String path) {
    return path.substring(0, Math.max(1, path.lastIndexOf('/')));
  }
}
