package dev.cordon.sandbox;

import dev.cordon.sandbox.internal.Require;
import dev.cordon.sandbox.internal.ValueObject;
import java.util.Collections;
import java.util.EnumSet;
import java.util.Optional;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/** How a backend isolates and limits its sandboxes, where their data goes, and what it can do. */
public final class Capabilities extends ValueObject {
  /** What stands between the workload and the host. May gain constants, in any position. */
  public enum Isolation {
    /**
     * The workload is WebAssembly, which makes no system calls, in a runtime that is an ordinary
     * process. It meets no demand for a kernel. A demand for it is also met by a kernel of the
     * sandbox's own. Such a sandbox has no shell, and can install nothing.
     */
    WEBASSEMBLY(0),
    /** The workload makes system calls to the host's kernel. */
    SHARED_KERNEL(1),
    /** Each sandbox has a kernel of its own in user space, as under gVisor. */
    USER_SPACE_KERNEL(2),
    /** Each sandbox is a virtual machine. */
    VIRTUAL_MACHINE(3);

    private final int strength;

    Isolation(int strength) {
      this.strength = strength;
    }

    /** Returns whether this is at least as strong as the other. */
    public boolean isAtLeast(Isolation other) {
      return other == WEBASSEMBLY ? this != SHARED_KERNEL : strength >= other.strength;
    }
  }

  /** What holds a sandbox to its memory and CPU limits. May gain constants. */
  public enum Enforcement {
    /** The host's kernel, through cgroups v1. */
    CGROUP_V1,
    /** The host's kernel, through cgroups v2. */
    CGROUP_V2,
    /** A host process that samples each sandbox, and pauses or kills it. */
    WATCHDOG,
    /** The size of a remote machine or pod, and cgroups inside it. */
    REMOTE,
    /** The runtime that executes the code, in a process with a bounded heap. */
    RUNTIME,
    /** The size of a virtual machine on this host, and cgroups inside it. */
    MACHINE_SIZE
  }

  /**
   * Where a sandbox's code, files and traffic are. No real secret is sent to a backend. May gain
   * constants.
   */
  public enum Location {
    /** The machine that runs this JVM. */
    THIS_MACHINE,
    /** A cluster that the application has credentials for. */
    CLUSTER,
    /** A hosting service. */
    HOSTED
  }

  /** What only some backends can do. May gain constants. */
  public enum Feature {
    /**
     * The audit trail also has what the code does by itself: each process that it starts, each file
     * that it opens for writing and each connection that it attempts.
     */
    WORKLOAD_AUDIT,
    /** A spec may pin hosts and name private networks, which are reached from this JVM. */
    PRIVATE_NETWORKS,
    /** A spec may mount folders of this machine. */
    MOUNTS,
    /** Sessions can be paused, and saved as snapshots. */
    SNAPSHOTS,
    /** A spec may ask for root, to install system packages. */
    ROOT
  }

  private final String runtime;
  private final Isolation isolation;
  private final Enforcement enforcement;
  private final Location location;
  private final String host;
  private final @Nullable String region;
  private final Set<Feature> features;

  private Capabilities(Builder builder) {
    runtime = builder.runtime;
    isolation = builder.isolation;
    enforcement = builder.enforcement;
    location = builder.location;
    host = builder.host;
    region = builder.region;
    features = Collections.unmodifiableSet(EnumSet.copyOf(builder.features));
  }

  /** Starts to describe a backend on this machine with no feature. For providers and tests. */
  public static Builder builder(String runtime, Isolation isolation, Enforcement enforcement) {
    return new Builder(
        Require.given(runtime, "A runtime"),
        Require.given(isolation, "An isolation"),
        Require.given(enforcement, "An enforcement"));
  }

  /** Names the runtime and its version, such as {@code gVisor 20240729}. */
  public String runtime() {
    return runtime;
  }

  /** Returns what stands between the workload and the host. */
  public Isolation isolation() {
    return isolation;
  }

  /** Returns what holds a sandbox to its memory and CPU limits. */
  public Enforcement enforcement() {
    return enforcement;
  }

  /** Returns where a sandbox's data goes. */
  public Location location() {
    return location;
  }

  /** Names the server through which sandboxes are started, or {@code localhost}. */
  public String host() {
    return host;
  }

  /** Returns the region that the backend was said to be in when it was set up. */
  public Optional<String> region() {
    return Optional.ofNullable(region);
  }

  /** Returns whether the backend can do that. */
  public boolean has(Feature feature) {
    return features.contains(feature);
  }

  @Override
  public String toString() {
    return runtime
        + (location == Location.THIS_MACHINE ? "" : " at " + host)
        + (region == null ? "" : " in " + region)
        + " (isolation "
        + isolation
        + ", limits by "
        + enforcement
        + ")";
  }

  /** Builds {@link Capabilities}. Each method sets the value of its name. */
  public static final class Builder {
    private final String runtime;
    private final Isolation isolation;
    private final Enforcement enforcement;
    private final EnumSet<Feature> features = EnumSet.noneOf(Feature.class);
    private Location location = Location.THIS_MACHINE;
    private String host = "localhost";
    private @Nullable String region;

    private Builder(String runtime, Isolation isolation, Enforcement enforcement) {
      this.runtime = runtime;
      this.isolation = isolation;
      this.enforcement = enforcement;
    }

    public Builder location(Location location, String host) {
      this.location = Require.given(location, "A location");
      this.host = Require.given(host, "A host");
      return this;
    }

    public Builder region(@Nullable String region) {
      this.region = region;
      return this;
    }

    public Builder features(Feature... more) {
      Collections.addAll(features, more);
      return this;
    }

    public Capabilities build() {
      return new Capabilities(this);
    }
  }
}
