package dev.cordon.sandbox.store;

import dev.cordon.sandbox.core.Store;
import dev.cordon.sandbox.internal.Require;
import dev.cordon.sandbox.store.internal.StoreFolder;
import java.nio.file.Path;
import java.util.List;
import javax.crypto.SecretKey;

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
}
