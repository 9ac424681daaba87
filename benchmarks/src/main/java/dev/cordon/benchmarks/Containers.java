package dev.cordon.benchmarks;

import static dev.cordon.benchmarks.Series.interleaved;
import static dev.cordon.benchmarks.Starts.firstCommand;
import static dev.cordon.benchmarks.Starts.firstFromPool;

import dev.cordon.sandbox.Capabilities;
import dev.cordon.sandbox.core.Backend;
import dev.cordon.sandbox.core.Pool;
import dev.cordon.sandbox.core.Sandboxes;
import dev.cordon.sandbox.docker.Docker;
import dev.cordon.sandbox.kubernetes.Kubernetes;
import java.net.URI;
import java.nio.file.Path;
import java.util.List;
import java.util.Objects;

/**
 * Times a first command on the engines of bin/with-docker, or on the cluster of bin/with-cluster.
 * Its argument is "docker" or "kubernetes".
 */
public final class Containers {
  private static final String IMAGE = "images.test/python:1";

  private Containers() {}

  public static void main(String[] args) throws Exception {
    if (args[0].equals("docker")) {
      docker(new Table());
    } else {
      kubernetes(new Table());
    }
  }

  private static Path fromRig(String variable) {
    return Path.of(Objects.requireNonNull(System.getenv(variable), variable));
  }

  private static void docker(Table table) throws Exception {
    // One engine has no runsc, so that Cordon nests gVisor, and one has it as a runtime.
    for (String engine : List.of("plain", "runsc")) {
      String host = "unix://" + fromRig("CORDON_TEST_ENGINES").resolve(engine + ".sock");
      Backend backend =
          Docker.builder()
              .host(URI.create(host))
              .image(IMAGE)
              .runsc(fromRig("CORDON_RUNSC"))
              .build();
      ProcessBuilder plainRun =
          new ProcessBuilder("docker", "-H", host, "run", "--rm", "--network=none", IMAGE, "true")
              .redirectError(ProcessBuilder.Redirect.INHERIT);
      try (Sandboxes cold = Sandboxes.builder(backend).build();
          Sandboxes pooled = pooled(backend)) {
        List<Series> sides =
            interleaved(
                2,
                7,
                () -> firstCommand(cold),
                () -> firstFromPool(pooled),
                () -> Series.millis(() -> Bare.finish(plainRun.start(), new byte[0])));
        String name = engine.equals("plain") ? "Docker, nested" : "Docker, runtime";
        table.beside(name, sides.get(0), sides.get(2));
        table.beside("  from a pool", sides.get(1), sides.get(2));
      }
    }
  }

  private static void kubernetes(Table table) throws Exception {
    Backend backend =
        Kubernetes.builder()
            .kubeconfig(fromRig("CORDON_TEST_CLUSTER").resolve("cordon.yaml"))
            .image("localhost/sandbox:1")
            .runtimeClass("runc", Capabilities.Isolation.SHARED_KERNEL)
            .requestShare(0.1)
            .build();
    try (Sandboxes cold = Sandboxes.builder(backend).build();
        Sandboxes pooled = pooled(backend)) {
      List<Series> sides = interleaved(1, 5, () -> firstCommand(cold), () -> firstFromPool(pooled));
      table.alone("Kubernetes", sides.get(0));
      table.alone("  from a pool", sides.get(1));
    }
  }

  private static Sandboxes pooled(Backend backend) {
    return Sandboxes.builder(backend).pool(Pool.builder(1).build()).build();
  }
}
