package dev.cordon.sandbox;

import dev.cordon.sandbox.internal.EgressRule;
import dev.cordon.sandbox.internal.FunctionNames;
import dev.cordon.sandbox.internal.IpRange;
import dev.cordon.sandbox.internal.MountSources;
import dev.cordon.sandbox.internal.Places;
import dev.cordon.sandbox.internal.Require;
import dev.cordon.sandbox.internal.SecretVariable;
import dev.cordon.sandbox.internal.Text;
import dev.cordon.sandbox.internal.ValueObject;
import java.nio.file.Path;
import java.security.cert.X509Certificate;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Collections;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * The most that any spec or live change may ask for. A platform team sets it once.
 *
 * <pre>{@code
 * Ceiling.builder()
 *     .allow("*.example.com")
 *     .secretFromEnv("REPORTS_SECRET", "GET api.example.com/v1")
 *     .limits(Limits.builder().memory(4L << 30).build())
 *     .build();
 * }</pre>
 *
 * <p>What a ceiling does not name it does not permit, images and mounts included, and a limit that
 * it leaves unset is capped at the default.
 */
public final class Ceiling extends ValueObject {
  /**
   * A source, or the name of a variable, and where its secret may go. No place means any header.
   */
  private record Binding(Object source, @Nullable String place, boolean ranges, EgressRule scope) {
    boolean placesAs(Credential credential) {
      return switch (credential.kind()) {
        case BEARER, BASIC, HEADER ->
            place == null || place.equalsIgnoreCase(Places.of(credential));
        default -> Places.of(credential).equals(place);
      };
    }

    /** A fixed secret is named by instance, or admission would confirm a guess at its value. */
    @SuppressWarnings("ReferenceEquality")
    boolean names(SecretSource given) {
      return given instanceof Secret secret
          ? source == secret || secret.variable().filter(source::equals).isPresent()
          : source.equals(given);
    }
  }

  // The parts that a ceiling shares with a spec are kept as one, and so are checked as one.
  private final SandboxSpec most;
  private final List<EgressRule> rules;
  private final List<Binding> bindings;
  private final @Nullable Duration maxTtl;
  private final Capabilities.@Nullable Isolation isolation;

  private final @Nullable String region;
  private final Set<String> images;
  private final Set<String> functions;
  private final List<Mount> folders;
  private final List<Path> protectedPaths;
  private final boolean requiresTenant;
  private final boolean requiresAudit;
  private final boolean permitsApprover;

  private Ceiling(Builder builder) {
    region = builder.region;
    images = Collections.unmodifiableSet(new LinkedHashSet<>(builder.images));
    functions = Collections.unmodifiableSet(new LinkedHashSet<>(builder.functions));
    folders = List.copyOf(builder.folders);
    protectedPaths = List.copyOf(builder.protectedPaths);
    most = builder.most.build();
    rules = EgressRule.parseAll(most.allowlist());
    bindings = List.copyOf(builder.bindings);
    maxTtl = builder.maxTtl;
    isolation = builder.isolation;
    requiresTenant = builder.requiresTenant;
    requiresAudit = builder.requiresAudit;
    permitsApprover = builder.permitsApprover;
  }

  /** Starts a ceiling that permits no network, no credential and the default limits. */
  public static Builder builder() {
    return new Builder();
  }

  /**
   * Returns the rules that it permits, in their normal form. Carries no promise.
   *
   * @hidden
   */
  public List<String> allowlist() {
    return most.allowlist();
  }

  /**
   * Returns whether a provider under this ceiling must have an audit sink. Carries no promise.
   *
   * @hidden
   */
  public boolean requiresAudit() {
    return requiresAudit;
  }

