package dev.cordon.sandbox.core.internal.function;

import java.util.Locale;

/** What the workload is told of a call, on one line: JSON if all went well, and else a message. */
public record Reply(Status status, String text) {
  /** The libraries in the sandbox give these names to their errors' kinds. */
  public enum Status {
    OK,
    /** The arguments are not acceptable JSON, or do not fit the schema. */
    INVALID,
    /** There is no such function, or no longer. */
    UNAVAILABLE,
    LIMIT,
    /** The handler threw, or returned what is not JSON. */
    FAILED,
    INTERRUPTED;

    @Override
    public String toString() {
      return name().toLowerCase(Locale.ROOT);
    }
  }
}
