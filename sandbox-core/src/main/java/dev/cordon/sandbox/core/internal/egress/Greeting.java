package dev.cordon.sandbox.core.internal.egress;

import dev.cordon.sandbox.core.internal.Threads;
import dev.cordon.sandbox.internal.EgressRule.Scheme;
import java.io.IOException;
import java.time.Duration;
import java.util.concurrent.CompletableFuture;

/**
 * Tells by a client's first bytes what to ask an approver, where no rule says what a port speaks.
 */
final class Greeting {
  // A client that has said nothing by then is taken to wait for its server to speak.
  private static final Duration PATIENCE = Duration.ofSeconds(1);
  private static final int LONGEST_METHOD = 16;

  private Greeting() {}

  /** Returns whether to ask about raw TCP, and not about TLS or HTTP. It consumes nothing. */
  static boolean isRaw(Askable askable, Destination to, Transport transport, Wire wire)
      throws IOException {
    if (!askable.reaches(Scheme.TCP, to)) {
      return false;
    }
    if (askable.reachesOnlyRaw(to)) {
      return true;
    }
    // Browsers open connections to these before they have anything to say.
    if (!MissingRule.isWebPort(to.port())) {
      CompletableFuture<Boolean> spoken = new CompletableFuture<>();
      try {
        wire.peek(0);
      } catch (Transport.Idle silent) {
        transport.whenReadable(() -> spoken.complete(true));
        if (!Threads.settle(spoken, PATIENCE)) {
          return true;
        }
      }
    }
    int first = wire.peek(0);
    return first >= 0 && first != ClientHello.FIRST_BYTE && !startsRequest(wire);
  }

  private static boolean startsRequest(Wire wire) throws IOException {
    try {
      int at = 0;
      while (at < LONGEST_METHOD && wire.peek(at) >= 'A' && wire.peek(at) <= 'Z') {
        at++;
      }
      return at > 0
          && wire.peek(at) == ' '
          && (wire.peek(at + 1) == '/' || wire.peek(at + 1) == '*');
    } catch (Transport.Idle tooShort) {
      return false;
    }
  }
}
