package dev.cordon.sandbox.cli;

import dev.cordon.sandbox.Denial;
import dev.cordon.sandbox.SandboxSpec;
import dev.cordon.sandbox.core.internal.egress.Observer;
import dev.cordon.sandbox.internal.EgressRequest;
import dev.cordon.sandbox.internal.EgressRule;
import dev.cordon.sandbox.internal.EgressRule.Scheme;
import dev.cordon.sandbox.internal.Host;
import java.util.Comparator;
import java.util.HashMap;
import java.util.HashSet;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.Predicate;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/** Watches a run, and makes the narrowest rules under which its like would pass. */
final class LearnedRules implements Observer {
  private static final int MOST_REQUESTS = 10_000;
  private static final int MOST_RULES = 1000;
  private static final int MOST_DENIALS = 100;
  private static final int MOST_NEIGHBOURS = 8;
  private static final int DEEPEST = 16;
  private static final Set<String> READING = Set.of("GET", "HEAD");
  // What differs from run to run: a time or a serial number, a hash or a UUID, a random token.
  private static final Pattern CHANGING =
      Pattern.compile(
          "[0-9]{6,}|(sha\\d+:)?(?=.*[0-9])[0-9a-fA-F-]{16,}|(?=.*[0-9].*[0-9])[0-9A-Za-z]{20,}");

  private final List<EgressRule> given;
  private final List<EgressRule> ceiling;
  private final Predicate<EgressRule> withinCeiling;
  // Each request's own rule, and one for its like. A later refusal can still rule the second out.
  private final Map<EgressRule, EgressRule> generalByExact = new HashMap<>();
  private final Set<EgressRule> generals = new HashSet<>();
  private final Set<Denial> denials = new LinkedHashSet<>();
  private final Set<EgressRule> refused = new HashSet<>();
  private boolean incomplete;

  /** Takes the spec as it was given, and the rules of its ceiling, which are none without one. */
  LearnedRules(SandboxSpec spec, List<EgressRule> ceiling) {
    Stream<String> scopes = spec.credentials().stream().flatMap(each -> each.scope().stream());
    given = EgressRule.parseAll(Stream.concat(spec.allowlist().stream(), scopes).toList());
    this.ceiling = ceiling;
    withinCeiling = rule -> ceiling.isEmpty() || rule.isWithin(ceiling, spec);
  }

  @Override
  public synchronized void sent(EgressRequest request, boolean disguised) {
    if (given.stream().anyMatch(r -> r.allows(request) && !(disguised && r.limitsRequests()))) {
      return;
    }
    EgressRule origin = EgressRule.origin(request.scheme(), request.host(), request.port());
    EgressRule exact = disguised ? origin : narrowest(request, origin);
    EgressRule general =
        exact.with(
            exact.methods(),
            exact.path().stream()
                .limit(DEEPEST)
                .map(segment -> CHANGING.matcher(segment).matches() ? "*" : segment)
                .toList());
    add(exact, general.allows(request) && mayWidenTo(general) ? general : exact);
  }

  /** A request's own rule stops short of a {@code *}, where the ceiling's path may go on. */
  private EgressRule narrowest(EgressRequest request, EgressRule origin) {
    EgressRule own = EgressRule.tryParse(request.rule()).orElse(origin);
    return ceiling.stream()
        .filter(most -> most.allows(request) && !withinCeiling.test(own))
        .map(most -> own.with(own.methods(), most.path()))
        .findFirst()
        .orElse(own);
  }

  @Override
  public synchronized void connectedRaw(Host host, int port) {
    if (given.stream().noneMatch(rule -> rule.reaches(Scheme.TCP, host, port))) {
      EgressRule rule = EgressRule.origin(Scheme.TCP, host, port);
      add(rule, rule);
    }
  }

  @Override
  public synchronized void denied(Denial denial) {
    // Each different refusal took an answer from the user, so the workload cannot pile them up.
    if (denial.reason() == Denial.Reason.REFUSED) {
      denials.add(denial);
      denial.rule().flatMap(EgressRule::tryParse).ifPresent(refused::add);
    } else if (denials.size() < MOST_DENIALS) {
      denials.add(denial);
    }
  }

  private void add(EgressRule exact, EgressRule general) {
    if (generalByExact.size() < MOST_REQUESTS) {
      generalByExact.put(exact, general);
      generals.add(general);
    }
    incomplete |= !generals.contains(general);
  }

  private boolean mayWidenTo(EgressRule wider) {
    return withinCeiling.test(wider)
        && EgressRule.tryParse(wider.toString()).isPresent()
        && refused.stream().noneMatch(rule -> rule.isWithin(List.of(wider)));
  }

  synchronized List<Denial> denials() {
    return List.copyOf(denials);
  }

  /** Returns whether the run needed more than {@link #rules} returned. */
  synchronized boolean isIncomplete() {
    return incomplete;
  }

  synchronized List<String> rules() {
    Set<EgressRule> rules = new HashSet<>();
    generalByExact.forEach(
        (exact, general) ->
            rules.add(general.equals(exact) || mayWidenTo(general) ? general : exact));
    for (int depth = DEEPEST - 1; depth >= 0; depth--) {
      gatherNeighbours(rules, depth);
    }
    Map<EgressRule, Set<String>> methodsByPlace = new HashMap<>();
    for (EgressRule rule : rules) {
      if (!isCovered(rule, rules)) {
        methodsByPlace
            .computeIfAbsent(rule.with(Set.of(), rule.path()), unused -> new HashSet<>())
            .addAll(rule.methods());
      }
    }
    incomplete |= methodsByPlace.size() > MOST_RULES;
    return methodsByPlace.entrySet().stream()
        .sorted(Comparator.comparing(place -> place.getKey().toString()))
        .limit(MOST_RULES)
        .map(place -> place.getKey().with(place.getValue(), place.getKey().path()).toString())
        .toList();
  }

  /**
   * Puts a folder in the place of its many entries. For writing, that is only the folder that they
   * are directly in, or fetching nine repositories would allow a push to all.
   */
  private void gatherNeighbours(Set<EgressRule> rules, int depth) {
    Map<EgressRule, List<EgressRule>> byFolder =
        rules.stream()
            .filter(rule -> rule.path().size() > depth && !rule.methods().isEmpty())
            .filter(
                rule ->
                    READING.containsAll(rule.methods())
                        || (depth > 0 && rule.path().size() == depth + 1))
            .collect(Collectors.groupingBy(r -> r.with(r.methods(), r.path().subList(0, depth))));
    byFolder.forEach(
        (folder, entries) -> {
          long neighbours = entries.stream().map(rule -> rule.path().get(depth)).distinct().count();
          if (neighbours > MOST_NEIGHBOURS && mayWidenTo(folder)) {
            entries.forEach(rules::remove);
            rules.add(folder);
          }
        });
  }

  private static boolean isCovered(EgressRule rule, Set<EgressRule> rules) {
    return IntStream.rangeClosed(0, Math.min(rule.path().size(), DEEPEST))
        .mapToObj(depth -> rule.path().subList(0, depth))
        .flatMap(
            path -> List.of(rule.methods(), Set.<String>of()).stream().map(m -> rule.with(m, path)))
        .anyMatch(wider -> !wider.equals(rule) && rules.contains(wider));
  }
}
