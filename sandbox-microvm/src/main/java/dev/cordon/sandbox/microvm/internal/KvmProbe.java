package dev.cordon.sandbox.microvm.internal;

import dev.cordon.sandbox.core.spi.Remains;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.Optional;
import java.util.function.Function;

/**
 * Finds out whether KVM works, by booting a machine on it. Only QEMU opens the device, so a KVM
 * that hangs holds no thread of the JVM.
 */
final class KvmProbe {
  private static final Duration BEFORE_TRYING_AGAIN = Duration.ofSeconds(30);
  private static final Duration TIME_TO_DIE = Duration.ofSeconds(2);
  private static final String OR_ELSE = " Or choose another backend, such as gVisor.";

  private final Path device;
  private final Duration patience;
  private boolean tried;
  private long triedAt;
  private Optional<String> failure = Optional.empty();

  KvmProbe(Path device, Duration patience) {
    this.device = device;
    this.patience = patience;
  }

  void requireDevice() {
    if (Files.notExists(device)) {
      throw Host.unavailable(
          "A microVM needs KVM, and there is no "
              + device
              + ". Turn virtualisation on in the firmware, or nested virtualisation in a cloud, and"
              + " give a container the device."
              + OR_ELSE);
    }
    if (!Files.isReadable(device) || !Files.isWritable(device)) {
      throw Host.unavailable(
          "A microVM needs KVM, and this user may not use "
              + device
              + ". Add the user to the group kvm, and log in again.");
    }
  }

  /** Takes what starts a machine whose Python has the given arguments. */
  synchronized void requireWorking(Function<List<String>, QemuMachine> starter) {
    // A failure is remembered for a while, or every caller would wait for a trial of its own.
    if (!tried
        || (failure.isPresent() && System.nanoTime() - triedAt > BEFORE_TRYING_AGAIN.toNanos())) {
      failure = attempt(starter.apply(List.of("-I", "-S", "-c", "print('up')")));
      triedAt = System.nanoTime();
      tried = true;
    }
    if (failure.isPresent()) {
      throw Host.unavailable(failure.get());
    }
  }

  private Optional<String> attempt(QemuMachine machine) {
    Optional<String> line = machine.line(patience);
    Remains remains = machine.destroy(TIME_TO_DIE);
    if (line.isEmpty()) {
      return Optional.of(
          "KVM does not work here: a trial machine did not come up in "
              + patience.toSeconds()
              + "s. If this host is itself a virtual machine, check its nested virtualisation."
              + OR_ELSE
              + remains.failures().values().stream().findAny().map(left -> " " + left).orElse(""));
    }
    return line.get().equals("up")
        ? Optional.empty()
        : Optional.of(
            "A trial machine on KVM ended with %s. QEMU never runs as root, so check that %s belongs to the group kvm, with mode 660."
                .formatted(Quoting.quote(remains.lastWords()), device));
  }
}
