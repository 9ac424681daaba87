package dev.cordon.sandbox.core.internal.egress;

import dev.cordon.sandbox.internal.EgressRequest;
import dev.cordon.sandbox.internal.EgressRule;
import dev.cordon.sandbox.internal.EgressRule.Scheme;
import dev.cordon.sandbox.internal.Host;
import dev.cordon.sandbox.internal.IpRange;
import java.util.List;
import java.util.Objects;
import java.util.function.Predicate;
import java.util.stream.Stream;

/**
 * What a sandbox may reach at one moment: the union of its allowlist and its live grants' scopes.
 *
 * @param internal the hosts that lead to an internal address, which {@code <public>} leaves out
 */
record EgressPolicy(
    List<EgressRule> allowlist,
    List<EgressRule> scopes,
    boolean inspectAllTls,
    Predicate<Host> internal) {
  EgressPolicy(List<EgressRule> allowlist, List<EgressRule> scopes, boolean inspectAllTls) {
    this(allowlist, scopes, inspectAllTls, host -> false);
  }

  EgressPolicy with(EgressRule rule) {
    return new EgressPolicy(
        Stream.concat(allowlist.stream(), Stream.of(rule)).toList(),
        scopes,
        inspectAllTls,
        internal);
  }

  public Stream<EgressRule> rules() {
    return Stream.concat(allowlist.stream(), scopes.stream());
  }

  /** Returns the rules that apply to a host. */
  public Stream<EgressRule> rules(Host host) {
    return rules().filter(rule -> rule.names(host) && !(rule.isPublic() && internal.test(host)));
  }

  public boolean names(Host host) {
    return rules(host).findAny().isPresent();
  }

  public boolean reaches(Scheme scheme, Host host, int port) {
    return rules(host).anyMatch(rule -> rule.reaches(scheme, host, port));
  }

  /** Returns whether bytes pass unread. A scope on the same port needs them read, and wins. */
  public boolean isRaw(Host host, int port) {
    return reaches(Scheme.TCP, host, port)
        && scopes.stream().noneMatch(scope -> scope.port() == port && scope.names(host));
  }

  /** Returns whether TLS to that host ends at the gateway, on whichever port. */
  public boolean inspects(Host host) {
    return inspectAllTls
        || scopes.stream().anyMatch(scope -> scope.names(host))
        || rules(host).anyMatch(EgressRule::limitsRequests);
  }

  public boolean allows(EgressRequest request) {
    return rules(request.host()).anyMatch(rule -> rule.allows(request))
        || reaches(Scheme.TCP, request.host(), request.port());
  }

  /** Returns whether every method and path is allowed where this request is going. */
  public boolean allowsAnythingAt(EgressRequest request) {
    return rules(request.host()).anyMatch(rule -> !rule.limitsRequests() && rule.allows(request))
        || reaches(Scheme.TCP, request.host(), request.port());
  }

  /** Returns the ranges of the rules that name this address on this port. */
  public List<IpRange> rangesNaming(Host host, int port) {
    return rules()
        .filter(rule -> rule.port() == port && rule.names(host))
        .map(EgressRule::range)
        .filter(Objects::nonNull)
        .toList();
  }
}
