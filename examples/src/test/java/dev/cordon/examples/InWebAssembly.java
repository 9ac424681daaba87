package dev.cordon.examples;

import dev.cordon.sandbox.Command;
import dev.cordon.sandbox.SandboxSession;
import dev.cordon.sandbox.SandboxSpec;
import dev.cordon.sandbox.core.Pool;
import dev.cordon.sandbox.core.Sandboxes;
import dev.cordon.sandbox.wasm.Wasm;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;

/** Runs code where nothing is installed but a JDK. */
public final class InWebAssembly {
  private InWebAssembly() {}

  /** Runs two cells of Python. */
  public static void main(String[] args) {
    try (Sandboxes sandboxes = Sandboxes.builder(Wasm.embedded()).build();
        SandboxSession session = sandboxes.open(SandboxSpec.builder().agent("analyst").build())) {
      session.runCode("prices = [19, 23]");
      System.out.println(session.runCode("sum(prices)").text()); // 42
    }
  }

  /** Returns a provider whose sandboxes have started both interpreters in advance. */
  public static Sandboxes pooled() {
    Pool pool = Pool.builder(4).preload("json", "urllib.request").build();
    return Sandboxes.builder(Wasm.embedded()).pool(pool).build();
  }

  /** Runs a module of the application's own on a file. */
  public static String convert(Path module, SandboxSpec spec) throws IOException {
    Wasm wasm = Wasm.builder().module("convert", Files.readAllBytes(module)).build();
    try (Sandboxes sandboxes = Sandboxes.builder(wasm).build();
        SandboxSession session = sandboxes.open(spec)) {
      session.files().write("notes.md", "# Notes");
      return session.exec(Command.argv("convert", "notes.md").build()).stdout();
    }
  }
}
