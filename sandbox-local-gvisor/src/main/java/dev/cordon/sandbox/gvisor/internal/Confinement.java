package dev.cordon.sandbox.gvisor.internal;

import static java.nio.charset.StandardCharsets.ISO_8859_1;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;

/** Finds what a container runtime has put in the way of the namespaces that runsc needs. */
final class Confinement {
  private Confinement() {}

  /** Returns each obstacle with its cure, from the files of a process's folder in /proc. */
  static List<String> obstacles(Path process) {
    List<String> found = new ArrayList<>();
    if (read(process.resolve("status")).contains("\nSeccomp:\t2")) {
      found.add(
          "a seccomp filter is on (Docker: --security-opt seccomp=unconfined; Kubernetes:"
              + " seccompProfile Unconfined)");
    }
    if (read(process.resolve("attr/current")).contains("(enforce)")) {
      found.add(
          "an AppArmor profile is on (Docker: --security-opt apparmor=unconfined; Kubernetes:"
              + " appArmorProfile Unconfined)");
    }
    // The kernel gives no new /proc to a process from which a part of the old one is hidden.
    if (read(process.resolve("mountinfo"))
        .lines()
        .map(line -> line.split(" ", -1))
        .anyMatch(
            fields ->
                fields.length > 4
                    && fields[4].startsWith("/proc/")
                    && !fields[4].startsWith("/proc/sys/fs/binfmt_misc"))) {
      found.add(
          "parts of /proc are masked (Docker: --security-opt systempaths=unconfined; Kubernetes:"
              + " procMount Unmasked)");
    }
    return found;
  }

  private static String read(Path file) {
    try {
      return Files.readString(file, ISO_8859_1);
    } catch (IOException notOnThisKernel) {
      return "";
    }
  }
}
