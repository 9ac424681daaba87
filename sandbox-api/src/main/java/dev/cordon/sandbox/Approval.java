package dev.cordon.sandbox;

import dev.cordon.sandbox.internal.Require;
import dev.cordon.sandbox.internal.ValueObject;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/** An {@link Approver}'s answer. */
public final class Approval extends ValueObject {
  /** What was decided. May gain constants. */
  public enum Kind {
    ONCE,
    SESSION,
    DENIED,
    UNANSWERED
  }

  private final Kind kind;
  private final @Nullable String reason;

  private Approval(Kind kind, @Nullable String reason) {
    this.kind = kind;
    this.reason = reason;
  }

  /**
   * Allows this one HTTP request, or this one connection if the question has no method. Another
   * request on the same connection is asked about again.
   */
  public static Approval once() {
    return new Approval(Kind.ONCE, null);
  }

  /** Adds {@link ApprovalRequest#rule()} to the session's allowlist. */
  public static Approval forSession() {
    return new Approval(Kind.SESSION, null);
  }

  /** Refuses it. The session does not ask the same question again. */
  public static Approval deny() {
    return new Approval(Kind.DENIED, null);
  }

  /** Like {@link #deny()}, with a reason that the workload and the model can read. */
  public static Approval deny(String reason) {
    return new Approval(Kind.DENIED, Require.given(reason, "A reason"));
  }

  /**
   * Denies it because nobody could decide, for a reason that the workload and the model can read.
   * The same question may be asked again.
   */
  public static Approval unanswered(String reason) {
    return new Approval(Kind.UNANSWERED, Require.given(reason, "A reason"));
  }

  /** Returns what was decided. */
  public Kind kind() {
    return kind;
  }

  /** Returns the reason, if one was given. */
  public Optional<String> reason() {
    return Optional.ofNullable(reason);
  }

  @Override
  public String toString() {
    return reason == null ? kind.toString() : kind + ": " + reason;
  }
}
