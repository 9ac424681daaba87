package dev.cordon.sandbox.core.internal.ingress;

/** A forwarded port that can demand a token. */
public interface Guardable {
  /**
   * Is called before the port serves. If it cannot keep its address to itself, it closes and
   * returns false.
   */
  boolean demand(PortToken token);
}
