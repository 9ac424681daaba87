package dev.cordon.sandbox.store;

import dev.cordon.sandbox.core.Store;
import dev.cordon.sandbox.internal.Require;
import dev.cordon.sandbox.store.internal.PostgresStore;
import dev.cordon.sandbox.store.internal.StoreFolder;
import java.nio.file.Path;
import java.util.List;
import javax.crypto.SecretKey;
import javax.sql.DataSource;
import software.amazon.awssdk.services.s3.S3Client;

/**
 * Makes the store that providers keep their workspaces in, and are controlled through.
 *
 * <pre>{@code
 * Sandboxes.builder(backend).store(Stores.folder(Path.of("/var/lib/app/cordon"), key)).build();
 * }</pre>
 */
public final class Stores {
  private Stores() {}

  /**
   * Returns the store in a folder, which any number of JVMs can share if they run as one user on
   * one machine. A folder that is missing or empty becomes a new store, and one that holds anything
   * else is refused.
   *
   * @param key encrypts the content of workspaces
   */
  public static Store folder(Path folder, SecretKey key) {
    List<SecretKey> keys = List.of(Require.given(key, "A store's key"));
    return StoreFolder.openOrCreate(Require.given(folder, "A store's folder")).with(keys);
  }

  /**
   * Returns the store for JVMs on several machines, with leases and control in PostgreSQL and the
   * content of workspaces in S3. It needs {@code software.amazon.awssdk:s3} on the class path.
   *
   * <p>This creates or migrates the tables whose names start with {@code cordon_}. If the database
   * cannot be reached now, that is done at its first use. The caller closes the pool and the
   * client, after the providers.
   *
   * @param database a pool of connections to the primary server
   * @param bucket a bucket that exists
   * @param key encrypts the content of workspaces
   */
  public static Store postgres(DataSource database, S3Client s3, String bucket, SecretKey key) {
    return postgres(database, s3, bucket, PostgresStore.DEFAULT_PREFIX, key);
  }

  /**
   * Like {@link #postgres(DataSource, S3Client, String, SecretKey)}, under a prefix other than
   * {@code cordon}, such as {@code apps/chat}. Stores with different prefixes share nothing, even
   * in one database and one bucket.
   */
  public static Store postgres(
      DataSource database, S3Client s3, String bucket, String prefix, SecretKey key) {
    List<SecretKey> keys = List.of(Require.given(key, "A store's key"));
    return PostgresStore.openOrCreate(database, bucket, prefix).with(s3, keys);
  }
}
