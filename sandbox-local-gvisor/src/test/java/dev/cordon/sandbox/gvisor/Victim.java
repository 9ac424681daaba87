package dev.cordon.sandbox.gvisor;

import dev.cordon.sandbox.AuditEvent;
import dev.cordon.sandbox.Command;
import dev.cordon.sandbox.Limits;
import dev.cordon.sandbox.SandboxException;
import dev.cordon.sandbox.SandboxSession;
import dev.cordon.sandbox.SandboxSpec;
import dev.cordon.sandbox.core.Sandboxes;
import java.io.IOException;
import java.time.Duration;

/** An application to which things happen. */
final class Victim {
  private Victim() {}

  public static void main(String[] args) throws IOException {
    System.out.println("starting");
    Sandboxes sandboxes =
        Sandboxes.builder(Gvisor.local())
            .audit(
                event -> {
                  if (event.type() == AuditEvent.Type.SESSION_ENDED) {
                    System.out.println("ended " + event.details());
                  }
                })
            .build();
    Limits.Builder limits = Limits.builder().lifetime(Duration.ofSeconds(Long.parseLong(args[1])));
    SandboxSpec spec = SandboxSpec.builder().agent("victim").limits(limits.build()).build();
    if (args[0].equals("churn")) {
      new Thread(() -> churn(sandboxes, spec)).start();
      churn(sandboxes, spec);
    }
    SandboxSession session = sandboxes.open(spec);
    session.start(Command.argv("sleep", "600").build());
    System.out.println("open");
    System.in.read();
    if (args[0].equals("again")) {
      try {
        sandboxes.open(spec).close();
      } catch (SandboxException e) {
        System.out.println(e.code());
      }
    }
    System.out.println(session.exec("echo alive").stdout().strip());
  }

  private static void churn(Sandboxes sandboxes, SandboxSpec spec) {
    for (int i = 0; i < 100; i++) {
      System.out.println("opening");
      try (SandboxSession session = sandboxes.open(spec)) {
        System.out.println("running");
        session.exec("head -c 5M /dev/zero >file; setsid sh -c 'while :; do :; done' & sleep .05");
        System.out.println("closing");
      }
    }
  }
}
