package dev.cordon.sandbox.internal.ocsf;

import dev.cordon.sandbox.AuditEvent;

/** What an event did, numbered within its {@link OcsfClass}. */
record Activity(int id, String name) {
  static final int OTHER = 99;
  private static final Activity UNKNOWN = new Activity(0, "Unknown");

  static Activity of(AuditEvent.Type type, Details details) {
    return switch (type) {
      case SESSION_OPENED, OPEN_REFUSED -> new Activity(3, "Start");
      case SESSION_EXTENDED -> new Activity(8, "Update");
      case SESSION_PAUSED -> new Activity(7, "Disable");
      case SESSION_RESUMED -> new Activity(6, "Enable");
      case SNAPSHOT_SAVED -> new Activity(OTHER, "Snapshot");
      case WORKSPACE_OPENED -> new Activity(OTHER, "Restore");
      case WORKSPACE_SAVED -> new Activity(OTHER, "Save");
      case WORKSPACE_MANAGED -> new Activity(OTHER, "Manage");
      case SESSION_ENDED -> new Activity(4, "Stop");
      case COMMAND_STARTED, PROCESS_STARTED -> new Activity(1, "Launch");
      case COMMAND_ENDED -> new Activity(2, "Terminate");
      case CODE_STARTED -> new Activity(1, "Execute");
      case CODE_ENDED -> new Activity(OTHER, "Finish");
      case FILE_CALL, MOUNT_CHANGED -> ofFileCall(details.text("operation", ""));
      case MOUNT_SYNCED -> new Activity(3, "Update");
      case FILE_OPENED -> new Activity(14, "Open");
      case CONNECTION, CONNECTION_ATTEMPTED, FORWARDED_CONNECTION -> ofConnection(details);
      case FORWARD_OPENED -> new Activity(7, "Listen");
      case FORWARD_CLOSED -> new Activity(2, "Close");
      case APPROVAL -> new Activity(OTHER, "Approval");
      case DNS_QUESTION -> new Activity(1, "Query");
      case REQUEST -> ofRequest(details.text("method", ""));
      case POLICY_CHANGED, CHANGE_REFUSED, CREDENTIAL_RENEWED -> new Activity(3, "Update");
      case CREDENTIAL_GRANTED, LIMIT_HIT, QUOTA_WARNING -> new Activity(1, "Create");
      case FUNCTION_CALL, DESKTOP_ACTION -> new Activity(OTHER, "Call");
      case CREDENTIAL_USED -> new Activity(OTHER, "Use");
      case CREDENTIAL_EXPIRED -> new Activity(11, "Deactivate");
      case CREDENTIAL_REVOKED -> new Activity(4, "Delete");
      case HALT_SET -> new Activity(9, "Disable");
      case HALT_RELEASED -> new Activity(8, "Enable");
      case DESTROY_REQUESTED -> new Activity(4, "Delete");
      case LISTING_REQUESTED -> new Activity(2, "Read");
      case EVENTS_DROPPED -> new Activity(OTHER, "Drop");
    };
  }

  boolean isListed() {
    return id != UNKNOWN.id && id != OTHER;
  }

  private static Activity ofFileCall(String operation) {
    return switch (operation) {
      case "createFolder", "link" -> new Activity(1, "Create");
      case "read", "list", "download" -> new Activity(2, "Read");
      case "write", "upload" -> new Activity(3, "Update");
      case "delete" -> new Activity(4, "Delete");
      case "move" -> new Activity(5, "Rename");
      case "stat" -> new Activity(8, "Get Attributes");
      default -> UNKNOWN;
    };
  }

  private static Activity ofConnection(Details details) {
    if (details.is("decision", "denied")) {
      return details.is("cut", "true") ? new Activity(3, "Reset") : new Activity(5, "Refuse");
    }
    if (details.is("decision", "closed")) {
      return new Activity(2, "Close");
    }
    return Outcome.ofSystemCall(details) == Outcome.Status.FAILURE
        ? new Activity(4, "Fail")
        : new Activity(1, "Open");
  }

  private static Activity ofRequest(String method) {
    return switch (method) {
      case "CONNECT" -> new Activity(1, "Connect");
      case "DELETE" -> new Activity(2, "Delete");
      case "GET" -> new Activity(3, "Get");
      case "HEAD" -> new Activity(4, "Head");
      case "OPTIONS" -> new Activity(5, "Options");
      case "POST" -> new Activity(6, "Post");
      case "PUT" -> new Activity(7, "Put");
      case "TRACE" -> new Activity(8, "Trace");
      case "PATCH" -> new Activity(9, "Patch");
      case "" -> UNKNOWN;
      default -> new Activity(OTHER, method);
    };
  }
}
