package dev.cordon.sandbox.core.internal.backend;

import dev.cordon.sandbox.Command;
import dev.cordon.sandbox.SandboxException;
import dev.cordon.sandbox.SandboxSpec;
import dev.cordon.sandbox.Snippet;
import dev.cordon.sandbox.core.spi.Driver;

/**
 * A driver whose machine is a language runtime and not Linux. The runtime has a supervisor and
 * interpreters of its own, which speak the same protocols and are trusted no further.
 */
public interface RuntimeDriver extends Driver {
  /** The command that starts an interpreter. Its one argument is the name of a language. */
  String INTERPRETER = "/run/cordon/interpreter";

  /** Returns what a machine must be sent before the channel begins. */
  byte[] preamble();

  /** Throws {@code UNSUPPORTED}, naming what the capabilities have no word for. */
  void requireFit(SandboxSpec spec);

  void requireFit(Command command);

  void requireFit(Snippet snippet);

  /** Returns why no port can be forwarded. */
  SandboxException noPorts();

  /** Returns the code that a pooled machine runs while it waits. It must leave no state. */
  Snippet warmUp();
}
