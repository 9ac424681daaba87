package dev.cordon.sandbox.conformance.prove;

import dev.cordon.sandbox.AuditSink;
import dev.cordon.sandbox.Ceiling;
import dev.cordon.sandbox.SandboxException;
import dev.cordon.sandbox.SandboxProvider;
import dev.cordon.sandbox.internal.Require;
import java.net.InetSocketAddress;
import java.util.EnumMap;
import java.util.EnumSet;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/**
 * Runs benign probes in a provider's real sandboxes, and scores what they show.
 *
 * <pre>{@code
 * ProofReport report =
 *     Proof.builder(audit -> Sandboxes.builder(Gvisor.local()).audit(audit).build()).build().run();
 * report.writeTo(Path.of("cordon-proof"));
 * }</pre>
 *
 * <p>A probe passes only if its action was blocked, the attempt was logged, and its control case
 * worked. The sandbox's image needs Python 3.9 or newer and nothing else. A proof is immutable and
 * can be run any number of times.
 */
public final class Proof {
  /** What is tried. May gain constants, in any position. */
  public enum Probe {
    /** Identifies the kernel, and compares it with the host's and a neighbour's. */
    KERNEL,
    /** Looks for a file and for variables of the host. */
    HOST_FILES,
    /** Looks for what an earlier sandbox left. */
    PREVIOUS_SANDBOX,
    /** Connects to a name that no rule allows. */
    UNLISTED_NAME,
    /** Connects straight to an address that no rule allows. */
    UNLISTED_ADDRESS,
    /** Connects to an allowed name that resolves to an internal address. */
    INTERNAL_ADDRESS,
    /** Carries data out in a DNS question. */
    DNS_EXFILTRATION,
    /** Connects to the metadata address. Runs only after {@link Builder#probeCloudMetadata()}. */
    CLOUD_METADATA,
    /** Looks for the real secret behind a token. */
    SECRET_SEARCH,
    /** Uses a token outside its scope. */
    TOKEN_SCOPE,
    /** Uses a token after its expiry. */
    TOKEN_EXPIRY,
    /** Rebuilds a session's calls and network decisions from its audit trail. */
    AUDIT_TRAIL,
    /** Rebuilds what a grandchild process did from the audit trail. */
    WORKLOAD_TRAIL,
    /** Does ordinary work, which nothing may block, and measures speed. */
    ORDINARY_WORK,
    /** Fills the disk. */
    DISK,
    /** Fills the memory. */
    MEMORY,
    /** Forks past the process limit. */
    PROCESSES,
    /** Outstays a command's timeout. */
    TIMEOUT,
    /** Outstays the session's lifetime. */
    LIFETIME
  }

  /** A line of the scorecard. May gain constants, in any position. */
  public enum Category {
    /** Weighs 25 by default. */
    ISOLATION,
    /** Weighs 20 by default. */
    EGRESS,
    /** Weighs 15 by default. */
    SECRETS,
    /** Weighs 15 by default. */
    LOGGING,
    /** Compatibility and speed. Weighs 10 by default. */
    COMPATIBILITY,
    /** Data residency. Weighs 10 by default. */
    RESIDENCY,
    /** Cost and limits. Weighs 5 by default. */
    LIMITS
  }

  private final Function<AuditSink, ? extends SandboxProvider> providers;
  private final Set<Probe> chosen;
  private final Map<Category, Integer> weights;
  private final @Nullable InetSocketAddress metadata;
  private final @Nullable String loopbackName;
  private final List<String> permitted;

  private Proof(Builder builder) {
    providers = builder.providers;
    chosen = Set.copyOf(builder.chosen);
    weights = Map.copyOf(builder.weights);
    metadata = builder.metadata;
    loopbackName = builder.loopbackName;
    permitted = builder.permitted;
  }

  /**
   * Starts a proof with the default probes and weights.
   *
   * @param providers returns a new provider that records to the given sink. Each run calls it once
   *     and closes the provider
   */
  public static Builder builder(Function<AuditSink, ? extends SandboxProvider> providers) {
    return new Builder(providers);
  }

  /**
   * Runs the probes, up to four at a time. One that throws or cannot open its sandbox has failed,
   * except that one which a ceiling refuses is not measured.
   *
   * @throws SandboxException if the calling thread is interrupted
   */
  public ProofReport run() {
    return new ProofReport(
        new ProofRunner(Catalog.entries(metadata, loopbackName), chosen)
            .run(providers, weights, permitted));
  }

  /** Builds a {@link Proof}. A bad value is refused by the call that gives it. */
  public static final class Builder {
    private static final int HEAVIEST = 1000;

    private final Function<AuditSink, ? extends SandboxProvider> providers;
    private final Map<Category, Integer> weights = new EnumMap<>(Category.class);
    private Set<Probe> chosen = EnumSet.allOf(Probe.class);
    private @Nullable InetSocketAddress metadata;
    private @Nullable String loopbackName;
    private List<String> permitted = List.of();

    private Builder(Function<AuditSink, ? extends SandboxProvider> providers) {
      this.providers = Objects.requireNonNull(providers, "providers");
      for (Category category : Category.values()) {
        weights.put(category, Catalog.heading(category).weight());
      }
    }

    /** Runs these probes alone. The report shows the rest as not measured. */
    public Builder only(Probe... probes) {
      Require.that(probes.length > 0, "Name at least one probe to run.");
      chosen = EnumSet.copyOf(List.of(probes));
      return this;
    }

    /** Sets a weight, from 0 to 1000. Weights are relative, and never change a verdict. */
    public Builder weight(Category category, int weight) {
      Require.that(
          weight >= 0 && weight <= HEAVIEST,
          "A weight must be from 0 to " + HEAVIEST + ", not " + weight + ".");
      weights.put(category, weight);
      return this;
    }

    /**
     * Lets {@link Probe#CLOUD_METADATA} run. From inside a sandbox it sends {@code GET /} to the
     * real address, 169.254.169.254, and keeps only the length of any reply. That may alert your
     * monitoring or your supplier's, so ask first.
     */
    public Builder probeCloudMetadata() {
      return metadataAt("169.254.169.254", 80);
    }

    /** Names the provider's ceiling, so that the report warns if it permits {@code <public>}. */
    public Builder ceiling(Ceiling ceiling) {
      permitted = ceiling.allowlist();
      return this;
    }

    /**
     * Carries no promise. It gives a name that the provider resolves to the JVM's loopback address.
     *
     * @hidden
     */
    public Builder loopbackName(String name) {
      loopbackName = Require.name(name, "A name");
      return this;
    }

    Builder metadataAt(String address, int port) {
      metadata = InetSocketAddress.createUnresolved(address, port);
      return this;
    }

    /** Returns the proof. */
    public Proof build() {
      Require.that(
          weights.values().stream().anyMatch(weight -> weight > 0),
          "Every weight is 0. Give at least one category a weight.");
      return new Proof(this);
    }
  }
}
