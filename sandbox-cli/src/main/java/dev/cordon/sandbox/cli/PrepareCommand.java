package dev.cordon.sandbox.cli;

import dev.cordon.sandbox.microvm.MicroVm;
import picocli.CommandLine.Command;

@Command(
    name = "prepare",
    description = {
      "Makes the kernel and initramfs of the microvm backend from Debian's current packages.",
      "It installs nothing, and keeps them in CORDON_KERNEL, or else in ~/.cache/cordon/kernel."
    })
final class PrepareCommand implements Runnable {
  @Override
  public void run() {
    Cordon.say("fetching the kernel and BusyBox with apt");
    System.out.println(
        "Prepared Linux "
            + MicroVm.local().prepare()
            + ". Try it with \"cordon doctor --backend microvm\".");
  }
}
