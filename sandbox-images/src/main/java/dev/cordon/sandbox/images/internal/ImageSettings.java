package dev.cordon.sandbox.images.internal;

import dev.cordon.sandbox.Secret;
import java.nio.file.Path;
import java.security.cert.X509Certificate;
import java.util.List;
import java.util.Map;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/**
 * How images are fetched and kept.
 *
 * @param cache null for the default
 * @param logins by the registry's normal name
 */
public record ImageSettings(
    @Nullable Path cache,
    Map<String, Login> logins,
    List<X509Certificate> trust,
    long mostBytes,
    int mostEntries,
    PullListener listener) {
  public static final ImageSettings DEFAULTS =
      new ImageSettings(
          null, Map.of(), List.of(), 16L << 30, 1_000_000, (image, stage, bytes, total) -> {});

  public ImageSettings withCache(@Nullable Path folder) {
    return new ImageSettings(folder, logins, trust, mostBytes, mostEntries, listener);
  }

  /** What a registry knows its user by. */
  public record Login(String username, Supplier<Secret> password) {}
}
