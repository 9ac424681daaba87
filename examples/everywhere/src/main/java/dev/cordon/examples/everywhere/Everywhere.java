package dev.cordon.examples.everywhere;

import dev.cordon.sandbox.CodeResult;
import dev.cordon.sandbox.HostFunction;
import dev.cordon.sandbox.SandboxException;
import dev.cordon.sandbox.SandboxSession;
import dev.cordon.sandbox.SandboxSpec;
import dev.cordon.sandbox.core.Backend;
import dev.cordon.sandbox.core.Sandboxes;
import dev.cordon.sandbox.daytona.Daytona;
import dev.cordon.sandbox.docker.Docker;
import dev.cordon.sandbox.e2b.E2b;
import dev.cordon.sandbox.gvisor.Gvisor;
import dev.cordon.sandbox.kubernetes.Kubernetes;
import dev.cordon.sandbox.microvm.MicroVm;
import dev.cordon.sandbox.wasm.Wasm;

/** Runs the same spec and the same code on each backend that its arguments name. */
public final class Everywhere {
  private static final String NAMES = "gvisor, docker, microvm, wasm, kubernetes, e2b, daytona";

  private static final SandboxSpec SPEC =
      SandboxSpec.builder()
          .agent("analyst")
          .allow("GET api.example.com")
          .function(HostFunction.of("price", "Gives the price", "{}", call -> "7"))
          .build();

  private Everywhere() {}

  /** Prints a line for each backend: what happened, or why it could not be used. */
  public static void main(String[] names) {
    if (names.length == 0) {
      System.out.println("Name one or more backends: " + NAMES);
    }
    for (String name : names) {
      try {
        System.out.println(name + ": " + runOn(backend(name)));
      } catch (SandboxException e) {
        System.out.println(name + ": " + e.getMessage());
      }
    }
  }

  private static Backend backend(String name) {
    return switch (name) {
      case "gvisor" -> Gvisor.local();
      case "docker" -> Docker.local();
      case "microvm" -> MicroVm.local();
      case "wasm" -> Wasm.embedded();
      case "kubernetes" -> Kubernetes.builder().image("python:3.13-trixie").build();
      case "e2b" -> E2b.hosted();
      case "daytona" -> Daytona.hosted();
      default -> throw new IllegalArgumentException("No backend " + name + " among " + NAMES);
    };
  }

  /** Uses a file and a host function, and is denied a host. */
  static String runOn(Backend backend) {
    try (Sandboxes sandboxes = Sandboxes.builder(backend).build();
        SandboxSession session = sandboxes.open(SPEC)) {
      session.files().write("count.txt", "6");
      session.runCode("from cordon import price; from urllib.request import urlopen");
      CodeResult total = session.runCode("int(open('count.txt').read()) * price()");
      CodeResult leak = session.runCode("urlopen('https://evil.test')");
      return "%s under %s, and %s was denied"
          .formatted(
              total.text(), session.capabilities().isolation(), leak.denials().get(0).target());
    }
  }
}
