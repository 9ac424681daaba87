package dev.cordon.sandbox.core.internal.egress;

import dev.cordon.sandbox.Denial;
import dev.cordon.sandbox.Denial.Reason;
import dev.cordon.sandbox.SandboxSpec;
import dev.cordon.sandbox.core.internal.credentials.Broker;
import dev.cordon.sandbox.core.internal.credentials.Grant;
import dev.cordon.sandbox.internal.EgressRequest;
import dev.cordon.sandbox.internal.EgressRule;
import dev.cordon.sandbox.internal.EgressRule.Scheme;
import dev.cordon.sandbox.internal.Host;
import dev.cordon.sandbox.internal.IpRange;
import dev.cordon.sandbox.internal.RequestPath;
import dev.cordon.sandbox.internal.Text;
import java.util.List;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.Predicate;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * Decides by the policy of this moment. The same questions are asked before a connection or a
 * request goes ahead, and again of everything open whenever the policy changes.
 */
final class Authorizer {
  /** How a connection is carried. */
  enum Mode {
    RAW(Scheme.TCP),
    TLS_PASSED(Scheme.HTTPS),
    TLS_INSPECTED(Scheme.HTTPS),
    PLAIN_HTTP(Scheme.HTTP);

    final Scheme scheme;

    Mode(Scheme scheme) {
      this.scheme = scheme;
    }

    boolean readsRequests() {
      return this == TLS_INSPECTED || this == PLAIN_HTTP;
    }
  }

  /** A rule for its holder alone, which lasts until the allowlist is next replaced. */
  record Permit(EgressRule rule, long change) {}

  private final Broker broker;
  private final SandboxSpec spec;
  private final boolean forbidWebSockets;
  // Rules and not their hosts, of which a workload could make up any number.
  private final Set<EgressRule> ledInside = ConcurrentHashMap.newKeySet();
  private volatile List<EgressRule> allowlist = List.of();
  private final Set<Destination> approvedOnce = ConcurrentHashMap.newKeySet();
  private final Askable askable;
  private long changes;

  Authorizer(Broker broker, SandboxSpec spec, Askable askable) {
    this.askable = askable;
    this.broker = broker;
    this.spec = spec;
    forbidWebSockets = spec.forbidsWebSockets();
  }

  synchronized void setAllowlist(List<EgressRule> rules) {
    allowlist = rules;
    changes++;
    approvedOnce.clear();
  }

  /** Adds an approved rule, and leaves the permits and a change that is under way as they are. */
  synchronized void approve(EgressRule rule) {
    allowlist = policy().with(rule).allowlist().stream().distinct().toList();
  }

  synchronized Permit approveOnce(Destination to, EgressRule rule) {
    approvedOnce.add(to);
    return permit(rule);
  }

  synchronized Permit permit(EgressRule rule) {
    return new Permit(rule, changes);
  }

  private EgressPolicy policy(@Nullable Permit permit) {
    return permit != null && permit.equals(permit(permit.rule()))
        ? policy().with(permit.rule())
        : policy();
  }

  /** Returns the ranges of the rules that name a destination by its address. */
  List<IpRange> rangesNaming(Destination to) {
    return !to.host().isName() && approvedOnce.contains(to)
        ? List.of(IpRange.of(to.host().address().orElseThrow()))
        : policy().rangesNaming(to.host(), to.port());
  }

  /** Takes away what these rules do not allow, and returns a number for {@link #widenTo}. */
  synchronized long narrowTo(List<EgressRule> rules) {
    List<EgressRule> old = allowlist;
    setAllowlist(
        Stream.concat(
                old.stream().filter(rule -> rule.isWithin(rules, spec)),
                rules.stream().filter(rule -> rule.isWithin(old, spec) && !old.contains(rule)))
            .toList());
    return changes;
  }

  /** Completes a change, unless a later one has begun. */
  synchronized void widenTo(List<EgressRule> rules, long change) {
    if (changes == change) {
      setAllowlist(rules);
    }
  }

  EgressPolicy policy() {
    return new EgressPolicy(
        allowlist, broker.liveScopes(), spec.inspectsAllTls(), this::isInternal);
  }

  private boolean isInternal(Host host) {
    return spec.hosts().containsKey(host.toString())
        || ledInside.stream().anyMatch(rule -> rule.names(host));
  }

  /**
   * Returns whether a connection may go to an address that is not known to be public, which takes a
   * rule that names its host. From then on {@code <public>} adds nothing to what that rule allows.
   */
  boolean admitInside(Destination to) {
    Predicate<EgressRule> here = rule -> rule.port() == to.port() && rule.names(to.host());
    policy().rules().filter(here).filter(rule -> !rule.isPublic()).forEach(ledInside::add);
    // Read again: either this sees a change of the rules, or that change's review sees the above.
    EgressPolicy policy = policy();
    return (policy.rules(to.host()).anyMatch(here) || approvedOnce.contains(to))
        && policy
            .rules()
            .filter(here)
            .filter(EgressRule::isPublic)
            .allMatch(
                rule ->
                    isInternal(to.host())
                        && (policy.reaches(rule.scheme(), to.host(), to.port())
                            || policy.reaches(Scheme.TCP, to.host(), to.port())));
  }

  /** Returns whether the first byte has to be seen before a mode can be chosen. */
  boolean speaksHttp(Destination to) throws Refusal {
    EgressPolicy policy = policy();
    if (isRaw(policy, to)) {
      return false;
    }
    if (!hasPort(policy, to) && !askable.reaches(to)) {
      throw unlisted(
          MissingRule.forPort(to),
          false,
          rule -> rule.port() == to.port() && rule.names(to.host()));
    }
    return true;
  }

