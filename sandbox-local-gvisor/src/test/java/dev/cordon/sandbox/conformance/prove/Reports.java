package dev.cordon.sandbox.conformance.prove;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import dev.cordon.sandbox.conformance.prove.Proof.Probe;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.util.EnumMap;
import java.util.Map;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/** Reads a report as its users would, with a parser that shares nothing with the writer. */
final class Reports {
  private Reports() {}

  static JsonNode json(ProofReport report) {
    try {
      return new ObjectMapper().readTree(report.toJson());
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }

  static JsonNode probe(ProofReport report, Probe probe) {
    return json(report).get("probes").get(probe.ordinal());
  }

  /** Lists each probe that ran: "passed", or the findings that are no, or what else it came to. */
  static Map<Probe, String> outcomes(ProofReport report, Probe... ran) {
    Map<Probe, String> outcomes = new EnumMap<>(Probe.class);
    for (Probe probe : ran) {
      JsonNode node = probe(report, probe);
      String wanting =
          Stream.of("blocked", "logged", "control")
              .filter(finding -> node.get(finding).get("answer").asText().equals("no"))
              .collect(Collectors.joining(" "));
      outcomes.put(probe, (node.get("verdict").asText() + " " + wanting).strip());
    }
    return outcomes;
  }
}
