package dev.cordon.sandbox.kubernetes;

import dev.cordon.sandbox.Command;
import dev.cordon.sandbox.SandboxSession;
import dev.cordon.sandbox.SandboxSpec;
import dev.cordon.sandbox.core.Sandboxes;
import java.io.IOException;

/** An application that is killed with one session running, and another waiting for its node. */
final class Victim {
  private Victim() {}

  public static void main(String[] args) throws IOException {
    SandboxSpec spec = SandboxSpec.builder().agent("victim").build();
    Kubernetes.Builder backend = TestCluster.backend().namespace(args[0]);
    SandboxSession session = Sandboxes.builder(backend.build()).build().open(spec);
    session.start(Command.argv("sleep", args[1]).build());
    backend.nodeSelector("example.com/orphans", "yes").waitForNode();
    Sandboxes.builder(backend.build()).build().open(spec);
  }
}
