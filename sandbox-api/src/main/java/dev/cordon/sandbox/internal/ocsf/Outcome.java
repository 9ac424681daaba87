package dev.cordon.sandbox.internal.ocsf;

import dev.cordon.sandbox.AuditEvent;
import java.util.Set;

/** How an event turned out, how much it matters, and what Cordon did about it. */
record Outcome(Status status, Severity severity, Disposition disposition) {
  private static final Set<String> ALARMING_ENDS = Set.of("PROTOCOL_VIOLATION", "AUDIT_FAILED");
  private static final Set<String> FORCED_ENDS =
      Set.of("LIMIT", "QUOTA", "STORE_LOST", "SANDBOX_FAILED");
  private static final Outcome DENIED =
      new Outcome(Status.FAILURE, Severity.MEDIUM, Disposition.BLOCKED);

  enum Status {
    UNKNOWN(0, "Unknown"),
    SUCCESS(1, "Success"),
    FAILURE(2, "Failure"),
    // Findings have statuses of their own.
    NEW(1, "New");

    final int id;
    final String caption;

    Status(int id, String caption) {
      this.id = id;
      this.caption = caption;
    }
  }

  enum Severity {
    INFORMATIONAL(1, "Informational"),
    LOW(2, "Low"),
    MEDIUM(3, "Medium"),
    HIGH(4, "High");

    final int id;
    final String caption;

    Severity(int id, String caption) {
      this.id = id;
      this.caption = caption;
    }
  }

  enum Disposition {
    ALLOWED(1, "Allowed", 1, "Allowed"),
    BLOCKED(2, "Blocked", 2, "Denied"),
    LOGGED(17, "Logged", 3, "Observed");

    final int id;
    final String caption;
    final int actionId;
    final String action;

    Disposition(int id, String caption, int actionId, String action) {
      this.id = id;
      this.caption = caption;
      this.actionId = actionId;
      this.action = action;
    }
  }

  static Outcome of(AuditEvent.Type type, Details details) {
    return switch (type) {
      case SESSION_OPENED,
          SESSION_EXTENDED,
          SESSION_PAUSED,
          SESSION_RESUMED,
          SNAPSHOT_SAVED,
          WORKSPACE_OPENED,
          POLICY_CHANGED,
          FORWARD_OPENED,
          CREDENTIAL_GRANTED,
          CREDENTIAL_USED,
          CREDENTIAL_RENEWED ->
          allowed(Status.SUCCESS);
      case OPEN_REFUSED, CHANGE_REFUSED -> DENIED;
      case SESSION_ENDED -> ofTeardown(details);
      // These are recorded before the call is made.
      case COMMAND_STARTED,
          CODE_STARTED,
          DESKTOP_ACTION,
          FILE_CALL,
          MOUNT_CHANGED,
          WORKSPACE_MANAGED ->
          logged(Status.UNKNOWN);
      case COMMAND_ENDED ->
          logged(succeeded(details.is("ending", "EXITED") && details.is("exitCode", "0")));
      case MOUNT_SYNCED, WORKSPACE_SAVED -> logged(succeeded(details.is("leftOut", "0")));
      case CODE_ENDED -> logged(succeeded(details.is("ending", "COMPLETED")));
      case CREDENTIAL_EXPIRED, CREDENTIAL_REVOKED, FORWARD_CLOSED -> logged(Status.SUCCESS);
      case PROCESS_STARTED, FILE_OPENED -> logged(ofSystemCall(details));
      case CONNECTION, CONNECTION_ATTEMPTED, DNS_QUESTION, REQUEST, FORWARDED_CONNECTION ->
          ofDecision(details);
      case APPROVAL -> ofDecision(details);
      case FUNCTION_CALL ->
          details.is("decision", "allowed") ? allowed(Status.UNKNOWN) : ofDecision(details);
      case LIMIT_HIT -> new Outcome(Status.NEW, Severity.MEDIUM, Disposition.BLOCKED);
      case HALT_SET, HALT_RELEASED, DESTROY_REQUESTED ->
          new Outcome(Status.UNKNOWN, Severity.MEDIUM, Disposition.LOGGED);
      case LISTING_REQUESTED -> logged(Status.UNKNOWN);
      case QUOTA_WARNING -> new Outcome(Status.NEW, Severity.LOW, Disposition.LOGGED);
      case EVENTS_DROPPED -> new Outcome(Status.FAILURE, Severity.HIGH, Disposition.LOGGED);
    };
  }

  static Status ofSystemCall(Details details) {
    // A non-blocking connect that is under way has neither failed nor succeeded.
    return details.is("error", "EINPROGRESS")
        ? Status.UNKNOWN
        : succeeded(details.text("error") == null);
  }

  private static Outcome ofDecision(Details details) {
    return switch (details.text("decision", "")) {
      case "denied" -> DENIED;
      case "allowed", "closed" -> allowed(ofSystemCall(details));
      // The gateway has yet to judge a relayed connection, and does so in an event of its own.
      case "relayed", "local" -> logged(ofSystemCall(details));
      default -> logged(Status.UNKNOWN);
    };
  }

  private static Outcome ofTeardown(Details details) {
    String reason = details.text("reason", "");
    boolean clean = !details.is("clean", "false");
    Severity severity = FORCED_ENDS.contains(reason) ? Severity.MEDIUM : Severity.INFORMATIONAL;
    return new Outcome(
        succeeded(clean),
        !clean || ALARMING_ENDS.contains(reason) ? Severity.HIGH : severity,
        Disposition.LOGGED);
  }

  private static Status succeeded(boolean success) {
    return success ? Status.SUCCESS : Status.FAILURE;
  }

  private static Outcome allowed(Status status) {
    return new Outcome(status, Severity.INFORMATIONAL, Disposition.ALLOWED);
  }

  private static Outcome logged(Status status) {
    return new Outcome(status, Severity.INFORMATIONAL, Disposition.LOGGED);
  }
}
