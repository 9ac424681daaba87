package dev.cordon.sandbox.core.internal.fleet;

import dev.cordon.sandbox.SandboxException;
import dev.cordon.sandbox.SandboxException.Code;
import dev.cordon.sandbox.Selector;
import java.time.Instant;

/** A kill switch that is on. */
public record Halt(Selector selector, Asker asker, Instant since) {
  /** Leaves out who asked and why, since a model or an end user may read this. */
  String explanation() {
    return explanation(selector);
  }

  public static String explanation(Selector selector) {
    return "The kill switch was set for " + selector + ".";
  }

  public static SandboxException refusal(Selector selector) {
    return new SandboxException(
        Code.HALTED, "The kill switch is on for " + selector + ". Release it to open sessions.");
  }
}
