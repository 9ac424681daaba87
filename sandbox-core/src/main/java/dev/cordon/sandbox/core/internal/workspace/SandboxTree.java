package dev.cordon.sandbox.core.internal.workspace;

import dev.cordon.sandbox.core.internal.vault.Draft;
import dev.cordon.sandbox.core.internal.vault.Index;
import java.io.IOException;

/** A sandbox's {@code /workspace} and home folder. It is called by one thread at a time. */
public interface SandboxTree {
  /** Gets ready to describe a sandbox that nothing is restored into, or throws if it cannot. */
  default void start() throws IOException {}

  /** Replaces all that those folders hold with a saved version, but for what mounts cover. */
  void restore(Index saved) throws IOException;

  /** Tells the draft what has changed since the last call, and at first everything. */
  void describe(Draft draft) throws IOException;

  /** Hears that what was last described has not been saved. */
  default void forget() {}
}
