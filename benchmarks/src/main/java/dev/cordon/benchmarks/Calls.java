package dev.cordon.benchmarks;

import static dev.cordon.benchmarks.Bench.SPEC;
import static dev.cordon.benchmarks.Bench.expect;
import static dev.cordon.benchmarks.Series.interleaved;
import static dev.cordon.benchmarks.Series.millis;

import dev.cordon.sandbox.CodeResult;
import dev.cordon.sandbox.HostFunction;
import dev.cordon.sandbox.SandboxSession;
import dev.cordon.sandbox.core.Sandboxes;

/** The row for a call of a host function, whose baseline is a fixed millisecond. */
final class Calls {
  private static final int CALLS = 1000;
  private static final String SCHEMA =
      "{\"type\": \"object\", \"properties\": {\"id\": {\"type\": \"integer\"}}, \"required\":"
          + " [\"id\"]}";
  private static final String CODE =
      "from cordon import find_order\nsum(find_order(id=n)['id'] for n in range(%d))"
          .formatted(CALLS);

  private Calls() {}

  static void function(Bench bench) throws Exception {
    HostFunction find =
        HostFunction.of("find_order", "Looks an order up", SCHEMA, HostFunction.Call::arguments);
    try (Sandboxes sandboxes = bench.audited().build();
        SandboxSession session = sandboxes.open(SPEC.toBuilder().function(find).build())) {
      Series.Work loop =
          () -> {
            CodeResult result = session.runCode(CODE);
            expect(result.text().equals("" + CALLS * (CALLS - 1) / 2), result);
          };
      session.runCode("pass");
      Series first = Series.of(millis(loop) / CALLS);
      var sides = interleaved(2, 15, () -> millis(loop) / CALLS, () -> 1);
      bench.table.atMost(1, "function", "ms", sides.get(0), sides.get(1));
      bench.table.alone("function, first", first);
    }
  }
}