  /**
   * Returns the spec as it would run under this ceiling: unset limits are lowered to fit, TLS is
   * inspected and WebSockets are forbidden if the ceiling says so, and the sources of mounts have
   * their links resolved.
   *
   * @throws SandboxException with {@code EXCEEDS_CEILING}, naming every excess
   */
  public SandboxSpec admit(SandboxSpec spec) {
    List<String> excess = new ArrayList<>();
    if (requiresTenant && spec.identity().tenant().isEmpty()) {
      excess.add("a session without a tenant is not permitted, so name one in the spec");
    }
    if (requiresTenant && spec.snapshot().filter(from -> from.tenant().isEmpty()).isPresent()) {
      excess.add("a snapshot that any tenant can open is not permitted, so bind it with forTenant");
    }
    checkNetwork(spec, excess);
    if (spec.runsAsRoot() && !most.runsAsRoot()) {
      excess.add("root is not permitted");
    }
    spec.credentials().forEach(credential -> checkCredential(credential, excess));
    spec.functions().stream()
        .filter(function -> !functions.contains(function.name()))
        .forEach(each -> excess.add("the function " + each.name() + " is not among " + functions));
    spec.image()
        .filter(image -> !images.contains(image))
        .ifPresent(
            image -> excess.add("the image " + Text.quote(image) + " is not among " + images));
    List<Mount> mounts = spec.mounts().stream().map(mount -> checkMount(mount, excess)).toList();
    Limits fitted = spec.limits();
    for (Limit limit : Limit.values()) {
      long cap = most.limits().value(limit);
      if (fitted.value(limit) > cap) {
        if (fitted.isSet(limit)) {
          excess.add(fitted.describe(limit) + " is above " + most.limits().describe(limit));
        }
        fitted = fitted.with(limit, cap);
      }
    }
    SandboxSpec.Builder admitted = spec.toBuilder().limits(fitted).withoutMounts();
    spec.workspace()
        .ifPresent(
            asked -> admitted.workspace(asked.within(most.workspace().orElse(null), excess)));
    refuse(excess);
    mounts.forEach(admitted::mount);
    if (spec.approver().isPresent() && spec.askAbout().isEmpty()) {
      admitted.askAbout(allowlist().toArray(String[]::new));
    }
    if (most.forbidsWebSockets()) {
      admitted.forbidWebSockets();
    }
    return (most.inspectsAllTls() ? admitted.inspectAllTls() : admitted).build();
  }

  /**
   * Checks that a provider isolates as strongly as this ceiling demands, and is in its region.
   *
   * @throws SandboxException with {@code EXCEEDS_CEILING} if it does not
   */
  public void admit(Capabilities provider) {
    if (isolation != null && !provider.isolation().isAtLeast(isolation)) {
      refuse(List.of("the isolation " + provider.isolation() + " is weaker than " + isolation));
    }
    if (region != null && provider.region().filter(region::equalsIgnoreCase).isEmpty()) {
      refuse(List.of(provider + " was not set up as being in the region " + region));
    }
  }

  /** Returns the mount with the source that was checked, so that a link cannot be changed later. */
  private Mount checkMount(Mount mount, List<String> excess) {
    Mount resolved = MountSources.resolve(mount);
    Path source = resolved.source();
    if (folders.stream()
        .filter(folder -> folder.isWritable() || !mount.isWritable())
        .noneMatch(folder -> source.startsWith(MountSources.real(folder.source())))) {
      excess.add(
          (mount.isWritable() ? "writing to " : "mounting ")
              + Text.quote(source.toString())
              + " is not permitted");
    }
    for (Path path : mount.isWritable() ? protectedPaths : List.<Path>of()) {
      if (source.startsWith(MountSources.real(path))) {
        excess.add(
            "writing to "
                + Text.quote(source.toString())
                + ", which is protected, is not permitted");
      } else {
        resolved = MountSources.protecting(resolved, path);
      }
    }
    return resolved;
  }

  private void checkNetwork(SandboxSpec spec, List<String> excess) {
    if (spec.reusesConnections() && !most.reusesConnections()) {
      excess.add("reuseConnections is not permitted");
    }
    if (spec.approver().isPresent() && (!permitsApprover || rules.isEmpty())) {
      excess.add("an approver is not permitted without \"approver: true\" and rules under allow");
    }
    for (String rule :
        Stream.concat(spec.allowlist().stream(), spec.askAbout().stream()).toList()) {
      if (!EgressRule.parse(rule).isWithin(rules, spec)) {
        excess.add("the rule " + Text.quote(rule) + " is not within " + rules);
      }
    }
    for (Map.Entry<String, String> pin : spec.hosts().entrySet()) {
      if (!most.hosts().entrySet().contains(pin)) {
        excess.add("pinning " + pin.getKey() + " to " + pin.getValue() + " is not permitted");
      }
    }
    for (String network : spec.privateNetworks()) {
      IpRange asked = IpRange.parse(network);
      if (most.privateNetworks().stream().map(IpRange::parse).noneMatch(r -> r.contains(asked))) {
        excess.add("the private network " + network + " is not within " + most.privateNetworks());
      }
    }
    for (X509Certificate authority : spec.trust()) {
      if (!most.trust().contains(authority)) {
        excess.add(
            "trusting "
                + Text.quote(authority.getSubjectX500Principal().getName())
                + " is not permitted");
      }
    }
  }

