package dev.cordon.sandbox.core.internal.egress;

import dev.cordon.sandbox.Denial;
import dev.cordon.sandbox.internal.EgressRequest;
import dev.cordon.sandbox.internal.Host;

/** Hears what the gateway lets out and what it denies, as the rules saw it. It must not block. */
public interface Observer {
  Observer NONE = new Observer() {};

  /** A disguised request could pass for another, so no rule with a method or a path allows it. */
  default void sent(EgressRequest request, boolean disguised) {}

  default void connectedRaw(Host host, int port) {}

  default void denied(Denial denial) {}
}
