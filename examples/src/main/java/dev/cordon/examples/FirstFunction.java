package dev.cordon.examples;

import dev.cordon.sandbox.HostFunction;
import dev.cordon.sandbox.SandboxSession;
import dev.cordon.sandbox.SandboxSpec;
import dev.cordon.sandbox.core.Backend;
import dev.cordon.sandbox.core.Sandboxes;

/** The first lines of the guide to host functions. */
public final class FirstFunction {
  private FirstFunction() {}

  /** Has Python in a sandbox call Java in this JVM. */
  public static void main(String[] args) {
    record Query(long id) {}
    String schema = "{\"properties\": {\"id\": {\"type\": \"integer\"}}, \"required\": [\"id\"]}";
    HostFunction.Handler orders =
        call -> "{\"total\": " + 6 * call.arguments(Query.class).id() + "}";
    HostFunction find = HostFunction.of("find_order", "Looks an order up", schema, orders);
    SandboxSpec spec = SandboxSpec.builder().agent("support").function(find).build();
    try (Sandboxes sandboxes = Sandboxes.builder(Backend.local()).build();
        SandboxSession session = sandboxes.open(spec)) {
      String code = "from cordon import find_order; find_order(id=7)";
      System.out.println(session.runCode(code).text()); // {'total': 42}
    }
  }
}
