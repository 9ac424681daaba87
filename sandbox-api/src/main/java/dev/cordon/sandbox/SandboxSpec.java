package dev.cordon.sandbox;

import dev.cordon.sandbox.internal.AddressGuard;
import dev.cordon.sandbox.internal.Asking;
import dev.cordon.sandbox.internal.Certificates;
import dev.cordon.sandbox.internal.EgressRule;
import dev.cordon.sandbox.internal.Host;
import dev.cordon.sandbox.internal.IpRange;
import dev.cordon.sandbox.internal.MountSources;
import dev.cordon.sandbox.internal.Require;
import dev.cordon.sandbox.internal.Text;
import dev.cordon.sandbox.internal.ValueObject;
import java.nio.file.Path;
import java.security.cert.X509Certificate;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Collections;
import java.util.EnumSet;
import java.util.LinkedHashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/**
 * Whom a sandbox acts for, what it may reach and how much it may use.
 *
 * <pre>{@code
 * SandboxSpec.builder()
 *     .agent("analyst")
 *     .allow("packages.example.com", "GET api.example.com/v1/reports")
 *     .build();
 * }</pre>
 *
 * <p>With no rule and no credential, the sandbox has no network. A spec is immutable and can open
 * any number of sessions.
 */
public final class SandboxSpec extends ValueObject {
  static {
    MountSources.lend(spec -> spec.toBuilder().withoutMounts());
  }

  private final Identity identity;
  private final List<String> allowlist;
  private final Map<String, String> hosts;
  private final List<String> privateNetworks;
  private final List<X509Certificate> trust;
  private final boolean inspectAllTls;
  private final boolean forbidWebSockets;
  private final boolean reuseConnections;
  private final boolean root;
  private final Asking asking;
  private final List<Credential> credentials;
  private final List<HostFunction> functions;
  private final Map<String, String> env;
  private final Limits limits;
  private final @Nullable String image;
  private final @Nullable Snapshot snapshot;
  private final @Nullable Workspace workspace;
  private final List<Mount> mounts;
  private final Set<Capabilities.Feature> required;
  private final Capabilities.@Nullable Isolation isolation;
  private final @Nullable String region;

  private SandboxSpec(Builder builder, String agent) {
    identity = new Identity(agent, builder.tenant, builder.user, builder.labels);
    allowlist = List.copyOf(builder.allowlist);
    hosts = Collections.unmodifiableMap(new LinkedHashMap<>(builder.hosts));
    privateNetworks = List.copyOf(builder.privateNetworks);
    trust = List.copyOf(builder.trust);
    inspectAllTls = builder.inspectAllTls;
    forbidWebSockets = builder.forbidWebSockets;
    reuseConnections = builder.reuseConnections;
    root = builder.root;
    asking = builder.asking;
    credentials = List.copyOf(builder.credentials.values());
    functions = List.copyOf(builder.functions.values());
    env = Collections.unmodifiableMap(new LinkedHashMap<>(builder.env));
    limits = builder.limits;
    image = builder.image;
    snapshot = builder.snapshot;
    workspace = builder.workspace;
    mounts = List.copyOf(builder.mounts);
    required = Collections.unmodifiableSet(EnumSet.copyOf(builder.required));
    isolation = builder.isolation;
    region = builder.region;
  }

  /** Starts a spec with no network and the default limits. It needs an {@code agent}. */
  public static Builder builder() {
    return new Builder();
  }

  /** Starts a spec with all that this one has. */
  public Builder toBuilder() {
    Builder builder = new Builder();
    builder.agent = identity.agent();
    builder.tenant = identity.tenant().orElse(null);
    builder.user = identity.user().orElse(null);
    builder.labels.putAll(identity.labels());
    builder.allowlist.addAll(allowlist);
    builder.hosts.putAll(hosts);
    builder.privateNetworks.addAll(privateNetworks);
    builder.trust.addAll(trust);
    builder.inspectAllTls = inspectAllTls;
    builder.forbidWebSockets = forbidWebSockets;
    builder.reuseConnections = reuseConnections;
    builder.root = root;
    builder.asking = asking;
    credentials.forEach(builder::credential);
    builder.functions(functions);
    builder.env.putAll(env);
    builder.limits = limits;
    builder.image = image;
    builder.snapshot = snapshot;
    builder.workspace = workspace;
    builder.mounts.addAll(mounts);
    builder.required.addAll(required);
    builder.isolation = isolation;
    builder.region = region;
    return builder;
  }

