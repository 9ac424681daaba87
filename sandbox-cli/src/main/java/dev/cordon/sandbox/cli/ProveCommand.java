package dev.cordon.sandbox.cli;

import dev.cordon.sandbox.Ceiling;
import dev.cordon.sandbox.conformance.prove.Proof;
import dev.cordon.sandbox.conformance.prove.ProofReport;
import dev.cordon.sandbox.core.PolicyFile;
import dev.cordon.sandbox.core.Sandboxes;
import dev.cordon.sandbox.internal.Require;
import dev.cordon.sandbox.internal.Text;
import java.io.IOException;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.concurrent.Callable;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;

@Command(
    name = "prove",
    description = {
      "Tries the boundary with benign probes in real sandboxes, and scores what held.",
      "Writes report.html, report.json and proof-events.jsonl."
    },
    sortOptions = false,
    exitCodeListHeading = "Exit codes:%n",
    exitCodeList = {
      "0:every probe that ran passed",
      "1:a probe failed or could not be measured",
      "125:Cordon itself failed"
    })
final class ProveCommand implements Callable<Integer> {
  @Option(
      names = "--out",
      paramLabel = "DIR",
      description = "Where to write. Default: cordon-proof.")
  private Path out = Path.of("cordon-proof");

  @Option(
      names = "--only",
      paramLabel = "PROBE",
      split = ",",
      description = "Runs these alone, such as kernel,token-scope. The rest are not measured.")
  private List<String> only = new ArrayList<>();

  @Option(
      names = "--weight",
      paramLabel = "CATEGORY=N",
      split = ",",
      description =
          "Changes a weight. Defaults: isolation=25, egress=20, secrets=15, logging=15,"
              + " compatibility=10, residency=10, limits=5.")
  private Map<String, Integer> weights = new LinkedHashMap<>();

  @Option(
      names = "--probe-cloud-metadata",
      description =
          "Also sends one request from a sandbox to the real cloud metadata address. That may alert"
              + " your monitoring, so ask first.")
  private boolean cloudMetadata;

  @Option(
      names = "--ceiling",
      paramLabel = "FILE",
      description = "Runs the probes under this ceiling. Those that it refuses are not measured.")
  private @Nullable Path ceiling;

  @Mixin private BackendOption backend = new BackendOption();

  @Override
  public Integer call() throws IOException {
    Sandboxes.Builder sandboxes = Sandboxes.builder(backend.forProof()).platform(new ProofNames());
    Proof.Builder proof =
        Proof.builder(audit -> sandboxes.audit(audit).build()).loopbackName(ProofNames.LOOPBACK);
    if (ceiling != null) {
      Ceiling most = PolicyFile.readCeiling(ceiling);
      sandboxes.ceiling(most);
      proof.ceiling(most);
    }
    if (!only.isEmpty()) {
      proof.only(
          only.stream()
              .map(id -> named("probe", id, Proof.Probe.values()))
              .toArray(Proof.Probe[]::new));
    }
    weights.forEach(
        (id, weight) -> proof.weight(named("category", id, Proof.Category.values()), weight));
    if (cloudMetadata) {
      proof.probeCloudMetadata();
    }
    Proof built = proof.build();
    Cordon.say("running the probes");
    ProofReport report = built.run();
    System.out.print(report.summary());
    report.writeTo(out);
    System.out.println("Report: " + out.resolve("report.html"));
    return report.passed() ? 0 : 1;
  }

  private static <T extends Enum<T>> T named(String kind, String id, T[] constants) {
    List<String> ids =
        Stream.of(constants)
            .map(constant -> constant.name().toLowerCase(Locale.ROOT).replace('_', '-'))
            .toList();
    Require.that(
        ids.contains(id),
        "There is no "
            + kind
            + " "
            + Text.quote(id)
            + ". Choose from "
            + String.join(", ", ids)
            + ".");
    return constants[ids.indexOf(id)];
  }
}
