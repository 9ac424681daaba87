package dev.cordon.sandbox.cli;

import dev.cordon.sandbox.core.Store;
import dev.cordon.sandbox.internal.Require;
import dev.cordon.sandbox.store.internal.PostgresStore;
import dev.cordon.sandbox.store.internal.StoreFolder;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.Base64;
import java.util.List;
import java.util.Objects;
import java.util.Optional;
import java.util.stream.Stream;
import javax.crypto.SecretKey;
import javax.crypto.spec.SecretKeySpec;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Option;

/** The option that names a store. Its secrets come from the environment, which {@code ps} hides. */
final class StoreOption {
  private static final String KEY = "CORDON_STORE_KEY";
  private static final String EARLIER_KEYS = "CORDON_STORE_EARLIER_KEYS";
  private static final String MAKE_ONE = " Make one with: openssl rand -base64 32";

  @Option(
      names = "--store",
      paramLabel = "DIR|URL",
      description =
          "A store's folder, or jdbc:postgresql://HOST/DATABASE with the login in PGUSER and"
              + " PGPASSWORD. The key of its workspaces is base64 in "
              + KEY
              + ".")
  private @Nullable String place;

  @Option(
      names = "--store-prefix",
      paramLabel = "PREFIX",
      description = "Which store in that database. Default: cordon.")
  private @Nullable String prefix;

  @Option(
      names = "--store-bucket",
      paramLabel = "NAME",
      description = "The S3 bucket, for run or mcp to make a new store in that database.")
  private @Nullable String bucket;

  boolean isGiven() {
    return place != null || prefix != null || bucket != null;
  }

  /** Returns the store that sessions are to run on, if one was named. It is made if it is new. */
  Optional<Store> forSessions(boolean needsKey) {
    return isGiven() ? Optional.of(open(true, needsKey)) : Optional.empty();
  }

  /** Returns the store that an operator has named, which must exist. */
  Store existing(boolean needsKey) {
    return open(false, needsKey);
  }

  private Store open(boolean mayCreate, boolean needsKey) {
    if (place == null || place.isBlank()) {
      throw Require.invalid("Name the store with --store DIR.");
    }
    List<SecretKey> keys = needsKey ? keys() : List.of();
    if (place.startsWith("jdbc:postgresql:")) {
      return Servers.store(
          place,
          mayCreate ? bucket : null,
          Objects.requireNonNullElse(prefix, PostgresStore.DEFAULT_PREFIX),
          keys);
    }
    Require.that(
        !place.matches("(?s)jdbc:.*|\\w{2,}://.*"),
        "--store takes a folder, or a URL such as jdbc:postgresql://db.example.com/app.");
    Require.that(
        prefix == null && bucket == null, "A store in a folder has no prefix and no bucket.");
    Path folder = Path.of(place);
    return (mayCreate ? StoreFolder.openOrCreate(folder) : StoreFolder.open(folder)).with(keys);
  }

  private static List<SecretKey> keys() {
    String present = System.getenv().getOrDefault(KEY, "");
    Require.that(!present.isBlank(), "Put the store's key in " + KEY + ", as base64." + MAKE_ONE);
    return Stream.concat(
            Stream.of(key(KEY, present)),
            Arrays.stream(System.getenv().getOrDefault(EARLIER_KEYS, "").split(",", -1))
                .filter(text -> !text.isBlank())
                .map(text -> key(EARLIER_KEYS, text)))
        .toList();
  }

  private static SecretKey key(String variable, String text) {
    byte[] bytes;
    try {
      bytes = Base64.getDecoder().decode(text.replaceAll("\\s", ""));
    } catch (IllegalArgumentException e) {
      throw Require.invalid("The key in " + variable + " is not base64." + MAKE_ONE);
    }
    Require.that(
        bytes.length >= 16,
        "The key in %s has %d bytes, and needs at least 16.%s"
            .formatted(variable, bytes.length, MAKE_ONE));
    return new SecretKeySpec(bytes, "AES");
  }
}
