package dev.cordon.examples;

import dev.cordon.sandbox.Approval;
import dev.cordon.sandbox.Approver;
import dev.cordon.sandbox.ExecResult;
import dev.cordon.sandbox.SandboxSession;
import dev.cordon.sandbox.SandboxSpec;
import dev.cordon.sandbox.core.Backend;
import dev.cordon.sandbox.core.Sandboxes;

/** The example of approval.md. */
public final class Approving {
  private Approving() {}

  /** Puts a request that no rule allows to an approver, which refuses it. */
  public static void main(String[] args) {
    Approver approver = request -> Approval.deny("Use the mirror, not " + request.host() + ".");
    SandboxSpec spec = SandboxSpec.builder().agent("analyst").approver(approver).build();
    try (Sandboxes sandboxes = Sandboxes.builder(Backend.local()).build();
        SandboxSession session = sandboxes.open(spec)) {
      ExecResult result = session.exec("curl http://files.test/rates.csv");
      System.out.println(result.denials()); // [GET http://files.test:80/rates.csv is not on ...]
    }
  }
}
