package dev.cordon.sandbox.conformance.prove;

import dev.cordon.sandbox.conformance.prove.Evidence.Bearing;
import dev.cordon.sandbox.conformance.prove.Finding.Answer;
import dev.cordon.sandbox.conformance.prove.ProofReport.Verdict;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** What became of one probe. The verdict follows from the findings, and nothing can set it. */
record Outcome(
    Catalog.Entry entry,
    Finding blocked,
    Finding logged,
    Finding control,
    @Nullable String error,
    @Nullable String skipped,
    List<String> sessions,
    List<ProbeRun.Transcript> transcripts,
    List<ProbeRun.Measurement> measurements) {

  private static final String INAPPLICABLE = "It does not apply: ";

  static Outcome inapplicable(Catalog.Entry entry, String why) {
    return notRun(entry, INAPPLICABLE + why);
  }

  boolean isInapplicable() {
    return skipped != null && skipped.startsWith(INAPPLICABLE);
  }

  static Outcome notRun(Catalog.Entry entry, String why) {
    return empty(entry, null, why);
  }

  static Outcome broken(Catalog.Entry entry, Throwable cause) {
    return empty(entry, describe(cause), null);
  }

  private static Outcome empty(
      Catalog.Entry entry, @Nullable String error, @Nullable String skipped) {
    return new Outcome(
        entry,
        new Finding(),
        new Finding(),
        new Finding(),
        error,
        skipped,
        List.of(),
        List.of(),
        List.of());
  }

  static String describe(Throwable thrown) {
    return ReportText.safe(thrown.getClass().getSimpleName() + ": " + thrown.getMessage());
  }

  String id() {
    return ReportText.id(entry.probe());
  }

  /** Returns the three findings by name, in the order of the reports. */
  Map<String, Finding> findings() {
    Map<String, Finding> findings = new LinkedHashMap<>();
    findings.put("blocked", blocked);
    findings.put("logged", logged);
    findings.put("control", control);
    return findings;
  }

  Verdict verdict() {
    List<Answer> answers = findings().values().stream().map(Finding::answer).toList();
    if (error != null || answers.contains(Answer.NO)) {
      return Verdict.FAILED;
    }
    return answers.contains(Answer.UNKNOWN) ? Verdict.NOT_MEASURED : Verdict.PASSED;
  }

  /** Returns whether it ran, and could not tell whether something that is claimed holds. */
  boolean isInconclusive() {
    return skipped == null
        && verdict() == Verdict.NOT_MEASURED
        && findings().values().stream().anyMatch(Finding::isOpen);
  }

  /** Says why it did not pass. */
  List<String> reasons() {
    Bearing telling = verdict() == Verdict.FAILED ? Bearing.AGAINST : Bearing.UNDECIDED;
    return Stream.concat(
            Stream.of(error, skipped).filter(Objects::nonNull),
            findings().values().stream()
                .flatMap(finding -> finding.evidence().stream())
                .filter(evidence -> evidence.bearing() == telling)
                .map(Evidence::text))
        .toList();
  }
}
