package dev.cordon.sandbox.images.internal;

import dev.cordon.sandbox.SandboxException;
import dev.cordon.sandbox.core.UpstreamProxy;
import dev.cordon.sandbox.core.internal.http.Downloads;
import dev.cordon.sandbox.core.internal.http.Proxies;
import dev.cordon.sandbox.internal.Text;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.Optional;
import java.util.TreeMap;
import java.util.function.BooleanSupplier;
import org.jspecify.annotations.Nullable;

/**
 * Gets images, from the cache where it can. A pull runs on its caller's thread, and holds up only
 * those who want the same reference.
 */
public final class ImageStore {
  private static final Cancellation UNTIL_INTERRUPTED = new Cancellation(() -> false);

  private final ImageSettings settings;
  private final Proxies proxies;

  public ImageStore(ImageSettings settings) {
    this(settings, new Proxies(null));
  }

  private ImageStore(ImageSettings settings, Proxies proxies) {
    this.settings = settings;
    this.proxies = proxies;
  }

  /** Returns a store on the same cache that pulls through a provider's proxy, if it has one. */
  public ImageStore through(@Nullable UpstreamProxy proxy) {
    return new ImageStore(settings, new Proxies(proxy));
  }

  /** Returns an image, and asks a registry only if the cache has none for the reference. */
  public Image open(String reference, BooleanSupplier abandoned) {
    return get(Reference.parse(reference), false, new Cancellation(abandoned));
  }

  public Listing pull(String reference) {
    try (Image image = get(Reference.parse(reference), true, UNTIL_INTERRUPTED)) {
      return list().stream().filter(each -> each.id().equals(image.id())).findAny().orElseThrow();
    }
  }

  public List<Listing> list() {
    return usingCache(() -> List.copyOf(cache().list(UNTIL_INTERRUPTED)));
  }

  public List<Listing> prune(Duration unusedFor) {
    return usingCache(() -> List.copyOf(cache().prune(unusedFor, UNTIL_INTERRUPTED)));
  }

  public Path folder() {
    return usingCache(
        () ->
            settings.cache() != null
                ? settings.cache()
                : CacheFolder.named("CORDON_IMAGES", "images"));
  }

  private Cache cache() {
    return usingCache(() -> new Cache(folder()));
  }

  private static <T> T usingCache(Claims.Step<T> step) {
    try {
      return step.run();
    } catch (IOException e) {
      throw new SandboxException(
          SandboxException.Code.BACKEND_UNAVAILABLE,
          "Cannot use the image cache: "
              + Text.printable(e.getClass() == IOException.class ? "" + e.getMessage() : "" + e)
              + ". Mend that, or name another folder in imageCache or CORDON_IMAGES.",
          e);
    }
  }

  private Image get(Reference reference, boolean refresh, Cancellation cancellation) {
    try {
      return obtain(reference, refresh, cancellation);
    } catch (BadImage e) {
      throw e.about(reference);
    } catch (IOException e) {
      cancellation.check();
      throw new BadImage(
              "It could not be read or stored: "
                  + Text.quote(e.toString())
                  + ". Check the image and the cache's free space.")
          .about(reference);
    }
  }

  private Image obtain(Reference reference, boolean refresh, Cancellation cancellation)
      throws IOException {
    String stamp = stamp(reference);
    Cache cache = cache();
    Optional<Image> known = refresh ? Optional.empty() : cache.find(reference, stamp, cancellation);
    if (known.isPresent()) {
      return known.get();
    }
    Image image = null;
    try (Cache.Scratch scratch = cache.beginPull(reference, cancellation)) {
      // Whoever this pull waited for may have done the work.
      image = refresh ? null : cache.find(reference, stamp, cancellation).orElse(null);
      if (image != null) {
        return image;
      }
      try (Source source = source(reference, scratch.folder(), cancellation)) {
        Manifest manifest = source.resolve();
        Pull pull = new Pull(reference, source, manifest, settings, cancellation);
        image = cache.hold(manifest.id(), cancellation).orElse(null);
        if (image == null) {
          Path built = scratch.folder().resolve("image");
          pull.into(built);
          image = cache.adopt(manifest.id(), built, cancellation);
        }
        cache.name(reference, stamp, manifest.id(), scratch);
        if (reference instanceof Reference.Remote remote) {
          Reference pinned =
              new Reference.Remote(remote.registry(), remote.repository(), manifest.digest());
          cache.name(pinned, stamp, manifest.id(), scratch);
        }
        pull.report(PullListener.Stage.DONE);
        return image;
      }
    } catch (IOException | RuntimeException e) {
      if (image != null) {
        image.close();
      }
      throw e;
    }
  }

  private Source source(Reference reference, Path scratch, Cancellation cancellation)
      throws IOException {
    if (reference instanceof Reference.Local local) {
      return local.archive()
          ? new SavedArchive(
              local, scratch.resolve("archive"), new ImageBudget(settings, cancellation))
          : new OciLayout(local);
    }
    return new Registry(
        new Downloads(proxies, settings.trust()),
        (Reference.Remote) reference,
        settings,
        cancellation);
  }

  /** Returns a value that changes when a file of this machine comes to hold another image. */
  private static String stamp(Reference reference) throws IOException {
    if (!(reference instanceof Reference.Local local)) {
      return "";
    }
    Path file = local.archive() ? local.path() : local.path().resolve("index.json");
    if (!Files.isRegularFile(file)) {
      throw new BadImage(
          "There is no file "
              + Text.quote(file.toString())
              + ". oci: takes a layout's folder, and docker-archive: a tar file.");
    }
    return local.archive()
        ? new TreeMap<>(Files.readAttributes(file, "unix:size,ino,ctime")).toString()
        : Digest.sha256(Json.take(Files.newInputStream(file)));
  }
}
