package dev.cordon.sandbox.core.internal.function;

/** Ends a call. Its message is for the workload. */
final class Refusal extends RuntimeException {
  private static final long serialVersionUID = 1;

  final Reply.Status status;

  Refusal(Reply.Status status, String message) {
    super(message, null, false, false);
    this.status = status;
  }

  static Refusal invalid(String message) {
    return new Refusal(Reply.Status.INVALID, message);
  }

  static Refusal noRoom() {
    return new Refusal(
        Reply.Status.LIMIT,
        "The application has no memory to spare for this call. Send less at once.");
  }
}
