package dev.cordon.examples;

import dev.cordon.sandbox.Capabilities;
import dev.cordon.sandbox.SandboxSession;
import dev.cordon.sandbox.SandboxSpec;
import dev.cordon.sandbox.Secret;
import dev.cordon.sandbox.core.Sandboxes;
import dev.cordon.sandbox.daytona.Daytona;
import java.util.Map;
import java.util.Objects;

/** Runs a session on Daytona. It needs an organization's key in {@code $DAYTONA_API_KEY}. */
public final class OnDaytona {
  private OnDaytona() {}

  /** Runs one command in a hosted sandbox. */
  public static void main(String[] args) {
    SandboxSpec spec = SandboxSpec.builder().agent("analyst").build();
    try (Sandboxes sandboxes = Sandboxes.builder(Daytona.hosted()).build();
        SandboxSession session = sandboxes.open(spec)) {
      System.out.print(session.exec("python3 -c 'print(6 * 7)'").stdout()); // 42
    }
  }

  /** Returns a backend of virtual machines, where each tenant pays with its own key. */
  public static Daytona virtualMachines(Map<String, Secret> keys) {
    return Daytona.builder()
        .apiKey(identity -> Objects.requireNonNull(keys.get(identity.tenant().orElseThrow())))
        .snapshot("analyst-vm")
        .isolation(Capabilities.Isolation.VIRTUAL_MACHINE)
        .region("eu")
        .build();
  }
}
