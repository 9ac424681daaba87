package dev.cordon.sandbox.microvm.internal;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.cordon.sandbox.SandboxException;
import dev.cordon.sandbox.images.internal.HostImage;
import java.io.IOException;
import java.io.InputStream;
import java.io.UncheckedIOException;
import java.util.Objects;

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

  /** Returns how to run one of the backend's scripts, with one argument. */
  static ProcessBuilder script(String name, Object argument) {
    return new ProcessBuilder(
        HostImage.findPython().toString(),
        "-I",
        "-S",
        "-B",
        "-c",
        python(name),
        argument.toString());
  }

  static String python(String name) {
    return resource("/dev/cordon/python/microvm/" + name + ".py");
  }

  static String resource(String path) {
    try (InputStream in = Host.class.getResourceAsStream(path)) {
      return new String(Objects.requireNonNull(in, path + " is missing").readAllBytes(), UTF_8);
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }
}
