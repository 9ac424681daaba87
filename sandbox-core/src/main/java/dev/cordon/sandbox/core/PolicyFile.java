package dev.cordon.sandbox.core;

import dev.cordon.sandbox.Ceiling;
import dev.cordon.sandbox.SandboxException;
import dev.cordon.sandbox.SandboxSpec;
import dev.cordon.sandbox.core.internal.policy.CeilingFormat;
import dev.cordon.sandbox.core.internal.policy.SpecFormat;
import java.nio.file.Path;

/**
 * Reads a policy or a ceiling from a YAML or JSON file.
 *
 * <pre>{@code
 * SandboxSpec spec = PolicyFile.read(Path.of("policy.yaml")).agent("analyst").build();
 * }</pre>
 *
 * <p>A file is taken whole or refused: nothing in it is skipped or guessed at. {@code
 * docs/policy.md} describes the format.
 */
public final class PolicyFile {
  private PolicyFile() {}

  /**
   * Returns a builder with all that the file says. It still needs an {@code agent}. The variables
   * and trust files that the policy names are read now.
   *
   * @throws SandboxException with {@code INVALID_ARGUMENT}, naming the file, the line and the cure
   */
  public static SandboxSpec.Builder read(Path file) {
    return SpecFormat.read(file);
  }

  /**
   * Returns the ceiling in a file. The variables that it names need not be set.
   *
   * @throws SandboxException with {@code INVALID_ARGUMENT}, naming the file, the line and the cure
   */
  public static Ceiling readCeiling(Path file) {
    return CeilingFormat.read(file);
  }
}
