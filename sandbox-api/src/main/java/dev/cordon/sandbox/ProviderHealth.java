package dev.cordon.sandbox;

import dev.cordon.sandbox.internal.ValueObject;
import java.util.List;

/** Whether a provider could open a session now, as for a readiness check. */
public final class ProviderHealth extends ValueObject {
  /** The verdict. May gain constants. */
  public enum Status {
    /** A backend is set up, and the store answers if there is one. */
    UP,
    /** No backend is set up, or the store fails. */
    DOWN,
    /** The provider is draining or closed. */
    OUT_OF_SERVICE
  }

  private final Status status;
  private final List<String> problems;

  private ProviderHealth(Status status, List<String> problems) {
    this.status = status;
    this.problems = List.copyOf(problems);
  }

  /** Describes a provider's health. For providers and tests. */
  public static ProviderHealth of(Status status, List<String> problems) {
    return new ProviderHealth(status, problems);
  }

  /** Returns the verdict. */
  public Status status() {
    return status;
  }

  /** Says what is wrong. A provider that is up lists the backends that it has to do without. */
  public List<String> problems() {
    return problems;
  }

  @Override
  public String toString() {
    return problems.isEmpty() ? status.name() : status + ": " + String.join(" ", problems);
  }
}
