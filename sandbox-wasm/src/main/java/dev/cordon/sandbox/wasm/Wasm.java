package dev.cordon.sandbox.wasm;

import dev.cordon.sandbox.core.Backend;
import dev.cordon.sandbox.core.spi.Driver;
import dev.cordon.sandbox.internal.Require;
import dev.cordon.sandbox.internal.Text;
import dev.cordon.sandbox.wasm.internal.WasmDriver;
import java.util.Arrays;
import java.util.Map;
import java.util.TreeMap;

/**
 * Runs Python, JavaScript and WASI modules as WebAssembly, with nothing installed but a JDK.
 *
 * <pre>{@code
 * try (Sandboxes sandboxes = Sandboxes.builder(Wasm.embedded()).build();
 *     SandboxSession session = sandboxes.open(SandboxSpec.builder().agent("analyst").build())) {
 *   System.out.print(session.runCode("print(6 * 7)").stdout());
 * }
 * }</pre>
 *
 * <p>Each session gets a JVM of its own, which dies with the application. There is no shell, no
 * socket and no way to install a package.
 */
public final class Wasm implements Backend {
  private final Map<String, byte[]> modules;

  private Wasm(Map<String, byte[]> modules) {
    this.modules = modules;
  }

  /** Returns the backend with its two programs, {@code python3} and {@code js}. */
  public static Wasm embedded() {
    return builder().build();
  }

  /** Starts a backend that has WASI modules of the application's too. */
  public static Builder builder() {
    return new Builder();
  }

  @Override
  public Driver newDriver() {
    return new WasmDriver(modules);
  }

  /** Builds {@link Wasm}. */
  public static final class Builder {
    private static final byte[] HEADER = {0, 'a', 's', 'm', 1, 0, 0, 0};
    private static final int MOST_BYTES = 64 << 20;

    private final Map<String, byte[]> modules = new TreeMap<>();

    private Builder() {}

    /**
     * Adds a command of WASI preview 1, which {@code exec(Command.argv(name, ...))} then runs. All
     * modules together may have 64 MiB.
     */
    public Builder module(String name, byte[] wasm) {
      Require.that(
          Require.given(name, "A module's name").matches("\\w[\\w.+-]{0,63}"),
          "A module's name has up to 64 letters, digits, dots, _, + and -, unlike "
              + Text.quote(name)
              + ".");
      Require.that(
          !modules.containsKey(name) && !WasmDriver.BUILT_IN.contains(name),
          "There is a program named " + name + " already. Give the module another name.");
      Require.that(
          Require.given(wasm, "A module").length >= HEADER.length
              && Arrays.equals(wasm, 0, HEADER.length, HEADER, 0, HEADER.length),
          "The module " + name + " is not a core WebAssembly binary. Build it for wasm32-wasip1.");
      Require.that(
          modules.values().stream().mapToLong(each -> each.length).sum() + wasm.length
              <= MOST_BYTES,
          "With " + name + ", the modules have more than 64 MiB. Strip them, or add fewer.");
      modules.put(name, wasm.clone());
      return this;
    }

    /** Returns the backend. Nothing is started yet. */
    public Wasm build() {
      return new Wasm(new TreeMap<>(modules));
    }
  }
}
