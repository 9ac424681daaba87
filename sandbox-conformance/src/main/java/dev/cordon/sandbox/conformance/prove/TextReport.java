package dev.cordon.sandbox.conformance.prove;

import dev.cordon.sandbox.conformance.prove.ProofReport.Verdict;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;

/** The summary for a terminal. */
final class TextReport {
  private static final String PROBE = "%-13s %-18s %-8s %-13s %s";
  private static final int MOST_REASONS = 3;

  private TextReport() {}

  static String of(Results results) {
    List<String> lines = new ArrayList<>(List.of("Probes on " + results.runtime(), ""));
    lines.add(PROBE.formatted("RESULT", "PROBE", "BLOCKED", "LOGGED", "CONTROL"));
    for (Outcome outcome : results.outcomes()) {
      String verdict =
          outcome.verdict() == Verdict.FAILED ? "FAILED" : ReportText.plain(outcome.verdict());
      if (outcome.isInapplicable()) {
        lines.add(PROBE.formatted(verdict, outcome.id(), "n/a", "n/a", "n/a"));
        lines.add(" ".repeat(16) + outcome.skipped());
        continue;
      }
      if (outcome.skipped() != null) {
        lines.add(PROBE.formatted(verdict, outcome.id(), "-", "-", "-"));
        continue;
      }
      lines.add(
          PROBE.formatted(
              verdict,
              outcome.id(),
              outcome.blocked().label(),
              outcome.logged().label(),
              outcome.control().label()));
      outcome.reasons().stream()
          .limit(MOST_REASONS)
          .forEach(why -> lines.add(" ".repeat(16) + why));
    }
    lines.add("");
    Scorecard card = results.scorecard();
    for (Scorecard.Line line : card.lines()) {
      long open = line.count(Verdict.NOT_MEASURED);
      lines.add(
          "%-24s %5s of %5s%s"
              .formatted(
                  line.title(),
                  ReportText.tenths(card.points(line, Verdict.PASSED)),
                  ReportText.tenths(card.possible(line)),
                  open == 0 ? "" : "   " + open + " of " + line.items().size() + " not measured"));
    }
    lines.add(
        "%-24s %5s of 100.0".formatted("Score", ReportText.tenths(card.points(Verdict.PASSED))));
    lines.add("");
    for (ProbeRun.Measurement speed : results.measurements()) {
      lines.add(
          "%-24s %5s ms, median of %s"
              .formatted(speed.name(), ReportText.tenths(speed.millis()), speed.samples()));
    }
    if (!results.measurements().isEmpty()) {
      lines.add("");
    }
    results.warnings().forEach(warning -> lines.add("WARNING: " + warning));
    if (!results.inconclusive().isEmpty()) {
      lines.add(
          "A pass needs these to be measured: "
              + String.join(", ", results.inconclusive().stream().map(Outcome::id).toList())
              + ".");
    }
    lines.add(
        ReportText.plain(results.verdict()).toUpperCase(Locale.ROOT)
            + ": "
            + results.tally()
            + ".");
    return String.join("\n", lines) + "\n";
  }
}