  private void checkCredential(Credential credential, List<String> excess) {

    List<Binding> named =
        bindings.stream().filter(binding -> binding.names(credential.source())).toList();
    String subject = "the credential " + credential.name();
    if (named.isEmpty()) {
      excess.add(subject + " has a source that the ceiling does not name");
      return;
    }
    List<Binding> placed = named.stream().filter(binding -> binding.placesAs(credential)).toList();
    if (placed.isEmpty()) {
      List<String> places =
          named.stream().map(b -> b.place == null ? "any header" : b.place).distinct().toList();
      excess.add(
          subject + " travels in " + Places.of(credential) + ", which is not among " + places);
      return;
    }
    List<EgressRule> permitted =
        placed.stream()
            .filter(binding -> binding.ranges || !credential.servesRanges())
            .map(Binding::scope)
            .toList();
    if (permitted.isEmpty()) {
      excess.add(subject + " asks for ranges, which is not permitted");
      return;
    }
    for (String scope : credential.scope()) {
      if (!EgressRule.parse(scope).isWithin(permitted)) {
        excess.add(
            subject + " has the scope " + Text.quote(scope) + ", which is not within " + permitted);
      }
    }
    if (maxTtl != null && (credential.isRenewing() || credential.ttl().compareTo(maxTtl) > 0)) {
      excess.add(subject + " would live for longer than " + Text.duration(maxTtl));
    }
  }

  private static void refuse(List<String> excess) {
    if (!excess.isEmpty()) {
      throw new SandboxException(
          SandboxException.Code.EXCEEDS_CEILING,
          "This asks for more than the ceiling allows: "
              + String.join("; ", excess)
              + ". Ask for less, or have the ceiling raised.");
    }
  }

  /** Builds a {@link Ceiling}. */
  public static final class Builder {
    private final SandboxSpec.Builder most = SandboxSpec.builder().agent("ceiling");
    private final List<Binding> bindings = new ArrayList<>();
    private @Nullable Duration maxTtl;
    private Capabilities.@Nullable Isolation isolation;

    private @Nullable String region;
    private final Set<String> images = new LinkedHashSet<>();
    private final Set<String> functions = new LinkedHashSet<>();
    private final List<Mount> folders = new ArrayList<>();
    private final List<Path> protectedPaths = new ArrayList<>();
    private boolean requiresTenant;
    private boolean requiresAudit;
    private boolean permitsApprover;

    private Builder() {}

    /** Permits these rules, and any that are narrower. */
    public Builder allow(String... rules) {
      most.allow(rules);
      return this;
    }

    /** Permits pinning this name to this address. */
    public Builder host(String name, String address) {
      most.host(name, address);
      return this;
    }

    /** Permits this private network, and any inside it. */
    public Builder privateNetwork(String range) {
      most.privateNetwork(range);
      return this;
    }

    /** Permits trusting the certificate authorities in this file. */
    public Builder trust(Path file) {
      most.trust(file);
      return this;
    }

    /** Permits trusting this certificate authority. */
    public Builder trust(X509Certificate authority) {
      most.trust(authority);
      return this;
    }

    /** Ends TLS at the gateway for every host of every session. */
    public Builder inspectAllTls() {
      most.inspectAllTls();
      return this;
    }

    /** Sets {@link SandboxSpec.Builder#forbidWebSockets} for every session. */
    public Builder forbidWebSockets() {
      most.forbidWebSockets();
      return this;
    }

    /** Permits {@link SandboxSpec.Builder#reuseConnections}. */
    public Builder reuseConnections() {
      most.reuseConnections();
      return this;
    }

    /** Permits an {@link Approver}, which can allow only what is within this ceiling's rules. */
    public Builder approver() {
      permitsApprover = true;
      return this;
    }

    /** Permits {@link SandboxSpec.Builder#root}. */
    public Builder root() {
      most.root();
      return this;
    }

    /** Permits lasting workspaces, up to the default ttl and size. */
    public Builder workspaces() {
      return workspaces(Workspace.USUAL_TTL, Workspace.USUAL_SIZE);
    }

