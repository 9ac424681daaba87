package dev.cordon.sandbox.cli;

import dev.cordon.sandbox.core.Backend;
import dev.cordon.sandbox.core.internal.backend.LocalBackend;
import dev.cordon.sandbox.daytona.Daytona;
import dev.cordon.sandbox.docker.Docker;
import dev.cordon.sandbox.docker.internal.Options;
import dev.cordon.sandbox.e2b.E2b;
import dev.cordon.sandbox.gvisor.Gvisor;
import dev.cordon.sandbox.internal.Require;
import dev.cordon.sandbox.internal.Text;
import dev.cordon.sandbox.kubernetes.Kubernetes;
import dev.cordon.sandbox.microvm.MicroVm;
import dev.cordon.sandbox.wasm.Wasm;
import java.util.List;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Option;

/** The option that says where sandboxes run. */
final class BackendOption {
  private static final String NAMES = "gvisor, docker, wasm, microvm, kubernetes, e2b or daytona";

  @Option(
      names = "--backend",
      paramLabel = "NAME",
      description = NAMES + ". Default: gvisor, or docker where there is no runsc at all.")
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
        List.of(NAMES.split(", | or ")).contains(name),
        "There is no backend " + Text.quote(name) + ". Choose " + NAMES + ".");
    Require.that(!emulate || name.equals("microvm"), "--emulate needs --backend microvm.");
    return name;
  }

  /** Returns whether reaching the backend may take a real lookup of a name. */
  boolean isRemote() {
    return name != null && name.matches("kubernetes|e2b|daytona");
  }

  /** Returns the backend, with leave to reach the servers that the proof starts on loopback. */
  Backend forProof() {
    return switch (chosen()) {
      case "e2b" -> E2b.builder().allowPrivateNetworks().build();
      case "daytona" -> Daytona.builder().allowPrivateNetworks().build();
      default -> backend();
    };
  }

  Backend backend() {
    return switch (chosen()) {
      case "docker" -> Docker.local();
      case "wasm" -> Wasm.embedded();
      case "microvm" -> emulate ? MicroVm.builder().emulate().build() : MicroVm.local();
      case "kubernetes" -> Kubernetes.builder().image(Options.DEFAULT_IMAGE).build();
      case "e2b" -> E2b.hosted();
      case "daytona" -> Daytona.hosted();
      default -> Gvisor.builder().onPull(ImagesCommand.progress()).build();
    };
  }
}
