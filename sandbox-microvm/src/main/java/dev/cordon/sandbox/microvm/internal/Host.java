package dev.cordon.sandbox.microvm.internal;

import dev.cordon.sandbox.SandboxException;
import dev.cordon.sandbox.core.internal.PythonProgram;
import dev.cordon.sandbox.images.internal.HostImage;
import java.nio.file.Path;

/** What every part of the backend asks of this machine. */
final class Host {
  private Host() {}

  static SandboxException unavailable(String message) {
    return new SandboxException(SandboxException.Code.BACKEND_UNAVAILABLE, message);
  }

  static void requireLinux() {
    String system = System.getProperty("os.name") + " on " + System.getProperty("os.arch");
    if (!system.equals("Linux on amd64")) {
      throw unavailable(
          "A microVM needs Linux on x86-64, and this is " + system + ". Choose another backend.");
    }
  }

  /** Returns how to run one of the backend's scripts on a folder. */
  static ProcessBuilder script(String name, Path folder) {
    String source = PythonProgram.resource(Host.class, "python/microvm/" + name + ".py");
    return new ProcessBuilder(
        HostImage.findPython().toString(), "-I", "-S", "-B", "-c", source, folder.toString());
  }
}
