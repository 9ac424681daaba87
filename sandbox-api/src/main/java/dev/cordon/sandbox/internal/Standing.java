package dev.cordon.sandbox.internal;

import dev.cordon.sandbox.Denial;
import java.util.List;
import java.util.Optional;

/** Where one grant stands at one moment. */
public record Standing(String name, List<EgressRule> scope, boolean live, boolean revoked) {
  /** Says why a request may not present this grant's stand-in, if it may not. */
  public Optional<Denial> objection(EgressRequest request) {
    if (!live) {
      return Optional.of(ended(request.host()));
    }
    if (scope.stream().noneMatch(rule -> rule.allows(request))) {
      return Optional.of(
          Ruling.denial(
              Denial.Reason.OUT_OF_SCOPE,
              request.host(),
              name + " cannot be used for " + request + ". Its scope is " + scope + "."));
    }
    return Optional.empty();
  }

  Denial ended(Host host) {
    return Ruling.denial(
        Denial.Reason.GRANT_ENDED,
        host,
        "The grant of "
            + name
            + " for "
            + host
            + (revoked ? " was revoked" : " has expired")
            + ", so trying again will not help.");
  }
}