  private static boolean hasPort(EgressPolicy policy, Destination to) {
    return policy.rules(to.host()).anyMatch(rule -> rule.port() == to.port());
  }

  /** Returns whether a connection hangs on the approver alone. */
  boolean needsApproval(Destination to) {
    return askable.reaches(to) && !hasPort(policy(), to);
  }

  Mode tlsMode(Destination to) {
    EgressPolicy policy = policy();
    // Where only some requests may be approved, they have to be read.
    boolean askByRequest =
        askable.reaches(Scheme.HTTPS, to)
            && !policy.reaches(Scheme.HTTPS, to.host(), to.port())
            && !askable.permits(EgressRule.origin(Scheme.HTTPS, to.host(), to.port()));
    return askByRequest || inspects(policy, to.host()) ? Mode.TLS_INSPECTED : Mode.TLS_PASSED;
  }

  void check(Destination to, Mode mode, @Nullable Permit permit) throws Refusal {
    EgressPolicy policy = policy(permit);
    if (!policy.reaches(mode.scheme, to.host(), to.port())
        && !policy.reaches(Scheme.TCP, to.host(), to.port())
        && !(mode.readsRequests() && askable.reaches(mode.scheme, to))) {
      throw unlisted(mode.scheme, to);
    }
    if ((mode == Mode.RAW && !isRaw(policy, to))
        || (mode == Mode.TLS_PASSED && inspects(policy, to.host()))) {
      throw mustReconnect(to.host());
    }
  }

  void check(Exchange exchange, @Nullable Permit permit) throws Refusal {
    EgressRequest request = exchange.request();
    for (Grant grant : exchange.grants()) {
      if (!grant.isLive()) {
        throw ended(grant, request.host());
      }
      if (!grant.covers(request)) {
        throw new Refusal(
            Reason.OUT_OF_SCOPE,
            request.host(),
            "%s cannot be used for %s. Its scope is %s."
                .formatted(grant.name(), request, grant.scope()));
      }
    }
    EgressPolicy policy = policy(permit);
    if (!policy.allows(request)) {
      throw exchange.misplaced().stream()
          .map(grant -> Refusal.notSwapped(grant, request.host()))
          .reduce(unlisted(request), Refusal::and);
    }
    Denial objection = exchange.objection();
    if (objection != null) {
      throw new Refusal(objection.reason(), request.host(), objection.message());
    }
    // No other upgrade needs a check, since none is passed on.
    if (exchange.webSocket() && forbidWebSockets) {
      throw new Refusal(
          Reason.NOT_ALLOWED,
          request.host(),
          request
              + " asks for a WebSocket, which the sandbox's policy forbids, so trying again will"
              + " not help. Use plain requests.");
    }
    boolean limited =
        !policy.allowsAnythingAt(request)
            || exchange.grants().stream().anyMatch(grant -> !grant.coversAnythingAt(request));
    if (limited && exchange.disguise() != null) {
      throw new Refusal(
          Reason.MALFORMED,
          request.host(),
          request + " has " + exchange.disguise() + ", which could make it another request.");
    }
    if (!exchange.guarded() && broker.guards(request.host())) {
      throw mustReconnect(request.host());
    }
  }

  private boolean isRaw(EgressPolicy policy, Destination to) {
    return policy.isRaw(to.host(), to.port()) && !broker.wasSentASecret(to.host(), to.port());
  }

  private boolean inspects(EgressPolicy policy, Host host) {
    return policy.inspects(host) || broker.guards(host);
  }

  /** Explains why a name that no rule has is not looked up. */
  Refusal unlisted(Host name) {
    return unlisted(MissingRule.forName(name), askable.names(name), rule -> rule.names(name));
  }

  private Refusal unlisted(Scheme scheme, Destination to) {
    return unlisted(
        MissingRule.forOrigin(scheme, to),
        askable.reaches(scheme, to),
        rule -> rule.reaches(scheme, to.host(), to.port()));
  }

  private Refusal unlisted(EgressRequest request) {
    boolean mayAsk = askable.permits(Question.of(request, false));
    return RequestPath.nameable(request.path()).isPresent()
        ? unlisted(MissingRule.forRequest(request), mayAsk, r -> r.allows(request))
        : new Refusal(
            Reason.MALFORMED,
            request.host(),
            request
                + " has a path that servers read in different ways. Write it without \"..\" or"
                + " \"//\", escaped or not.");
  }

  /** Blames a grant that has ended if its scope was what allowed this, and else the allowlist. */
  private Refusal unlisted(MissingRule missing, boolean mayAsk, Predicate<EgressRule> wouldAllow) {
    return broker.grants().stream()
        .filter(grant -> !grant.isLive() && grant.scope().stream().anyMatch(wouldAllow))
        .reduce((earlier, later) -> later)
        .map(grant -> ended(grant, missing.host()))
        .orElseGet(() -> missing.refusal(askable.hasApprover() && !mayAsk));
  }

  private static Refusal ended(Grant grant, Host host) {
    String how =
        grant.isRevoked()
            ? "was revoked, so trying again will not help."
            : "has expired, so trying again will not help. It had a ttl of "
                + Text.duration(grant.credential().ttl())
                + ". To last as long as the session, a credential must be \"renewing\".";
    return new Refusal(
        Reason.GRANT_ENDED, host, "The grant of " + grant.name() + " for " + host + " " + how);
  }

  private static Refusal mustReconnect(Host host) {
    return new Refusal(
        Reason.NOT_ALLOWED,
        host,
        "The policy for " + host + " changed, and its traffic must now be inspected. Reconnect.");
  }
}
