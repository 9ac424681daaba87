package dev.cordon.sandbox.microvm.internal;

import dev.cordon.sandbox.images.internal.CacheFolder;
import dev.cordon.sandbox.images.internal.Tree;
import dev.cordon.sandbox.internal.Text;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;

/** Stands in for QEMU and the kernel, so that no machine starts and nothing comes near KVM. */
final class StandIn {
  private StandIn() {}

  static Path qemu(Path folder, String script) throws IOException {
    String version = "[ \"$1\" != --version ] || exec echo QEMU emulator version 1.2.3\n";
    Path program = Files.writeString(folder.resolve("qemu"), "#!/bin/sh\n" + version + script);
    return Files.setPosixFilePermissions(program, Tree.OPEN);
  }

  static Path kernelFolder(Path folder) throws IOException {
    Path cache = folder.resolve("kernel");
    Path current = Files.createDirectories(CacheFolder.open(cache, "v1").resolve("current"));
    Files.writeString(current.resolve("kernel"), "k");
    Files.writeString(current.resolve("initramfs"), "i");
    Files.writeString(
        current.resolve("kernel.properties"),
        "release=1.0\nkernel=" + Text.sha256("k") + "\ninitramfs=" + Text.sha256("i"));
    return cache;
  }
}
