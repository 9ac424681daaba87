package dev.cordon.examples;

import dev.cordon.sandbox.SandboxSession;
import dev.cordon.sandbox.SandboxSpec;
import dev.cordon.sandbox.core.Sandboxes;
import dev.cordon.sandbox.microvm.MicroVm;

/** Runs a command in a virtual machine on this host. */
public final class InMicroVm {
  private InMicroVm() {}

  /** Prints the release of the guest's kernel. */
  public static void main(String[] args) {
    try (Sandboxes sandboxes = Sandboxes.builder(MicroVm.local()).build();
        SandboxSession session = sandboxes.open(SandboxSpec.builder().agent("analyst").build())) {
      System.out.print(session.exec("uname -r").stdout());
    }
  }
}
