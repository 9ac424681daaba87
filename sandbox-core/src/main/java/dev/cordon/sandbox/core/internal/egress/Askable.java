package dev.cordon.sandbox.core.internal.egress;

import dev.cordon.sandbox.SandboxSpec;
import dev.cordon.sandbox.internal.EgressRule;
import dev.cordon.sandbox.internal.EgressRule.Scheme;
import dev.cordon.sandbox.internal.Host;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.Predicate;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/**
 * What a session's approver may be asked about, which with no approver is nothing. The spec has
 * been admitted, so its {@code askAbout} is within the ceiling, and is empty only if there is none.
 */
final class Askable {
  private static final EgressRule PUBLIC = EgressRule.parse(EgressRule.PUBLIC);
  private static final int MOST_HOSTS = 256;
  private static final int MOST_PORTS = 16;
  // As in db.test:5432, ("db.test", 5432) and -h db.test -p 5432. A wrong guess grants nothing.
  private static final Pattern NAME_THEN_NUMBER =
      Pattern.compile("(?<![\\w.-])([\\w.-]{1,253}+)(?=[^\\d\\n]{1,24}+([0-9]{1,5}+)(?![\\w.]))");

  private final SandboxSpec spec;
  private final boolean hasApprover;
  private final List<EgressRule> bounds;
  private final Map<Host, Set<Integer>> expected = new LinkedHashMap<>(16, 0.75f, true);
  private volatile boolean silenced;

  Askable(SandboxSpec spec) {
    this.spec = spec;
    hasApprover = spec.approver().isPresent();
    bounds = hasApprover ? EgressRule.parseAll(spec.askAbout()) : List.of();
  }

  boolean hasApprover() {
    return hasApprover;
  }

  boolean isOpen() {
    return hasApprover && !silenced;
  }

  void silence() {
    silenced = true;
  }

  List<EgressRule> bounds() {
    return bounds;
  }

  /** Returns whether anything at this host could be approved. */
  boolean names(Host host) {
    return isOpen() && within(host, bound -> true);
  }

  /** Returns whether any request to this origin could be approved. */
  boolean reaches(Scheme scheme, Destination to) {
    return isOpen()
        && !evadesInspection(scheme, to.port())
        && within(to.host(), bound -> bound.reaches(scheme, to.host(), to.port()));
  }

  boolean reaches(Destination to) {
    return isOpen() && everReached(to);
  }

  boolean reachesOnlyRaw(Destination to) {
    return reaches(Scheme.TCP, to) && !reaches(Scheme.HTTPS, to) && !reaches(Scheme.HTTP, to);
  }

  /** Like {@link #reaches(Destination)}, as it was before any silence. */
  boolean everReached(Destination to) {
    return hasApprover && within(to.host(), bound -> bound.port() == to.port());
  }

  /** Returns whether all that a rule for one host allows could be approved. */
  boolean permits(EgressRule rule) {
    return isOpen()
        && !evadesInspection(rule.scheme(), rule.port())
        && (bounds.isEmpty()
            ? rule.exactHost().filter(this::mayLeadSomewhere).isPresent()
            : rule.isWithin(bounds, spec));
  }

  boolean permits(Question question) {
    return isOpen() && question.hasItsOwnRule() && permits(question.narrowestRule());
  }

  /** The workload's first bytes decide what counts as raw, so only a bound may open it here. */
  private boolean evadesInspection(Scheme scheme, int port) {
    return scheme == Scheme.TCP
        && bounds.isEmpty()
        && (spec.forbidsWebSockets() || (spec.inspectsAllTls() && MissingRule.isWebPort(port)));
  }

  private boolean within(Host host, Predicate<EgressRule> relevant) {
    if (bounds.isEmpty()) {
      return mayLeadSomewhere(host);
    }
    return bounds.stream()
        .filter(relevant)
        .anyMatch(
            bound ->
                EgressRule.origin(bound.scheme(), host, bound.port())
                    .with(bound.methods(), bound.path())
                    .isWithin(List.of(bound), spec));
  }

  /** Leaves out addresses, since a rule for one would open the guard, and a site's own names. */
  private boolean mayLeadSomewhere(Host host) {
    return PUBLIC.names(host)
        || spec.hosts().containsKey(host.toString())
        || (host.isName()
            && !spec.privateNetworks().isEmpty()
            && !host.toString().matches("(.*\\.)?(localhost|arpa)"));
  }

  /** Notes the ports that a text mentions, since only a port with a listener can be asked about. */
  void expect(String text) {
    for (Matcher pair = NAME_THEN_NUMBER.matcher(text); pair.find(); ) {
      String word = pair.group(1);
      int port = Integer.parseInt(pair.group(2));
      if (port > 0 && port <= 65_535 && (word.contains(".") || spec.hosts().containsKey(word))) {
        Host.tryParse(word)
            .map(host -> new Destination(host, port))
            .filter(to -> to.host().isName() && reaches(to))
            .ifPresent(this::expect);
      }
    }
  }

  synchronized void expect(Destination to) {
    Set<Integer> ports = expected.computeIfAbsent(to.host(), unused -> new HashSet<>());
    if (ports.size() == MOST_PORTS) {
      ports.clear();
    }
    ports.add(to.port());
    if (expected.size() > MOST_HOSTS) {
      expected.remove(expected.keySet().iterator().next());
    }
  }

  synchronized Set<Integer> expectedPorts(Host name) {
    return Set.copyOf(expected.getOrDefault(name, Set.of()));
  }
}
