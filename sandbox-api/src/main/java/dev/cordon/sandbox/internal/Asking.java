package dev.cordon.sandbox.internal;

import dev.cordon.sandbox.Approver;
import java.time.Duration;
import java.util.List;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** The part of a spec that says who is asked, about what, for how long and how often. */
public record Asking(@Nullable Approver approver, List<String> about, Duration timeout, int limit) {
  /** Its time is under a command's default, so that a result can say that nobody answered. */
  public static final Asking DEFAULT = new Asking(null, List.of(), Duration.ofSeconds(45), 100);

  public Asking withApprover(Approver given) {
    return new Asking(Require.given(given, "An approver"), about, timeout, limit);
  }

  public Asking withRules(String... rules) {
    Stream<String> more = Stream.of(rules).map(rule -> EgressRule.parse(rule).toString());
    return new Asking(
        approver, Stream.concat(about.stream(), more).distinct().toList(), timeout, limit);
  }

  public Asking withTimeout(Duration time) {
    return new Asking(approver, about, Require.positive(time, "askTimeout"), limit);
  }

  public Asking withLimit(int questions) {
    Require.that(
        questions >= 1 && questions <= 100_000,
        "askLimit must be from 1 to 100,000 questions, not " + questions + ".");
    return new Asking(approver, about, timeout, questions);
  }
}
