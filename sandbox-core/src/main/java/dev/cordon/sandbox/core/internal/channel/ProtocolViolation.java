package dev.cordon.sandbox.core.internal.channel;

/** The sandbox sent what no honest supervisor would. It is destroyed for that. */
public final class ProtocolViolation extends RuntimeException {
  private static final long serialVersionUID = 1L;

  /** Takes what was sent, such as "a frame of unknown type 9". */
  public ProtocolViolation(String what) {
    super(what);
  }
}
