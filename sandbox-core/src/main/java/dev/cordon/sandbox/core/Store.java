package dev.cordon.sandbox.core;

import dev.cordon.sandbox.core.internal.store.Blobs;
import dev.cordon.sandbox.core.internal.store.Records;
import dev.cordon.sandbox.core.internal.store.StoreSettings;
import dev.cordon.sandbox.internal.Require;
import java.time.Duration;
import java.util.List;
import java.util.stream.Stream;
import javax.crypto.SecretKey;

/**
 * Where workspaces last, and where the providers that share it find each other. {@code Stores}, in
 * {@code sandbox-store}, makes one.
 *
 * <pre>{@code
 * Sandboxes.builder(backend).store(Stores.folder(path, key).withEarlierKey(lastYears)).build();
 * }</pre>
 *
 * <p>A store is immutable, holds nothing open, and can be given to any number of providers.
 */
public final class Store {
  private static final int SHORTEST_KEY = 16;

  private final StoreSettings settings;

  private Store(StoreSettings settings) {
    this.settings = settings;
  }

  /**
   * Carries no promise.
   *
   * @hidden
   */
  public static Store of(Records records, Blobs blobs, List<SecretKey> keys) {
    keys.forEach(Store::requireUsable);
    return new Store(new StoreSettings(records, blobs, List.copyOf(keys), Duration.ofSeconds(10)));
  }

  private static SecretKey requireUsable(SecretKey key) {
    byte[] bytes = Require.given(key, "A store's key").getEncoded();
    Require.that(
        bytes != null && bytes.length >= SHORTEST_KEY,
        "A store's key must give at least 128 bits. Make one with"
            + " KeyGenerator.getInstance(\"AES\"), or with: openssl rand -base64 32");
    return key;
  }

  /** Returns the same, also able to read what was saved under this key. It saves under its own. */
  public Store withEarlierKey(SecretKey key) {
    List<SecretKey> keys =
        Stream.concat(settings.keys().stream(), Stream.of(requireUsable(key))).toList();
    return new Store(
        new StoreSettings(settings.records(), settings.blobs(), keys, settings.lease()));
  }

  /**
   * Returns the same, with this much time before a JVM that has died or frozen loses its
   * workspaces. The default is 10 seconds.
   */
  public Store withLease(Duration lease) {
    Require.that(
        Require.given(lease, "A lease").compareTo(Duration.ofSeconds(1)) >= 0
            && lease.compareTo(Duration.ofHours(1)) <= 0,
        "A store's lease must be from 1 second to 1 hour, not " + lease + ".");
    return new Store(
        new StoreSettings(settings.records(), settings.blobs(), settings.keys(), lease));
  }

  /**
   * Carries no promise.
   *
   * @hidden
   */
  public StoreSettings settings() {
    return settings;
  }

  /** Names the store, and no key. */
  @Override
  public String toString() {
    return settings.records().toString();
  }
}
