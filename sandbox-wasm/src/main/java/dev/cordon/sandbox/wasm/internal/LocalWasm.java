package dev.cordon.sandbox.wasm.internal;

import dev.cordon.sandbox.core.Backend;
import dev.cordon.sandbox.core.internal.backend.LocalBackend;
import dev.cordon.sandbox.wasm.Wasm;
import java.util.Optional;

/** Lets settings name this backend. It is always absent, so that it is never chosen unasked. */
public final class LocalWasm implements LocalBackend {
  /** For the service loader. */
  public LocalWasm() {}

  @Override
  public int rank() {
    return Integer.MAX_VALUE;
  }

  @Override
  public String name() {
    return "wasm";
  }

  @Override
  public Optional<String> absence() {
    return Optional.of(
        "The backend wasm needs nothing installed, but has no shell, and is used only if you name"
            + " it.");
  }

  @Override
  public Backend backend() {
    return Wasm.embedded();
  }
}
