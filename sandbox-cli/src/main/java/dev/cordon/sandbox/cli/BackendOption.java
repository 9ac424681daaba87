package dev.cordon.sandbox.cli;

import dev.cordon.sandbox.core.Backend;
import dev.cordon.sandbox.core.internal.backend.LocalBackend;
import dev.cordon.sandbox.docker.Docker;
import dev.cordon.sandbox.gvisor.Gvisor;
import dev.cordon.sandbox.internal.Require;
import dev.cordon.sandbox.internal.Text;
import dev.cordon.sandbox.microvm.MicroVm;
import dev.cordon.sandbox.wasm.Wasm;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Option;

/** The option that says where sandboxes run. */
final class BackendOption {
  @Option(
      names = "--backend",
      paramLabel = "NAME",
      description =
          "gvisor, docker, wasm or microvm. Default: gvisor, or docker where there is no runsc at"
              + " all.")
  private @Nullable String name;

  @Option(
      names = "--emulate",
      description = "Runs a microvm without KVM. That is slow, and only for tests.")
  private boolean emulate;

  boolean isNamed() {
    return name != null;
  }

  boolean isEmulated() {
    return emulate;
  }

  /** Returns the name of the backend, and says so if it is Docker and nobody asked for that. */
  String chosen() {
    if (name == null) {
      name = LocalBackend.choose().name();
      if (name.equals("docker")) {
        Cordon.say("there is no runsc on this machine, so this runs in Docker");
      }
    }
    Require.that(
        name.matches("gvisor|docker|wasm|microvm"),
        "There is no backend " + Text.quote(name) + ". Choose gvisor, docker, wasm or microvm.");
    Require.that(!emulate || name.equals("microvm"), "--emulate needs --backend microvm.");
    return name;
  }

  Backend backend() {
    return switch (chosen()) {
      case "docker" -> Docker.local();
      case "wasm" -> Wasm.embedded();
      case "microvm" -> emulate ? MicroVm.builder().emulate().build() : MicroVm.local();
      default -> Gvisor.builder().onPull(ImagesCommand.progress()).build();
    };
  }
}
