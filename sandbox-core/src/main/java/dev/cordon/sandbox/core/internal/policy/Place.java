package dev.cordon.sandbox.core.internal.policy;

import dev.cordon.sandbox.SandboxException;
import dev.cordon.sandbox.internal.Require;
import dev.cordon.sandbox.internal.Text;
import java.nio.file.Path;
import java.util.function.Supplier;

/** A line of a file, counted from 1. */
record Place(Path file, int line) {
  SandboxException refusal(String message) {
    return Require.invalid(Text.printable(file.toString()) + ", line " + line + ": " + message);
  }

  void require(boolean condition, String message) {
    if (!condition) {
      throw refusal(message);
    }
  }

  /** Runs a step that knows nothing of files, and blames this line if it refuses. */
  <T> T get(Supplier<T> step) {
    try {
      return step.get();
    } catch (SandboxException e) {
      throw refusal(e.getMessage());
    }
  }

  void run(Runnable step) {
    try {
      step.run();
    } catch (SandboxException e) {
      throw refusal(e.getMessage());
    }
  }
}