    /** Permits lasting workspaces, up to this ttl and size. Defaults are lowered to fit. */
    public Builder workspaces(Duration maxTtl, long maxSize) {
      most.workspace(Workspace.named("any").expiringAfter(maxTtl).withMaxSize(maxSize));
      return this;
    }

    /**
     * Permits credentials from this source, or one that equals it, in a header and within these
     * scopes only. A {@link Secret} must be the very same object.
     */
    public Builder secret(SecretSource source, String... scopes) {
      return bind(source, null, false, scopes);
    }

    /** Permits credentials from {@code Secret.fromEnv(variable)}, within these scopes only. */
    public Builder secretFromEnv(String variable, String... scopes) {
      return bind(Require.variableName(variable), null, false, scopes);
    }

    /**
     * Like {@link #secret}, in this header only, so that no spec can move the secret to one that
     * the server stores or shows. Bearer and basic credentials travel in {@code Authorization}.
     */
    public Builder secretInHeader(SecretSource source, String header, String... scopes) {
      return bind(source, "the header " + Credential.carrier(header), false, scopes);
    }

    /** Like {@link #secretInHeader}, for {@code Secret.fromEnv(variable)}. */
    public Builder secretFromEnvInHeader(String variable, String header, String... scopes) {
      String place = "the header " + Credential.carrier(header);
      return bind(Require.variableName(variable), place, false, scopes);
    }

    /**
     * Permits credentials like this one: from its source, in its place and within its scope. Only
     * this permits a query parameter, a path, an AWS signature, a client certificate or {@linkplain
     * Credential.Builder#ranges ranges}. Its name, its ttl and its stand-in's shape do not matter.
     */
    public Builder credential(Credential like) {
      Object source = Require.given(like, "A credential").source();
      if (source instanceof SecretVariable variable) {
        source = variable.name();
      } else if (source instanceof Secret secret && secret.variable().isPresent()) {
        source = secret.variable().get();
      }
      return bind(
          source, Places.of(like), like.servesRanges(), like.scope().toArray(String[]::new));
    }

    /** Caps each credential's ttl, and refuses credentials that renew themselves. */
    public Builder maxTtl(Duration ttl) {
      maxTtl = Require.positive(ttl, "maxTtl");
      return this;
    }

    /** Sets the highest limits. {@code commandTimeout} also caps the timeout of each exec. */
    public Builder limits(Limits limits) {
      most.limits(limits);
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

    /** Permits an image, spelled exactly so. The backend's default is always permitted. */
    public Builder image(String image) {
      most.image(image);
      images.add(image);
      return this;
    }

    /** Permits the {@link HostFunction} of this name. */
    public Builder function(String name) {
      functions.add(FunctionNames.require(name));
      return this;
    }

    /** Permits read-only mounts of this folder, and of any that is really inside it. */
    public Builder readOnlyMount(Path folder) {
      folders.add(Mount.readOnly(folder, "."));
      return this;
    }

    /** Permits mounts of this folder, and of any that is really inside it, writable or not. */
    public Builder writableMount(Path folder) {
      folders.add(Mount.writable(folder, "."));
      return this;
    }

    /** Refuses a spec that names no tenant, or starts from a snapshot that is bound to none. */
    public Builder requireTenant() {
      requiresTenant = true;
      return this;
    }

    /** Refuses to build a provider that has no audit sink. */
    public Builder requireAudit() {
      requiresAudit = true;
      return this;
    }

    /**
     * {@linkplain Mount#protecting Protects} this file or folder of this machine in every writable
     * mount that holds it, and refuses a writable mount of it or of anything in it.
     */
    public Builder protect(Path path) {
      Path absolute = Require.given(path, "A protected path").toAbsolutePath().normalize();
      Require.that(
          !absolute.toString().matches("(?s).*[*?].*"),
          "Cannot protect "
              + Text.quote(path.toString())
              + ". Name one file or folder, with no wildcard.");
      protectedPaths.add(absolute);
      return this;
    }

    /** Returns the ceiling. */
    public Ceiling build() {
      return new Ceiling(this);
    }

    private Builder bind(Object source, @Nullable String place, boolean ranges, String... scopes) {
      Require.given(source, "A secret's source");
      Require.that(scopes.length > 0, "Say where the secret may be sent: give at least one scope.");
      for (String scope : scopes) {
        bindings.add(new Binding(source, place, ranges, EgressRule.parseScope(scope)));
      }
      return this;
    }
  }
}
