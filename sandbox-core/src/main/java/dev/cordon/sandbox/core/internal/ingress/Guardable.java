package dev.cordon.sandbox.core.internal.ingress;

/** A forwarded port that can demand a token. */
public interface Guardable {
  /** Whether a port keeps its number to itself at ::1, where a browser tries the link first. */
  enum Claim {
    /** It does, or the machine has no such address. */
    HELD,
    /** This JVM cannot bind there, though others may. The port serves, but must have no link. */
    OUT_OF_REACH,
    /** Another program has it, so the port has closed. */
    TAKEN
  }

  /** Is called before the port serves. */
  Claim demand(PortToken token);
}
