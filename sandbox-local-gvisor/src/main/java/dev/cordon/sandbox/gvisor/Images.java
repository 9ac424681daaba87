package dev.cordon.sandbox.gvisor;

import dev.cordon.sandbox.SandboxException;
import dev.cordon.sandbox.images.internal.ImageStore;
import dev.cordon.sandbox.images.internal.Listing;
import dev.cordon.sandbox.internal.Require;
import java.time.Duration;
import java.util.List;

/**
 * The cache of OCI images, which all JVMs of one user can share.
 *
 * <pre>{@code
 * Images images = Gvisor.local().images();
 * images.pull("registry.example.com/agents/python:3.12");
 * images.prune(Duration.ofDays(30));
 * }</pre>
 */
public final class Images {
  private final ImageStore store;

  Images(ImageStore store) {
    this.store = store;
  }

  /**
   * Fetches an image ahead of its first use. A tag is looked up afresh, which opening a session
   * never does once the tag is cached. Interrupting the thread stops the pull.
   *
   * @throws SandboxException with {@code IMAGE_UNAVAILABLE}, {@code UNAUTHORIZED}, {@code
   *     RATE_LIMITED} or {@code LIMIT_EXCEEDED}
   */
  public CachedImage pull(String reference) {
    return describe(store.pull(reference));
  }

  /** Returns the cached images, the last used first. */
  public List<CachedImage> list() {
    return store.list().stream().map(Images::describe).toList();
  }

  /**
   * Deletes the images that were last used at least this long ago, and returns them. One that a
   * sandbox of any JVM is running stays.
   */
  public List<CachedImage> prune(Duration unusedFor) {
    Require.that(!unusedFor.isNegative(), "unusedFor cannot be negative. Give zero to prune all.");
    return store.prune(unusedFor).stream().map(Images::describe).toList();
  }

  private static CachedImage describe(Listing image) {
    return new CachedImage(image.id(), image.references(), image.size(), image.lastUsed());
  }
}
