package dev.cordon.sandbox.cli;

import dev.cordon.sandbox.Capabilities.Isolation;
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
import java.util.Iterator;
import java.util.List;
import java.util.Objects;
import java.util.Optional;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Option;

/** The option that says where sandboxes run. */
final class BackendOption {
  private static final List<String> NAMES =
      List.of("gvisor", "docker", "wasm", "microvm", "kubernetes", "e2b", "daytona");
  private static final List<String> REMOTE = List.of("kubernetes", "e2b", "daytona");

  /** Gives the names to the help. */
  static final class Names implements Iterable<String> {
    @Override
    public Iterator<String> iterator() {
      return NAMES.iterator();
    }
  }

  @Option(
      names = "--backend",
      paramLabel = "NAME",
      completionCandidates = Names.class,
      description =
          "One of ${COMPLETION-CANDIDATES}. Default: gvisor, or docker where there is no runsc at"
              + " all.")
  private @Nullable String name;

  @Option(
      names = "--emulate",
      description = "Runs a microvm without KVM. That is slow, and only for tests.")
  private boolean emulate;

  @Option(
      names = "--isolation",
      paramLabel = "KIND",
      description =
          "States what the sandboxes of kubernetes, e2b or daytona are: shared-kernel,"
              + " user-space-kernel or virtual-machine. It is your word, and demands nothing.")
  private @Nullable String isolation;

  @Option(
      names = "--runtime-class",
      paramLabel = "NAME",
      description = "The RuntimeClass that --isolation describes on kubernetes. Default: gvisor.")
  private @Nullable String runtimeClass;

  boolean isNamed() {
    return name != null;
  }

  /** Refuses a name that is no backend's, and an option that the named backend does not take. */
  void check() {
    String named = Objects.requireNonNullElse(name, "");
    Require.that(
        name == null || NAMES.contains(name),
        "There is no backend " + Text.quote(named) + ". Choose " + anyOf(NAMES) + ".");
    Require.that(!emulate || named.equals("microvm"), "--emulate needs --backend microvm.");
    Require.that(
        isolation == null || REMOTE.contains(named),
        "--isolation needs --backend "
            + anyOf(REMOTE)
            + ". The others know their own isolation."
            + " To demand one, write it in a policy or a ceiling.");
    boolean isCluster = named.equals("kubernetes");
    Require.that(runtimeClass == null || isCluster, "--runtime-class needs --backend kubernetes.");
    Require.that(
        !isCluster || (runtimeClass == null) == (isolation == null),
        "On kubernetes, --isolation says what the --runtime-class is. Give both, or neither.");
  }

  private static String anyOf(List<String> names) {
    int last = names.size() - 1;
    return String.join(", ", names.subList(0, last)) + " or " + names.get(last);
  }

  boolean isEmulated() {
    return emulate;
  }

  /** Returns the name of the backend, and says so if it is Docker and nobody asked for that. */
  String chosen() {
    check();
    if (name == null) {
      name = LocalBackend.choose().name();
      if (name.equals("docker")) {
        Cordon.say("there is no runsc on this machine, so this runs in Docker");
      }
    }
    return name;
  }

  /** Returns the backend, with leave to reach the servers that the proof starts on loopback. */
  Backend forProof() {
    return switch (chosen()) {
      case "e2b" -> e2b().allowPrivateNetworks().build();
      case "daytona" -> daytona().allowPrivateNetworks().build();
      default -> backend();
    };
  }

  Backend backend() {
    return switch (chosen()) {
      case "docker" -> Docker.local();
      case "wasm" -> Wasm.embedded();
      case "microvm" -> emulate ? MicroVm.builder().emulate().build() : MicroVm.local();
      case "kubernetes" -> kubernetes().build();
      case "e2b" -> e2b().build();
      case "daytona" -> daytona().build();
      default -> Gvisor.builder().onPull(ImagesCommand.progress()).build();
    };
  }

  private Kubernetes.Builder kubernetes() {
    Kubernetes.Builder cluster = Kubernetes.builder().image(Options.DEFAULT_IMAGE);
    stated().ifPresent(kind -> cluster.runtimeClass(Objects.requireNonNull(runtimeClass), kind));
    return cluster;
  }

  private E2b.Builder e2b() {
    return stated().map(E2b.builder()::isolation).orElseGet(E2b::builder);
  }

  private Daytona.Builder daytona() {
    return stated().map(Daytona.builder()::isolation).orElseGet(Daytona::builder);
  }

  private Optional<Isolation> stated() {
    return Optional.ofNullable(isolation)
        .map(
            kind ->
                switch (kind) {
                  case "shared-kernel" -> Isolation.SHARED_KERNEL;
                  case "user-space-kernel" -> Isolation.USER_SPACE_KERNEL;
                  case "virtual-machine" -> Isolation.VIRTUAL_MACHINE;
                  default ->
                      throw Require.invalid(
                          "There is no isolation "
                              + Text.quote(kind)
                              + ". Choose shared-kernel, user-space-kernel or virtual-machine.");
                });
  }
}
