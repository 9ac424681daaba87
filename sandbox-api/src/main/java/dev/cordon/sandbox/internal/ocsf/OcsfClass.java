package dev.cordon.sandbox.internal.ocsf;

import dev.cordon.sandbox.AuditEvent;

/** The OCSF 1.8 classes that Cordon's events fall in. */
enum OcsfClass {
  FILE(1001, "File System Activity", "System Activity"),
  PROCESS(1007, "Process Activity", "System Activity"),
  EVENT_LOG(1008, "Event Log Activity", "System Activity"),
  SCRIPT(1009, "Script Activity", "System Activity"),
  FINDING(2004, "Detection Finding", "Findings"),
  ENTITY(3004, "Entity Management", "Identity & Access Management"),
  NETWORK(4001, "Network Activity", "Network Activity"),
  HTTP(4002, "HTTP Activity", "Network Activity"),
  DNS(4003, "DNS Activity", "Network Activity"),
  API(6003, "API Activity", "Application Activity"),
  LIFECYCLE(6002, "Application Lifecycle", "Application Activity");

  final int uid;
  final String caption;
  final String category;

  OcsfClass(int uid, String caption, String category) {
    this.uid = uid;
    this.caption = caption;
    this.category = category;
  }

  static OcsfClass of(AuditEvent.Type type) {
    return switch (type) {
      case SESSION_OPENED,
          SESSION_EXTENDED,
          SESSION_PAUSED,
          SESSION_RESUMED,
          SNAPSHOT_SAVED,
          WORKSPACE_OPENED,
          WORKSPACE_SAVED,
          SESSION_ENDED,
          OPEN_REFUSED ->
          LIFECYCLE;
      case COMMAND_STARTED, COMMAND_ENDED, PROCESS_STARTED -> PROCESS;
      case CODE_STARTED, CODE_ENDED -> SCRIPT;
      case FILE_CALL, FILE_OPENED, MOUNT_CHANGED, MOUNT_SYNCED -> FILE;
      case CONNECTION, CONNECTION_ATTEMPTED, FORWARD_OPENED, FORWARD_CLOSED, FORWARDED_CONNECTION ->
          NETWORK;
      case APPROVAL -> NETWORK;
      case DNS_QUESTION -> DNS;
      case REQUEST -> HTTP;
      case FUNCTION_CALL, DESKTOP_ACTION -> API;
      case POLICY_CHANGED,
          CHANGE_REFUSED,
          CREDENTIAL_GRANTED,
          CREDENTIAL_USED,
          CREDENTIAL_RENEWED,
          CREDENTIAL_EXPIRED,
          CREDENTIAL_REVOKED ->
          ENTITY;
      case HALT_SET, HALT_RELEASED, DESTROY_REQUESTED, LISTING_REQUESTED, WORKSPACE_MANAGED ->
          ENTITY;
      case LIMIT_HIT, QUOTA_WARNING -> FINDING;
      case EVENTS_DROPPED -> EVENT_LOG;
    };
  }
}
