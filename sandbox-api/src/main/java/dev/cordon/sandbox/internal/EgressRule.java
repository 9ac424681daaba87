package dev.cordon.sandbox.internal;

import dev.cordon.sandbox.SandboxException;
import dev.cordon.sandbox.SandboxSpec;
import java.util.Collection;
import java.util.List;
import java.util.Locale;
import java.util.Optional;
import java.util.Set;
import java.util.TreeSet;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;

/**
 * One rule of an allowlist or a scope: {@code [METHOD[,METHOD] ][scheme://]host[:port][/path]}.
 *
 * <p>It has a {@code name} or a {@code range}, or neither if its host is {@value #PUBLIC}. No
 * methods means every method, and no path segments means every path.
 */
public record EgressRule(
    Set<String> methods,
    Scheme scheme,
    @Nullable Host name,
    boolean wildcard,
    @Nullable IpRange range,
    int port,
    List<String> path) {

  /** The host that stands for every name whose address is public. */
  public static final String PUBLIC = "<public>";

  // Names that only a site's own resolver knows, so that even asking would tell of the site.
  private static final Pattern LOCAL_NAME =
      Pattern.compile("[^.]*|.*\\.(localhost|localdomain|local|internal|arpa)");

  /** What travels on a connection. */
  public enum Scheme {
    HTTPS(443),
    HTTP(80),
    TCP(0);

    private final int defaultPort;

    Scheme(int defaultPort) {
      this.defaultPort = defaultPort;
    }

    public int defaultPort() {
      return defaultPort;
    }

    /** Writes the start of a rule in its shortest form. */
    public String origin(String host, int port) {
      return (this == HTTPS ? "" : name().toLowerCase(Locale.ROOT) + "://")
          + host
          + (port == defaultPort ? "" : ":" + port);
    }
  }

  public static EgressRule parse(String text) {
    try {
      EgressRule rule = RuleGrammar.parse(text);
      // Specs keep the normal form, and parse it again.
      RuleGrammar.requireShort(rule.toString());
      return rule;
    } catch (SandboxException e) {
      throw Require.invalid(
          "Rule " + Text.quote(RuleGrammar.redact(text)) + " is refused. " + e.getMessage());
    }
  }

  public static Optional<EgressRule> tryParse(String text) {
    try {
      return Optional.of(parse(text));
    } catch (SandboxException refused) {
      return Optional.empty();
    }
  }

  public static List<EgressRule> parseAll(Collection<String> texts) {
    return texts.stream().map(EgressRule::parse).toList();
  }

  public static EgressRule parseScope(String text) {
    EgressRule rule = parse(text);
    Require.that(
        rule.scheme != Scheme.TCP,
        "The scope " + Text.quote(text) + " is raw TCP, which has no headers. Use https.");
    Require.that(
        !rule.isPublic(),
        "The scope " + Text.quote(text) + " would send the secret to anyone. Name its host.");
    return rule;
  }

  /** Returns whether a rule would read this word as a method. */
  public static boolean isMethod(String word) {
    return RuleGrammar.isMethod(word.toUpperCase(Locale.ROOT));
  }

  /** Returns whether its host is {@value #PUBLIC}. */
  public boolean isPublic() {
    return name == null && range == null;
  }

  /** Returns the host, unless the rule covers several. */
  public Optional<Host> exactHost() {
    if (range != null) {
      return range.freeBits() == 0 ? Optional.of(Host.of(range.firstAddress())) : Optional.empty();
    }
    return wildcard ? Optional.empty() : Optional.ofNullable(name);
  }

  /** Returns whether the gateway has to read requests in order to apply this rule. */
  public boolean limitsRequests() {
    return !methods.isEmpty() || !path.isEmpty();
  }

  public boolean names(Host host) {
    if (range != null) {
      return host.address().filter(range::contains).isPresent();
    }
    if (name == null) {
      return host.isName() && !LOCAL_NAME.matcher(host.toString()).matches();
    }
    return wildcard ? host.isBelow(name) : host.equals(name);
  }

  public boolean reaches(Scheme scheme, Host host, int port) {
    return this.scheme == scheme && this.port == port && names(host);
  }

  public boolean allows(EgressRequest request) {
    return reaches(request.scheme(), request.host(), request.port())
        && (methods.isEmpty() || methods.contains(request.method()))
        && (path.isEmpty()
            || RequestPath.segments(request.path()).filter(this::leads).isPresent()
            || RequestPath.segmentsBeforeADot(request.path()).filter(this::leads).isPresent()
            || RequestPath.segmentsOfScopedPackage(request.path())
                .filter(this::leadsToPackage)
                .isPresent());
  }

  private boolean leadsToPackage(List<String> segments) {
    // "/v1/*/reports" must not match "/v1/@admin%2freports", which may be served as one segment.
    return leads(segments)
        && (path.size() < segments.size() || !path.get(path.size() - 2).equals("*"));
  }

  private boolean leads(List<String> segments) {
    if (segments.size() < path.size()) {
      return false;
    }
    for (int i = 0; i < path.size(); i++) {
      // "/v1/*/reports" must not match "/v1/admin;/reports", which may be served as "/v1/admin".
      boolean matches =
          path.get(i).equals("*")
              ? i == path.size() - 1 || !RequestPath.mayDisplaceTheRest(segments.get(i))
              : path.get(i).equals(segments.get(i));
      if (!matches) {
        return false;
      }
    }
    return true;
  }

  /**
   * Like {@link #isWithin(Collection)}, and also takes a name to be within {@value #PUBLIC} if that
   * spec has no way to lead it to an internal address.
   */
  public boolean isWithin(Collection<EgressRule> wider, SandboxSpec spec) {
    boolean onlyPublic =
        name != null
            && spec.privateNetworks().isEmpty()
            && spec.hosts().keySet().stream().map(Host::parse).noneMatch(this::names);
    return isWithin(
        wider.stream().map(r -> onlyPublic && r.isPublic() ? r.atHostOf(this) : r).toList());
  }

  private EgressRule atHostOf(EgressRule other) {
    return other.name != null && names(other.name)
        ? new EgressRule(methods, scheme, other.name, other.wildcard, null, port, path)
        : this;
  }

  /** Returns whether those rules allow all that this one does. */
  public boolean isWithin(Collection<EgressRule> wider) {
    List<EgressRule> candidates =
        wider.stream()
            .filter(rule -> rule.scheme == scheme && rule.port == port)
            .filter(rule -> rule.coversHostsOf(this) && rule.leads(path))
            .toList();
    return candidates.stream().anyMatch(rule -> rule.methods.isEmpty())
        || (!methods.isEmpty()
            && methods.stream()
                .allMatch(m -> candidates.stream().anyMatch(rule -> rule.methods.contains(m))));
  }

  private boolean coversHostsOf(EgressRule other) {
    if (other.range != null) {
      return range != null && AddressGuard.opensAllOf(range, other.range);
    }
    if (name == null || other.name == null) {
      return isPublic() && other.isPublic();
    }
    return other.wildcard
        ? wildcard && (other.name.equals(name) || other.name.isBelow(name))
        : names(other.name);
  }

  /** Returns the rule for all that goes to one port of one host. */
  public static EgressRule origin(Scheme scheme, Host host, int port) {
    IpRange range = host.address().map(IpRange::of).orElse(null);
    return new EgressRule(
        Set.of(), scheme, range == null ? host : null, false, range, port, List.of());
  }

  /** Returns this rule with other methods and another path. */
  public EgressRule with(Set<String> methods, List<String> path) {
    return new EgressRule(
        Set.copyOf(methods), scheme, name, wildcard, range, port, List.copyOf(path));
  }

  /** Returns the normal form for a person who decides by it, with an {@link Text#inert} path. */
  public String shown() {
    String start = with(methods, List.of()).toString();
    return start + Text.inert(toString().substring(start.length()));
  }

  /** Returns the normal form, which parses to an equal rule. */
  @Override
  public String toString() {
    String host = name == null ? PUBLIC : (wildcard ? "*." : "") + name;
    if (range != null) {
      host = Host.of(range.firstAddress()).inUrl();
      host += range.freeBits() == 0 ? "" : "/" + range.prefix();
    }
    return (methods.isEmpty() ? "" : String.join(",", new TreeSet<>(methods)) + " ")
        + scheme.origin(host, port)
        + path.stream().map(s -> "/" + RuleGrammar.escape(s)).collect(Collectors.joining());
  }
}
