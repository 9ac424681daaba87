package dev.cordon.sandbox.e2b;

import dev.cordon.sandbox.Capabilities.Isolation;
import dev.cordon.sandbox.SecretSource;
import dev.cordon.sandbox.client.internal.Options;
import dev.cordon.sandbox.core.Backend;
import dev.cordon.sandbox.core.spi.Driver;
import dev.cordon.sandbox.e2b.internal.Addresses;
import dev.cordon.sandbox.e2b.internal.E2bDriver;
import java.net.URI;
import java.time.Duration;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/**
 * Runs each sandbox on E2B, or at any endpoint that speaks its API.
 *
 * <pre>{@code
 * Sandboxes sandboxes = Sandboxes.builder(E2b.hosted()).build();
 * }</pre>
 *
 * <p>A spec's image names a template, which needs Python 3.9 or newer and {@code mkfs.ext4}. The
 * provider sees a sandbox's code, files and traffic, but no identity and no real secret.
 */
public final class E2b implements Backend {
  private final Options options;
  private final Addresses addresses;

  private E2b(Options options, Addresses addresses) {
    this.addresses = addresses;
    this.options = options;
  }

  /** Returns the backend for E2B's own service, with the key in {@code $E2B_API_KEY}. */
  public static E2b hosted() {
    return builder().build();
  }

  /** Starts a backend with other settings. */
  public static Builder builder() {
    return new Builder();
  }

  @Override
  public Driver newDriver() {
    return new E2bDriver(options, addresses);
  }

  /** Builds an {@link E2b}. */
  public static final class Builder {
    private @Nullable SecretSource apiKey;
    private Addresses addresses = Addresses.ofDomain("e2b.app");
    private String template = "base";
    private @Nullable String region;
    private @Nullable Isolation isolation;
    private boolean privateNetworks;
    private boolean mounts;
    private Duration requestTimeout = Duration.ofSeconds(30);
    private @Nullable Integer startsPerSecond;

    private Builder() {}

    /**
     * Takes the API key from this source. It is asked with the spec's identity for each sandbox,
     * and again when the key has expired or is refused. It is never told to release a key. The
     * default is {@code $E2B_API_KEY}.
     */
    public Builder apiKey(SecretSource source) {
      apiKey = Objects.requireNonNull(source);
      return this;
    }

    /**
     * Uses the deployment whose API is at {@code https://api.DOMAIN}, in place of any URL. The
     * default is {@code e2b.app}.
     */
    public Builder domain(String domain) {
      addresses = Addresses.ofDomain(domain);
      return this;
    }

    /**
     * Uses the API at this URL, in place of any domain. Sandboxes are reached under the domain that
     * the API names for them. Plain HTTP is accepted for loopback only.
     */
    public Builder url(URI api) {
      addresses = Addresses.ofUrls(api, null);
      return this;
    }

    /** Uses the API at one URL, and reaches every sandbox through the other. */
    public Builder url(URI api, URI sandboxes) {
      addresses = Addresses.ofUrls(api, Objects.requireNonNull(sandboxes));
      return this;
    }

    /** Uses this template for specs that name no image. The default is {@code base}. */
    public Builder template(String name) {
      template = Options.checkedName(name, "A template");
      return this;
    }

    /** States where the endpoint runs its sandboxes, for specs that demand a region. */
    public Builder region(String name) {
      region = Options.checkedName(name, "A region");
      return this;
    }

    /**
     * States what the endpoint's sandboxes are, which its API does not say. The default is a
     * virtual machine for E2B's own service, and the weakest kind, a shared kernel, for any other.
     */
    public Builder isolation(Isolation kind) {
      Options.require(
          kind != Isolation.WEBASSEMBLY,
          "E2B runs Linux, and not WebAssembly. Name a kind of kernel.");
      isolation = Objects.requireNonNull(kind);
      return this;
    }

    /**
     * Accepts specs that pin hosts or name private networks. Whoever runs the endpoint can then
     * reach what those specs allow, from this JVM's network.
     */
    public Builder allowPrivateNetworks() {
      privateNetworks = true;
      return this;
    }

    /** Accepts specs with mounts. The mounted folders' files are then sent to the provider. */
    public Builder allowMounts() {
      mounts = true;
      return this;
    }

    /**
     * Gives up on a request, or on a silent stream, after this long: from 1 second to 5 minutes.
     * The default is 30 seconds.
     */
    public Builder requestTimeout(Duration timeout) {
      requestTimeout = Options.checkedTimeout(timeout);
      return this;
    }

    /**
     * Asks for at most this many new sandboxes a second; the rest wait. The default is 1 for E2B's
     * own service, as its entry plan allows, and 5 for any other.
     */
    public Builder startsPerSecond(int count) {
      startsPerSecond = Options.checkedRate(count);
      return this;
    }

    /** Returns the backend. */
    public E2b build() {
      Isolation presumed =
          addresses.isHosted() ? Isolation.VIRTUAL_MACHINE : Isolation.SHARED_KERNEL;
      return new E2b(
          new Options(
              apiKey,
              addresses.api(),
              template,
              region,
              isolation == null ? presumed : isolation,
              privateNetworks,
              mounts,
              requestTimeout,
              Objects.requireNonNullElse(startsPerSecond, addresses.isHosted() ? 1 : 5)),
          addresses);
    }
  }
}
