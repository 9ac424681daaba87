package dev.cordon.sandbox.gvisor;

import dev.cordon.sandbox.SandboxException;
import dev.cordon.sandbox.Secret;
import dev.cordon.sandbox.core.Backend;
import dev.cordon.sandbox.core.spi.Driver;
import dev.cordon.sandbox.gvisor.internal.GvisorDriver;
import dev.cordon.sandbox.gvisor.internal.GvisorRelease;
import dev.cordon.sandbox.gvisor.internal.Options;
import dev.cordon.sandbox.gvisor.internal.Prerequisites;
import dev.cordon.sandbox.images.internal.ImageSettings;
import dev.cordon.sandbox.images.internal.ImageStore;
import dev.cordon.sandbox.images.internal.PullListener;
import dev.cordon.sandbox.images.internal.Reference;
import dev.cordon.sandbox.internal.Certificates;
import dev.cordon.sandbox.internal.Require;
import java.net.URI;
import java.nio.file.Path;
import java.security.cert.X509Certificate;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.function.Consumer;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/**
 * Runs each sandbox under gVisor on this Linux machine, as root or as an ordinary user.
 *
 * <pre>{@code
 * Sandboxes sandboxes = Sandboxes.builder(Gvisor.local()).build();
 * }</pre>
 *
 * <p>It needs runsc 20240729 or newer and Python 3.9 or newer. A sandbox sees this machine's {@code
 * /usr}, read-only, and so has the same Python packages and tools, unless it is given an OCI image.
 */
public final class Gvisor implements Backend {
  private final Options options;

  private Gvisor(Options options) {
    this.options = options;
  }

  /** Returns the backend with its defaults. */
  public static Gvisor local() {
    return builder().build();
  }

  /** Starts a backend with other settings. */
  public static Builder builder() {
    return new Builder();
  }

  /** Returns the cache of OCI images, to pull ahead of time and to prune. */
  public Images images() {
    return new Images(options.images());
  }

  /**
   * Returns the runsc that sandboxes will use. If the builder asked for a download and the cache
   * lacks it, this downloads it now. Interrupting the thread stops that.
   *
   * @throws SandboxException with {@code BACKEND_UNAVAILABLE}
   */
  public Path runsc() {
    return Prerequisites.runsc(options.downloaded(null, () -> false)).program();
  }

  @Override
  public Driver newDriver() {
    return new GvisorDriver(options);
  }

  /** Builds a {@link Gvisor}. */
  public static final class Builder {
    private @Nullable Path runsc;
    private @Nullable GvisorRelease download;
    private @Nullable URI mirror;
    private @Nullable Path downloadCache;
    private @Nullable Path stateFolder;

    private @Nullable String image;
    private @Nullable Path imageCache;
    private final Map<String, ImageSettings.Login> logins = new HashMap<>();
    private final List<X509Certificate> trust = new ArrayList<>();
    private long maxImageSize = ImageSettings.DEFAULTS.mostBytes();
    private int maxImageEntries = ImageSettings.DEFAULTS.mostEntries();
    private PullListener onPull = ImageSettings.DEFAULTS.listener();

    private Builder() {}

    /** Uses this runsc. The default is {@code $CORDON_RUNSC}, or else the first on the PATH. */
    public Builder runsc(Path program) {
      runsc = program.toAbsolutePath();
      download = null;
      return this;
    }

    /**
     * Uses the official release of gVisor that this version of Cordon pins, in place of the
     * machine's runsc. It is downloaded at first need, checked against the SHA-512 that its site
     * publishes, and cached.
     */
    public Builder download() {
      download = new GvisorRelease(GvisorRelease.PINNED, null, null, null);
      return this;
    }

    /**
     * The same for a release of your choice, such as {@code 20260817.0}. Its {@code gvisor.tar.bz2}
     * for this processor must have this SHA-512, so the site need not be trusted.
     */
    public Builder download(String release, String sha512) {
      download =
          new GvisorRelease(
              Require.given(release, "A release"), Require.given(sha512, "A checksum"), null, null);
      return this;
    }

