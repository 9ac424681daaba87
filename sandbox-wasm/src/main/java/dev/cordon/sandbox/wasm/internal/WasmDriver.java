package dev.cordon.sandbox.wasm.internal;

import dev.cordon.sandbox.Capabilities;
import dev.cordon.sandbox.Command;
import dev.cordon.sandbox.SandboxException;
import dev.cordon.sandbox.SandboxSpec;
import dev.cordon.sandbox.Snippet;
import dev.cordon.sandbox.core.internal.PythonProgram;
import dev.cordon.sandbox.core.internal.backend.RuntimeDriver;
import dev.cordon.sandbox.core.internal.channel.Message;
import dev.cordon.sandbox.core.spi.Boot;
import dev.cordon.sandbox.core.spi.Machine;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/** Starts a JVM for each sandbox, and refuses what WebAssembly cannot do. */
public final class WasmDriver implements RuntimeDriver {
  /** The programs that every sandbox has. */
  public static final List<String> BUILT_IN = List.of("python3", "python", "js");

  private static final Capabilities CAPABILITIES =
      Capabilities.builder(
              "WebAssembly", Capabilities.Isolation.WEBASSEMBLY, Capabilities.Enforcement.RUNTIME)
          .features(Capabilities.Feature.PRIVATE_NETWORKS)
          .build();

  private final byte[] preamble;
  private final String programs;
  private final ClassPath classPath = new ClassPath(WasmDriver.class.getClassLoader());

  public WasmDriver(Map<String, byte[]> modules) {
    Message all = Message.of("modules");
    modules.forEach((name, wasm) -> all.with("name", name).with("content", wasm));
    preamble = all.encodeSized();
    programs =
        Stream.concat(Stream.of("python3", "js"), modules.keySet().stream())
            .collect(Collectors.joining(", "));
  }

  @Override
  public Capabilities capabilities() {
    return CAPABILITIES;
  }

  @Override
  public void check() {
    ChildJvm.launcher();
    classPath.get();
  }

  @Override
  public Machine boot(Boot boot) {
    refuseImage(boot.image());
    return new ChildJvm(classPath.get(), boot.limits());
  }

  @Override
  public byte[] preamble() {
    return preamble;
  }

  @Override
  public void requireFit(SandboxSpec spec) {
    refuseImage(spec.image());
    if (spec.workspace().isPresent()) {
      throw unsupported("keep a lasting workspace. Download the files before the session ends");
    }
  }

  private static void refuseImage(Optional<String> image) {
    if (image.isPresent()) {
      throw unsupported("run an image. Take it out of the spec");
    }
  }

  @Override
  public void requireFit(Command command) {
    if (command.shellLine().isPresent()) {
      throw unsupported(
          "run a command line, since it has no shell. Use runCode, or Command.argv with one of "
              + programs);
    }
    if (command.terminal().isPresent()) {
      throw unsupported("give a command a terminal. Run it without one");
    }
  }

  @Override
  public void requireFit(Snippet snippet) {
    if (snippet.language() == Snippet.Language.BASH) {
      throw unsupported("run Bash, since it has no shell. Write Python or JavaScript");
    }
  }

  @Override
  public SandboxException noPorts() {
    return unsupported("forward a port, since its code has no sockets. Pass data as files");
  }

  private static SandboxException unsupported(String what) {
    return new SandboxException(
        SandboxException.Code.UNSUPPORTED,
        "WebAssembly cannot " + what + ", or use another backend.");
  }

  @Override
  public Snippet warmUp() {
    return Snippet.of(
            Snippet.Language.JAVASCRIPT,
            PythonProgram.resource(WasmDriver.class, "wasm/warm-up.js"))
        .build();
  }

  @Override
  public void close() {
    classPath.close();
  }
}