  /** Returns whom the sandbox acts for. */
  public Identity identity() {
    return identity;
  }

  /** Returns the rules, in their normal form. */
  public List<String> allowlist() {
    return allowlist;
  }

  /** Returns the names that are pinned, each with its address. */
  public Map<String, String> hosts() {
    return hosts;
  }

  /** Returns the special ranges to which allowed names may resolve. */
  public List<String> privateNetworks() {
    return privateNetworks;
  }

  /** Returns the certificate authorities that are trusted beside the JVM's own. */
  public List<X509Certificate> trust() {
    return trust;
  }

  /** Returns whether TLS ends at the gateway for every host. */
  public boolean inspectsAllTls() {
    return inspectAllTls;
  }

  /** Returns whether the gateway refuses every WebSocket. */
  public boolean forbidsWebSockets() {
    return forbidWebSockets;
  }

  /** Returns whether a connection to a server is kept after a body, whatever rule allowed it. */
  public boolean reusesConnections() {
    return reuseConnections;
  }

  /** Returns whether the workload runs as root, and can write to its image. */
  public boolean runsAsRoot() {
    return root;
  }

  /** Returns who decides on requests that no rule allows. */
  public Optional<Approver> approver() {
    return Optional.ofNullable(asking.approver());
  }

  /** Returns the rules within which the approver is asked. None means any host by name. */
  public List<String> askAbout() {
    return asking.about();
  }

  /** Returns how long the approver has for a question. */
  public Duration askTimeout() {
    return asking.timeout();
  }

  /** Returns how many questions a session may ask. */
  public int askLimit() {
    return asking.limit();
  }

  /** Returns the credentials that are granted at opening. */
  public List<Credential> credentials() {
    return credentials;
  }

  /** Returns the application's functions that the sandbox can call. */
  public List<HostFunction> functions() {
    return functions;
  }

  /** Returns the variables that every command gets. */
  public Map<String, String> env() {
    return env;
  }

  /** Returns the limits. */
  public Limits limits() {
    return limits;
  }

  /** Returns the image, unless it is the backend's default. */
  public Optional<String> image() {
    return Optional.ofNullable(image);
  }

  /** Returns the folders of this machine that the sandbox sees. */
  public List<Mount> mounts() {
    return mounts;
  }

  /** Returns the snapshot that the sandbox starts from. */
  public Optional<Snapshot> snapshot() {
    return Optional.ofNullable(snapshot);
  }

  /** Returns the workspace that outlives the session. */
  public Optional<Workspace> workspace() {
    return Optional.ofNullable(workspace);
  }

  /** Returns the features that a backend must have. */
  public Set<Capabilities.Feature> required() {
    return required;
  }

  /** Returns the least isolation that a backend must give. */
  public Optional<Capabilities.Isolation> isolation() {
    return Optional.ofNullable(isolation);
  }

  /** Returns the region that a backend must be in. */
  public Optional<String> region() {
    return Optional.ofNullable(region);
  }

  @Override
  public String toString() {
    return "%s allow=%s credentials=%s limits=%s"
        .formatted(identity, allowlist, credentials, limits);
  }

  /** Builds a {@link SandboxSpec}. A bad value is refused by the call that gives it. */
  public static final class Builder {
    private @Nullable String agent;
    private @Nullable String tenant;
    private @Nullable String user;
    private final Map<String, String> labels = new LinkedHashMap<>();
    private final Set<String> allowlist = new LinkedHashSet<>();
    private final Map<String, String> hosts = new LinkedHashMap<>();
    private final Set<String> privateNetworks = new LinkedHashSet<>();
    private final Set<X509Certificate> trust = new LinkedHashSet<>();
    private boolean inspectAllTls;
    private boolean forbidWebSockets;
    private boolean reuseConnections;
    private boolean root;
    private Asking asking = Asking.DEFAULT;
    private final Map<String, Credential> credentials = new LinkedHashMap<>();
    private final Map<String, HostFunction> functions = new LinkedHashMap<>();
    private final Map<String, String> env = new LinkedHashMap<>();
    private Limits limits = Limits.builder().build();
    private @Nullable String image;
    private @Nullable Snapshot snapshot;
    private @Nullable Workspace workspace;
    private final List<Mount> mounts = new ArrayList<>();
    private final EnumSet<Capabilities.Feature> required =
        EnumSet.noneOf(Capabilities.Feature.class);
    private Capabilities.@Nullable Isolation isolation;
    private @Nullable String region;

