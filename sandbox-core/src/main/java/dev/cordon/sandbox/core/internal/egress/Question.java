package dev.cordon.sandbox.core.internal.egress;

import dev.cordon.sandbox.ApprovalRequest;
import dev.cordon.sandbox.Denial.Reason;
import dev.cordon.sandbox.Identity;
import dev.cordon.sandbox.core.internal.audit.Details;
import dev.cordon.sandbox.core.internal.audit.Keys;
import dev.cordon.sandbox.internal.EgressRequest;
import dev.cordon.sandbox.internal.EgressRule;
import dev.cordon.sandbox.internal.EgressRule.Scheme;
import dev.cordon.sandbox.internal.RequestPath;
import dev.cordon.sandbox.internal.Text;
import java.util.List;
import java.util.Locale;
import java.util.Set;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/** What an approver is asked: about one request, or with none about one connection. */
record Question(Scheme scheme, Destination to, @Nullable EgressRequest request, boolean webSocket) {
  private static final Set<String> READING = Set.of("GET", "HEAD");

  static Question of(Exchange exchange) {
    return of(exchange.request(), exchange.webSocket());
  }

  static Question of(EgressRequest request, boolean webSocket) {
    Destination to = new Destination(request.host(), request.port());
    return new Question(request.scheme(), to, request, webSocket);
  }

  EgressRule narrowestRule() {
    EgressRule origin = EgressRule.origin(scheme, to.host(), to.port());
    return request == null ? origin : EgressRule.tryParse(request.rule()).orElse(origin);
  }

  /**
   * Returns whether a rule can name the method and all of the path. If not, a yes would allow other
   * methods or paths too. Reading may stop at the {@code /./} that apt sends.
   */
  boolean hasItsOwnRule() {
    if (request == null) {
      return true;
    }
    EgressRule rule = narrowestRule();
    return !rule.methods().isEmpty()
        && RequestPath.nameable(request.path()).filter(rule.path()::equals).isPresent()
        && (READING.contains(request.method()) || !request.path().contains("/./"));
  }

  /**
   * Returns the rule for the whole session. Reading is opened as widely as it may be, or a person
   * would be asked for each file, unless the application itself has confined it to paths there.
   */
  EgressRule sessionRule(Askable askable, List<EgressRule> own) {
    EgressRule narrowest = narrowestRule();
    if (request == null
        || !READING.contains(request.method())
        || own.stream().anyMatch(r -> r.reaches(scheme, to.host(), to.port()) && hasPath(r))) {
      return narrowest;
    }
    return IntStream.rangeClosed(0, narrowest.path().size())
        .mapToObj(depth -> narrowest.path().subList(0, depth))
        .flatMap(
            path ->
                List.of(READING, narrowest.methods()).stream().map(m -> narrowest.with(m, path)))
        .filter(rule -> askable.permits(rule) && EgressRule.tryParse(rule.toString()).isPresent())
        .findFirst()
        .orElse(narrowest);
  }

  private static boolean hasPath(EgressRule rule) {
    return !rule.path().isEmpty();
  }

  ApprovalRequest toRequest(String sessionId, Identity identity, EgressRule rule) {
    ApprovalRequest.Builder asked =
        ApprovalRequest.builder(sessionId, identity, word(), to.host().toString(), to.port());
    if (request != null) {
      asked.request(request.method(), request.path()).webSocket(webSocket);
    }
    return asked.rule(rule.toString()).build();
  }

  Details details() {
    return request == null ? Details.of(Keys.PORT, to.port()) : EgressAudit.details(request);
  }

  /** Returns what stands for it in memory, since a path may be as long as a head. */
  String digest() {
    return Text.sha256(toString());
  }

  Refusal refusal(Reason reason, String why) {
    String what =
        request == null
            ? word() + "://" + to
            : request.method() + " " + word() + "://" + to + Text.inert(request.path());
    return new Refusal(
        reason,
        to.host(),
        what + " is not on the sandbox's allowlist, and " + why,
        narrowestRule().toString());
  }

  private String word() {
    return scheme.name().toLowerCase(Locale.ROOT);
  }
}
