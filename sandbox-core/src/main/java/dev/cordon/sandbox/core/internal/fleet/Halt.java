package dev.cordon.sandbox.core.internal.fleet;

import dev.cordon.sandbox.SandboxException;
import dev.cordon.sandbox.SandboxException.Code;
import dev.cordon.sandbox.Selector;
import java.time.Instant;

/** A kill switch that is on. */
public record Halt(Selector selector, Asker asker, Instant since) {
  String explanation() {
    return "The kill switch was set for " + selector + " by " + asker + ".";
  }

  SandboxException refusal() {
    return new SandboxException(
        Code.HALTED, "The kill switch is on for " + selector + ". Release it to open sessions.");
  }
}