    private Builder() {}

    /** Names the agent whose code runs. */
    public Builder agent(String agent) {
      this.agent = Require.name(agent, "An agent's name");
      return this;
    }

    /** Names the tenant that the agent works for. */
    public Builder tenant(String tenant) {
      this.tenant = Require.name(tenant, "A tenant's name");
      return this;
    }

    /** Names the user that the agent works for. */
    public Builder user(String user) {
      this.user = Require.name(user, "A user's name");
      return this;
    }

    /** Adds a label to select on. */
    public Builder label(String key, String value) {
      labels.put(Require.name(key, "A label's key"), Require.name(value, "A label's value"));
      return this;
    }

    /**
     * Adds rules to the allowlist, each {@code [METHOD[,METHOD] ][scheme://]host[:port][/path]}.
     *
     * <ul>
     *   <li>{@code example.com}: TLS to port 443
     *   <li>{@code *.example.com}: the same for subdomains at any depth
     *   <li>{@code GET,HEAD api.example.com/v1}: those methods, at or below that path
     *   <li>{@code http://mirror.example.com:8080}: plain HTTP
     *   <li>{@code tcp://db.example.com:5432}: raw bytes
     * </ul>
     */
    public Builder allow(String... rules) {
      for (String rule : rules) {
        allowlist.add(EgressRule.parse(rule).toString());
      }
      return this;
    }

    /**
     * Pins a name to an address, which may be private. The name still needs a rule, and the backend
     * {@link Capabilities.Feature#PRIVATE_NETWORKS}.
     */
    public Builder host(String name, String address) {
      AddressGuard.pin(hosts, Host.parse(name), Host.parse(address));
      return this;
    }

    /**
     * Lets allowed names resolve into a private or otherwise special range, such as 10.20.0.0/16.
     */
    public Builder privateNetwork(String range) {
      privateNetworks.add(AddressGuard.privateNetwork(IpRange.parse(range)).toString());
      return this;
    }

    /** Trusts the certificate authorities in a PEM or DER file, which is read now. */
    public Builder trust(Path file) {
      trust.addAll(Certificates.read(file));
      return this;
    }

    /** Trusts a certificate authority, both at the gateway and in the sandbox. */
    public Builder trust(X509Certificate authority) {
      trust.add(Require.given(authority, "An authority"));
      return this;
    }

    /**
     * Ends TLS at the gateway for every host, so that each request's Host is checked. This closes
     * domain fronting, and rules out pinning and the workload's own client certificates.
     */
    public Builder inspectAllTls() {
      inspectAllTls = true;
      return this;
    }

    /**
     * Refuses WebSockets, under every rule and grant. Otherwise whatever allows a GET allows one,
     * and with it messages both ways. This also turns on {@link #inspectAllTls}, since none can be
     * seen in TLS that passes through. A {@code tcp://} rule still carries any bytes.
     */
    public Builder forbidWebSockets() {
      forbidWebSockets = true;
      return inspectAllTls();
    }

    /**
     * Keeps an HTTP/1.1 connection to a server after a request with a body, even under a scope or a
     * rule with a method or a path. That is faster, but a server that leaves a body unread would
     * take it for a request that no rule has judged.
     */
    public Builder reuseConnections() {
      reuseConnections = true;
      return this;
    }

    /**
     * Runs the workload as the sandbox's root, so that it can install system packages. What it
     * writes to the image counts against the disk limit, and ends with the session. It needs {@link
     * Capabilities.Feature#ROOT}.
     */
    public Builder root() {
      root = true;
      return this;
    }

    /** Has requests that no rule allows held for this approver, instead of denied at once. */
    public Builder approver(Approver approver) {
      asking = asking.withApprover(approver);
      return this;
    }

    /**
     * Lets the approver be asked only about what these rules would allow. The default is what the
     * ceiling permits, or with no ceiling any host by name. Without an approver they do nothing.
     */
    public Builder askAbout(String... rules) {
      asking = asking.withRules(rules);
      return this;
    }

