package dev.cordon.sandbox;

import dev.cordon.sandbox.internal.ValueObject;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/** Something that the sandbox tried on the network and was refused. */
public final class Denial extends ValueObject {
  /** Why it was refused. May gain constants. */
  public enum Reason {
    /** No rule allows it. */
    NOT_ALLOWED,
    /** The name is allowed, but its address is private, special or the host's own. */
    ADDRESS_REFUSED,
    /** The SNI or the Host header named another host than the one connected to. */
    HOST_MISMATCH,
    /** The name or the request could be read in more than one way, or not at all. */
    MALFORMED,
    /** A stand-in token was used outside its scope. */
    OUT_OF_SCOPE,
    /** A stand-in token was used after its grant expired or was revoked. */
    GRANT_ENDED,
    /** The credential's source gave no usable secret. */
    SOURCE_FAILED,
    /** The exchange could have carried a secret back in a form that cannot be scrubbed. */
    UNSCRUBBABLE,
    /** The server's certificate was not trusted. */
    UNTRUSTED_SERVER,
    /** Policy allows it, but the server could not be found or reached. */
    UNREACHABLE,
    /** A cap on connections, on the memory that they hold or on DNS questions was reached. */
    LIMIT,
    /** A stand-in was sent outside its declared place. The request went on, with the stand-in. */
    NOT_SWAPPED,
    /** A range could have held a part of a secret. The request went on, and asked for the whole. */
    RANGE_DROPPED,
    /** The gateway cannot sign the request, as it cannot a presigned URL. */
    UNSIGNABLE,
    /** No rule allows it, and the approver refused it. */
    REFUSED,
    /** No rule allows it, and the approver gave no answer while the connection was held. */
    UNANSWERED
  }

  private final Reason reason;
  private final String target;
  private final String message;
  private final @Nullable String rule;

  private Denial(Reason reason, String target, String message, @Nullable String rule) {
    this.reason = reason;
    this.target = target;
    this.message = message;
    this.rule = rule;
  }

  /** Describes a denial. For providers and tests. */
  public static Denial of(Reason reason, String target, String message, @Nullable String rule) {
    return new Denial(reason, target, message, rule);
  }

  /** Returns why it was refused. */
  public Reason reason() {
    return reason;
  }

  /** Returns the host that was aimed at. */
  public String target() {
    return target;
  }

  /** Explains the denial to a person or a model. It holds no control character. */
  public String message() {
    return message;
  }

  /**
   * Returns the narrowest rule that is known to allow it, where one would. If the sandbox never
   * showed which scheme or port it wanted, the rule has the usual ones, and the message says so.
   */
  public Optional<String> rule() {
    return Optional.ofNullable(rule);
  }

  @Override
  public String toString() {
    return message;
  }
}