    /**
     * Takes a download from this copy of {@code
     * https://storage.googleapis.com/gvisor/releases/release}. The default is {@code
     * $CORDON_GVISOR_MIRROR}, or else that site.
     */
    public Builder downloadMirror(URI site) {
      mirror = GvisorRelease.site(site.toString());
      return this;
    }

    /**
     * Keeps a download in this folder. The default is {@code $CORDON_GVISOR_CACHE}, or else {@code
     * ~/.cache/cordon/gvisor}, or for a user with no home {@code /var/tmp/cordon-gvisor-UID}.
     */
    public Builder downloadCache(Path folder) {
      downloadCache = folder.toAbsolutePath();
      return this;
    }

    /**
     * Keeps sandboxes' disks and state in this folder, which is created if need be and must be
     * private to the user. It should be on a disk, not in memory. The default is {@code
     * $CORDON_STATE}, or else {@code /var/tmp/cordon-UID}.
     */
    public Builder stateFolder(Path folder) {
      stateFolder = folder.toAbsolutePath();
      return this;
    }

    /**
     * Uses this OCI image, in place of this machine's programs, for specs that name none: {@code
     * [REGISTRY/]NAME[:TAG][@DIGEST]}, {@code oci:PATH[:TAG]} or {@code docker-archive:PATH[:TAG]}.
     */
    public Builder image(String reference) {
      Reference.parse(reference);
      image = reference;
      return this;
    }

    /**
     * Keeps unpacked images in this folder. The default is {@code $CORDON_IMAGES}, or else {@code
     * ~/.cache/cordon/images}, or for a user with no home {@code /var/tmp/cordon-images-UID}.
     */
    public Builder imageCache(Path folder) {
      imageCache = folder.toAbsolutePath();
      return this;
    }

    /**
     * Logs in to a registry, named as in references, when it asks. The login goes only to that
     * registry or to the token service that it names. It takes the place of any that Docker has
     * stored.
     */
    public Builder registryLogin(String registry, String username, Secret password) {
      Require.given(password, "A password");
      return registryLogin(registry, username, () -> password);
    }

    /** The same, for a password that changes. It is asked for each time that it is needed. */
    public Builder registryLogin(String registry, String username, Supplier<Secret> password) {
      Require.that(
          !Require.name(username, "A username").contains(":"), "A username cannot hold a colon.");
      logins.put(
          Reference.registry(registry),
          new ImageSettings.Login(username, Require.given(password, "A password")));
      return this;
    }

    /** Trusts the certificate authorities in a PEM or DER file for registries, beside the JVM's. */
    public Builder trustRegistry(Path file) {
      trust.addAll(Certificates.read(file));
      return this;
    }

    /** Refuses to pull an image whose layers decompress to more bytes. The default is 16 GiB. */
    public Builder maxImageSize(long bytes) {
      Require.that(bytes > 0, "maxImageSize must be positive.");
      maxImageSize = bytes;
      return this;
    }

    /** Refuses to pull an image with more files and folders. The default is a million. */
    public Builder maxImageEntries(int entries) {
      Require.that(entries > 0, "maxImageEntries must be positive.");
      maxImageEntries = entries;
      return this;
    }

    /** Tells this listener how each pull goes. It is called on the thread that pulls. */
    public Builder onPull(Consumer<PullProgress> listener) {
      Require.given(listener, "A listener");
      onPull =
          (image, stage, bytes, total) ->
              listener.accept(
                  new PullProgress(image, PullProgress.Stage.valueOf(stage.name()), bytes, total));
      return this;
    }

    /** Returns the backend. */
    public Gvisor build() {
      ImageSettings images =
          new ImageSettings(
              imageCache,
              Map.copyOf(logins),
              List.copyOf(trust),
              maxImageSize,
              maxImageEntries,
              onPull);
      GvisorRelease release =
          download == null
              ? null
              : new GvisorRelease(download.name(), download.sha512(), mirror, downloadCache);
      return new Gvisor(new Options(runsc, release, stateFolder, image, new ImageStore(images)));
    }
  }
}
