package dev.cordon.examples.testkit;

import dev.cordon.sandbox.CodeResult;
import dev.cordon.sandbox.SandboxProvider;
import dev.cordon.sandbox.SandboxSession;
import dev.cordon.sandbox.SandboxSpec;

/** Draws a chart of sales in a sandbox. It takes any provider, so a test can give it a fake. */
public final class SalesChart {
  private static final SandboxSpec SPEC =
      SandboxSpec.builder().agent("sales-chart").allow("GET rates.example.com/v1").build();

  private final SandboxProvider sandboxes;

  public SalesChart(SandboxProvider sandboxes) {
    this.sandboxes = sandboxes;
  }

  /** Runs a model's code on the data, and returns the first chart as PNG. */
  public byte[] draw(String csv, String code) {
    try (SandboxSession session = sandboxes.open(SPEC)) {
      session.files().write("sales.csv", csv);
      CodeResult result = session.runCode(code);
      if (!result.succeeded()) {
        throw new IllegalStateException(
            result.denials().isEmpty() ? result.explanation() : result.denials().get(0).message());
      }
      return result.outputs().stream()
          .flatMap(output -> output.bytes("image/png").stream())
          .findFirst()
          .orElseThrow(() -> new IllegalStateException("The code drew no chart."));
    }
  }
}
