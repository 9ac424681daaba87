package dev.cordon.sandbox.docker;

import dev.cordon.sandbox.Capabilities;
import dev.cordon.sandbox.Capabilities.Isolation;
import dev.cordon.sandbox.core.Backend;
import dev.cordon.sandbox.core.spi.Driver;
import dev.cordon.sandbox.docker.internal.DockerDriver;
import dev.cordon.sandbox.docker.internal.Images;
import dev.cordon.sandbox.docker.internal.Kernel;
import dev.cordon.sandbox.docker.internal.Options;
import dev.cordon.sandbox.gvisor.internal.GvisorRelease;
import dev.cordon.sandbox.internal.Require;
import java.net.URI;
import java.nio.file.Path;
import java.util.EnumSet;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/**
 * Runs each sandbox in a container of a Docker or Podman engine, from Linux, macOS or Windows.
 *
 * <pre>{@code
 * Sandboxes sandboxes = Sandboxes.builder(Docker.local()).build();
 * }</pre>
 *
 * <p>Each sandbox has a kernel of its own. That is the engine's runsc or Kata runtime if it has
 * one. Otherwise gVisor runs inside the container, as an ordinary user with no capability, and
 * Cordon downloads gVisor for that if this machine has none.
 */
public final class Docker implements Backend {
  private final Options options;

  private Docker(Options options) {
    this.options = options;
  }

  /** Returns the backend on the engine that Docker's own client would use. */
  public static Docker local() {
    return builder().build();
  }

  /** Starts a backend with other settings. */
  public static Builder builder() {
    return new Builder();
  }

  @Override
  public Driver newDriver() {
    return new DockerDriver(options);
  }

  /** Builds a {@link Docker}. */
  public static final class Builder {
    private @Nullable URI host;
    private String image = Options.DEFAULT_IMAGE;
    private @Nullable Kernel kernel;
    private @Nullable Path gvisor;
    private @Nullable URI gvisorMirror;
    private String appArmorProfile = "unconfined";
    private final Set<Capabilities.Feature> allowed = EnumSet.noneOf(Capabilities.Feature.class);

    private Builder() {}

    /** Uses the engine at this {@code unix:}, {@code npipe:} or {@code tcp:} address. */
    public Builder host(URI address) {
      host = Require.given(address, "An engine's address");
      return this;
    }

    /**
     * Uses this image for specs that name none, in place of {@code python:3.13-trixie}. It needs
     * Python 3.9 or newer, which also runs the supervisor in images that have no Python.
     */
    public Builder image(String reference) {
      Images.reference(Require.given(reference, "An image"));
      image = reference;
      return this;
    }

    /**
     * Uses this runtime of the engine, which gives each container a kernel of its own, of that
     * kind. A sandbox that finds itself on the engine's kernel does not start.
     */
    public Builder runtime(String name, Isolation isolation) {
      Require.name(name, "A runtime's name");
      Require.that(
          Require.given(isolation, "An isolation").isAtLeast(Isolation.USER_SPACE_KERNEL),
          "A runtime must give a kernel of its own. To do without one, call sharedKernel().");
      kernel = new Kernel(name, isolation, false);
      return this;
    }

    /** Runs gVisor inside the container, whatever runtimes the engine has. */
    public Builder nestedGvisor() {
      kernel = Kernel.NESTED;
      return this;
    }

    /** Runs the workload on the engine's own kernel, which a kernel exploit escapes. */
    public Builder sharedKernel() {
      kernel = new Kernel(null, Isolation.SHARED_KERNEL, false);
      return this;
    }

    /** Nests this Linux runsc, with the {@code gvisor-bin} beside it, in place of a download. */
    public Builder runsc(Path program) {
      gvisor = Require.given(program, "A runsc").toAbsolutePath();
      return this;
    }

    /** Downloads gVisor from this mirror. The default is {@code $CORDON_GVISOR_MIRROR}, if set. */
    public Builder gvisorMirror(URI mirror) {
      gvisorMirror = GvisorRelease.site(Require.given(mirror, "A mirror").toString());
      return this;
    }

    /**
     * Runs a nested gVisor under this AppArmor profile of the engine's host. Ubuntu 24.04 and later
     * let it make namespaces only under a profile that permits {@code userns}.
     */
    public Builder appArmorProfile(String name) {
      appArmorProfile = Require.name(name, "A profile's name");
      return this;
    }

    /** Lets specs mount folders although the engine is reached over TCP, which sends them there. */
    public Builder allowMounts() {
      allowed.add(Capabilities.Feature.MOUNTS);
      return this;
    }

    /** Lets specs name this JVM's private networks although the engine is reached over TCP. */
    public Builder allowPrivateNetworks() {
      allowed.add(Capabilities.Feature.PRIVATE_NETWORKS);
      return this;
    }

    /** Returns the backend. The engine is not asked anything yet. */
    public Docker build() {
      return new Docker(
          new Options(
              host, image, kernel, gvisor, gvisorMirror, appArmorProfile, Set.copyOf(allowed)));
    }
  }
}
