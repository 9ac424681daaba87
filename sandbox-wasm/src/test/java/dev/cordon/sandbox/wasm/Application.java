package dev.cordon.sandbox.wasm;

import dev.cordon.sandbox.SandboxSession;
import dev.cordon.sandbox.SandboxSpec;
import dev.cordon.sandbox.Snippet;
import dev.cordon.sandbox.core.Sandboxes;

/** Runs some code, says which process ran it, and waits to be killed. */
public final class Application {
  private Application() {}

  public static void main(String[] args) {
    Sandboxes sandboxes = Sandboxes.builder(Wasm.embedded()).build();
    SandboxSession session = sandboxes.open(SandboxSpec.builder().agent("test").build());
    String spin = "console.log(6 * 7); for (;;);";
    session.runCode(
        Snippet.of(Snippet.Language.JAVASCRIPT, spin).onStdout(System.out::print).build());
  }
}
