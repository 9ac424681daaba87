package dev.cordon.sandbox.core.internal.audit;

import java.util.Locale;

/** What became of a question, a connection or a request. */
public enum Decision {
  ALLOWED,
  DENIED,
  CLOSED,
  /** The attempt went to the gateway, which has an event of its own for it. */
  RELAYED,
  /** The name got a stand-in address, so that the approver can be asked about a connection. */
  DEFERRED,
  /** The attempt stayed inside the sandbox. */
  LOCAL;

  @Override
  public String toString() {
    return name().toLowerCase(Locale.ROOT);
  }
}