    /** Sets how long the approver has for a question. The default is 45 seconds. */
    public Builder askTimeout(Duration timeout) {
      asking = asking.withTimeout(timeout);
      return this;
    }

    /** Sets how many questions a session may ask in all. The default is 100. */
    public Builder askLimit(int questions) {
      asking = asking.withLimit(questions);
      return this;
    }

    /** Grants a credential when the session opens. */
    public Builder credential(Credential credential) {
      Require.that(
          credentials.putIfAbsent(credential.name(), credential) == null,
          "Two credentials are named " + credential.name() + ". Give each a name of its own.");
      return this;
    }

    /** Lets code in the sandbox call a function of the application's. */
    public Builder function(HostFunction function) {
      Require.that(
          functions.putIfAbsent(Require.given(function, "A function").name(), function) == null,
          "Two functions are named " + function.name() + ". Give each a name of its own.");
      return this;
    }

    /** Adds each of these as a {@link #function}. */
    public Builder functions(Iterable<HostFunction> all) {
      Require.given(all, "The functions").forEach(this::function);
      return this;
    }

    /** Sets a variable for every command. Give secrets as a {@link Credential} instead. */
    public Builder env(String name, String value) {
      env.put(Require.variableName(name), Require.noNul(value, "The value of " + name));
      return this;
    }

    /** Sets the limits, in place of any given before. */
    public Builder limits(Limits limits) {
      this.limits = Require.given(limits, "The limits");
      return this;
    }

    /**
     * Names the programs that the sandbox has, in place of the backend's default: an OCI image on
     * gVisor, Docker and Kubernetes, and a template on E2B. On the last two it needs Python 3.9 or
     * newer.
     */
    public Builder image(String image) {
      Require.that(
          image.matches("\\P{Cntrl}{1,1024}") && !image.isBlank(),
          "An image's name must be one line of at most 1,024 characters.");
      this.image = image;
      return this;
    }

    /**
     * Lets the sandbox see a folder of this machine. It needs {@link Capabilities.Feature#MOUNTS}.
     */
    public Builder mount(Mount mount) {
      Require.given(mount, "A mount");
      Require.that(
          mounts.stream().noneMatch(other -> other.target().equals(mount.target())),
          "Two mounts are at " + Text.quote(mount.target()) + ". Give each a place of its own.");
      Require.that(mounts.size() < 64, "A spec can have 64 mounts. Mount a folder above some.");
      mounts.add(mount);
      return this;
    }

    /**
     * Starts with the memory and files of a saved session. The image, mounts, memory, CPUs, disk
     * and processes must be as they were there. All else comes from this spec alone.
     */
    public Builder from(Snapshot snapshot) {
      this.snapshot = Require.given(snapshot, "A snapshot");
      return this;
    }

    /**
     * Keeps {@code /workspace} and the home folder in the provider's store under this name, and
     * starts with what was kept there. The settings of a workspace that was given before stay.
     */
    public Builder workspace(String name) {
      return workspace(workspace == null ? Workspace.named(name) : workspace.withName(name));
    }

    /** Like {@link #workspace(String)}, with settings. */
    public Builder workspace(Workspace workspace) {
      this.workspace = Require.given(workspace, "A workspace");
      return this;
    }

    /** Refuses a backend that lacks any of these. */
    public Builder require(Capabilities.Feature... features) {
      Collections.addAll(required, features);
      return this;
    }

    /** Refuses a backend that isolates less strongly. */
    public Builder isolation(Capabilities.Isolation least) {
      isolation = Require.given(least, "An isolation");
      return this;
    }

    /** Refuses a backend that was not set up as being in this region. Case is ignored. */
    public Builder region(String region) {
      this.region = Require.name(region, "A region's name");
      return this;
    }

    Builder withoutMounts() {
      mounts.clear();
      return this;
    }

    /** Returns the spec. */
    public SandboxSpec build() {
      if (agent == null) {
        throw Require.invalid(
            "A spec needs an agent, so that its actions can be traced. Call agent(\"name\").");
      }
      for (Credential credential : credentials.values()) {
        Require.that(
            !env.containsKey(credential.name()),
            credential.name() + " is both a credential and a variable. Rename one of them.");
        AddressGuard.requireProtectedScope(credential, hosts);
      }
      return new SandboxSpec(this, agent);
    }
  }
}
