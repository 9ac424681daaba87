package dev.cordon.sandbox.daytona;

import dev.cordon.sandbox.Capabilities.Isolation;
import dev.cordon.sandbox.SandboxException;
import dev.cordon.sandbox.SecretSource;
import dev.cordon.sandbox.client.internal.Options;
import dev.cordon.sandbox.client.internal.Urls;
import dev.cordon.sandbox.core.Backend;
import dev.cordon.sandbox.core.spi.Driver;
import dev.cordon.sandbox.daytona.internal.DaytonaDriver;
import java.net.URI;
import java.net.URISyntaxException;
import java.time.Duration;
import java.util.Map;
import java.util.Objects;
import okhttp3.HttpUrl;
import org.jspecify.annotations.Nullable;

/**
 * Runs each sandbox on Daytona.
 *
 * <pre>{@code
 * Sandboxes sandboxes = Sandboxes.builder(Daytona.hosted()).build();
 * }</pre>
 *
 * <p>A spec's image names a snapshot, which needs Python 3.9 or newer, and a user who is root or
 * has {@code sudo} without a password. The provider sees a sandbox's code, files and traffic, but
 * no identity and no real secret.
 */
public final class Daytona implements Backend {
  private final Options options;
  private final @Nullable HttpUrl toolbox;

  private Daytona(Options options, @Nullable HttpUrl toolbox) {
    this.options = options;
    this.toolbox = toolbox;
  }

  /**
   * Returns the backend that Daytona's own variables describe: {@code $DAYTONA_API_KEY}, and if
   * they are set {@code $DAYTONA_API_URL} and {@code $DAYTONA_TARGET}.
   */
  public static Daytona hosted() {
    return builder().build();
  }

  /** Starts a backend with other settings. */
  public static Builder builder() {
    return new Builder(System.getenv());
  }

  @Override
  public Driver newDriver() {
    return new DaytonaDriver(options, toolbox);
  }

  /** Builds a {@link Daytona}. */
  public static final class Builder {
    private final Map<String, String> variables;
    private @Nullable SecretSource apiKey;
    private @Nullable HttpUrl api;
    private @Nullable HttpUrl toolbox;
    private @Nullable String snapshot;
    private @Nullable String region;
    private Isolation isolation = Isolation.SHARED_KERNEL;
    private boolean privateNetworks;
    private boolean mounts;
    // The API holds a request to create a sandbox for up to 30 seconds.
    private Duration requestTimeout = Duration.ofSeconds(45);
    private int startsPerSecond = 5;

    Builder(Map<String, String> variables) {
      this.variables = variables;
    }

    /**
     * Takes the API key from this source. It is asked with the spec's identity for each sandbox,
     * and again when the key has expired or is refused. It is never told to release a key. The
     * default is {@code $DAYTONA_API_KEY}.
     */
    public Builder apiKey(SecretSource source) {
      apiKey = Objects.requireNonNull(source);
      return this;
    }

    /**
     * Uses the API at this URL. Sandboxes are reached through the toolbox proxy that the API names,
     * which gets the API key too. Plain HTTP is accepted for loopback only. The default is {@code
     * $DAYTONA_API_URL}, or else {@code https://app.daytona.io/api}.
     */
    public Builder url(URI api) {
      this.api = Urls.checked(api);
      toolbox = null;
      return this;
    }

    /** Uses the API at one URL, and the toolbox proxy at the other, whichever the API names. */
    public Builder url(URI api, URI toolbox) {
      url(api).toolbox = Urls.checked(toolbox);
      return this;
    }

    /** Uses this snapshot for specs that name no image. The default is Daytona's own. */
    public Builder snapshot(String name) {
      snapshot = Options.checkedName(name, "A snapshot");
      return this;
    }

    /**
     * Asks for sandboxes in this region, which specs can then demand. The default is {@code
     * $DAYTONA_TARGET}, or else Daytona chooses and the backend claims no region.
     */
    public Builder region(String name) {
      region = Options.checkedName(name, "A region");
      return this;
    }

    /**
     * Says what the snapshots' sandboxes are. The default is a shared kernel, as in Daytona's
     * containers. With {@code VIRTUAL_MACHINE}, a sandbox is refused unless the API says that it is
     * one. {@code USER_SPACE_KERNEL} is for runners of your own whose runtime is gVisor.
     */
    public Builder isolation(Isolation kind) {
      Options.require(
          Objects.requireNonNull(kind) != Isolation.WEBASSEMBLY,
          "Daytona has containers and virtual machines, and no WebAssembly. Name a kind of"
              + " kernel.");
      isolation = kind;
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
     * Gives up on a request, or on a ping of the stream, after this long: from 1 second to 5
     * minutes. A sandbox has twice as long to start. The default is 45 seconds.
     */
    public Builder requestTimeout(Duration timeout) {
      requestTimeout = Options.checkedTimeout(timeout);
      return this;
    }

    /**
     * Asks for at most this many new sandboxes a second; the rest wait. The default is 5, as
     * Daytona's first tier allows.
     */
    public Builder startsPerSecond(int count) {
      startsPerSecond = Options.checkedRate(count);
      return this;
    }

    /** Returns the backend. */
    public Daytona build() {
      String target = variables.getOrDefault("DAYTONA_TARGET", "");
      return new Daytona(
          new Options(
              apiKey,
              api == null ? defaultApi() : api,
              snapshot,
              region != null || target.isBlank()
                  ? region
                  : Options.checkedName(target, "DAYTONA_TARGET"),
              isolation,
              privateNetworks,
              mounts,
              requestTimeout,
              startsPerSecond),
          toolbox);
    }

    private HttpUrl defaultApi() {
      String given = variables.getOrDefault("DAYTONA_API_URL", "");
      try {
        return Urls.checked(new URI(given.isBlank() ? "https://app.daytona.io/api" : given));
      } catch (URISyntaxException e) {
        throw Options.invalid("DAYTONA_API_URL is not a URL. Correct it, or unset it.");
      } catch (SandboxException e) {
        throw Options.invalid("DAYTONA_API_URL cannot be used. " + e.getMessage());
      }
    }
  }
}
