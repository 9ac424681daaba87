package dev.cordon.sandbox.internal.ocsf;

import dev.cordon.sandbox.AuditEvent;
import java.util.List;
import java.util.Locale;
import org.jspecify.annotations.Nullable;

/**
 * Builds the objects that say what an event is about. Whatever a class requires has a fallback, so
 * a line is valid even when its details are missing.
 */
record Subjects(AuditEvent event, Details details, String eventUid) {

  Attributes of(OcsfClass kind, Activity activity) {
    Attributes line = new Attributes();
    return switch (kind) {
      case LIFECYCLE ->
          line.put(
              "app", new Attributes().put("name", "Cordon sandbox").put("uid", event.sessionId()));
      case PROCESS ->
          line.put("process", process())
              .put("exit_code", details.integer("exitCode"))
              .put("launch_type_id", launchType());
      case SCRIPT -> line.put("script", script());
      case FILE ->
          line.put("file", file(details.text("path", ""))).put("file_result", optionalFile("to"));
      case NETWORK -> isInbound() ? inbound(line) : network(line);
      case DNS ->
          line.put("src_endpoint", sandbox())
              .put(
                  "query",
                  new Attributes()
                      .put("hostname", details.text("host", ""))
                      .put("type", details.text("type")));
      case HTTP ->
          network(line)
              .put("http_request", request(activity))
              .put("http_response", new Attributes().put("code", details.integer("status")));
      case API ->
          line.put("src_endpoint", sandbox())
              .put("api", new Attributes().put("operation", operation()));
      case ENTITY -> line.put("entity", entity());
      case FINDING -> line.put("finding_info", finding());
      case EVENT_LOG -> line.put("log_name", "Cordon audit trail");
    };
  }

  /** Returns the workload's process that acted, which for a launch is the parent. */
  @Nullable Attributes actingProcess() {
    if (event.type() == AuditEvent.Type.PROCESS_STARTED) {
      return parent();
    }
    Long pid = details.integer("pid");
    return pid == null ? null : new Attributes().put("pid", pid).put("user", user());
  }

  private String operation() {
    return event.type() == AuditEvent.Type.DESKTOP_ACTION
        ? "desktop." + details.text("action", "")
        : details.text("function", "");
  }

  private Attributes process() {
    Long pid = details.integer("pid");
    return new Attributes()
        .put("pid", pid)
        .put("uid", pid == null ? callUid() : null)
        .put("cmd_line", details.text("command"))
        .put("working_directory", details.text("cwd"))
        .put("file", optionalFile("executable"))
        .put("user", user())
        .put("parent_process", parent());
  }

  private Attributes parent() {
    return new Attributes().put("pid", details.integer("parentPid"));
  }

  private Attributes user() {
    return new Attributes().put("uid", details.text("uid"));
  }

  private @Nullable Integer launchType() {
    return switch (details.text("how", "")) {
      case "fork" -> 2;
      case "exec" -> 3;
      default -> null;
    };
  }

  private String callUid() {
    String call = details.text("call");
    return call == null ? eventUid : event.sessionId() + ":call:" + call;
  }

  private Attributes script() {
    String code = details.text("code", "");
    Long length = details.count("length");
    boolean partial = details.text("code") == null || (length != null && length > code.length());
    String sha256 = details.text("sha256");
    return new Attributes()
        .put("uid", callUid())
        .put("type_id", scriptType())
        .put("script_content", new Attributes().put("value", code).put("is_truncated", partial))
        .putList(
            "hashes",
            sha256 == null
                ? List.of()
                : List.of(new Attributes().put("algorithm_id", 3).put("value", sha256)));
  }

  private int scriptType() {
    return switch (details.text("language", "").toLowerCase(Locale.ROOT)) {
      case "python" -> 3;
      case "javascript" -> 4;
      case "bash" -> 6;
      default -> 0;
    };
  }

  private @Nullable Attributes optionalFile(String key) {
    String path = details.text(key);
    return path == null ? null : file(path);
  }

  private static Attributes file(String path) {
    return new Attributes()
        .put("name", path.substring(path.lastIndexOf('/') + 1))
        .put("path", path)
        .put("type_id", 0);
  }

  private Attributes sandbox() {
    return new Attributes().put("uid", event.sessionId());
  }

  private Attributes network(Attributes line) {
    return line.put("src_endpoint", sandbox())
        .put("dst_endpoint", destination())
        .put(
            "traffic",
            new Attributes()
                .put("bytes_out", details.count("bytesSent"))
                .put("bytes_in", details.count("bytesReceived")));
  }

  private boolean isInbound() {
    return switch (event.type()) {
      case FORWARD_OPENED, FORWARD_CLOSED, FORWARDED_CONNECTION -> true;
      default -> false;
    };
  }

  /** The details count bytes as the sandbox sees them, and OCSF as the source does. */
  private Attributes inbound(Attributes line) {
    return line.put(
            "src_endpoint",
            new Attributes().put("ip", "127.0.0.1").put("port", details.port("clientPort")))
        .put("dst_endpoint", sandbox().put("port", details.port()))
        .put(
            "traffic",
            new Attributes()
                .put("bytes_out", details.count("bytesReceived"))
                .put("bytes_in", details.count("bytesSent")));
  }

  private Attributes destination() {
    String hostAddress = details.address("host");
    String name = hostAddress == null ? details.text("host") : null;
    String address = details.address("address");
    String ip = address == null ? hostAddress : address;
    return new Attributes()
        .put("hostname", name)
        .put("ip", ip)
        .put("name", name == null && ip == null ? details.text("address", "unknown") : null)
        .put("port", details.port());
  }

  private Attributes request(Activity activity) {
    String path = details.text("path");
    return new Attributes()
        .put("uid", eventUid)
        .put("http_method", activity.isListed() ? details.text("method") : null)
        .put(
            "url",
            path == null
                ? null
                : new Attributes()
                    .put("hostname", details.text("host"))
                    .put("port", details.port())
                    .put("path", path));
  }

  private Attributes entity() {
    if (OcsfLine.standsAlone(event.type())) {
      boolean isWorkspace = event.type() == AuditEvent.Type.WORKSPACE_MANAGED;
      return new Attributes()
          .put("name", details.text(isWorkspace ? "workspace" : "selector", ""))
          .put("type", isWorkspace ? "Sandbox workspace" : "Sandbox sessions")
          .put("type_id", Activity.OTHER);
    }
    return event.type() == AuditEvent.Type.POLICY_CHANGED
            || event.type() == AuditEvent.Type.CHANGE_REFUSED
        ? new Attributes().put("name", "Sandbox policy").put("type", "Policy").put("type_id", 5)
        : new Attributes()
            .put("name", details.text("credential", ""))
            .put("type", "Credential")
            .put("type_id", Activity.OTHER);
  }

  private Attributes finding() {
    return new Attributes()
        .put("uid", eventUid)
        .put(
            "title",
            event.type() == AuditEvent.Type.LIMIT_HIT
                ? "Limit hit: " + details.text("limit", "unknown")
                : "Quota nearly used: " + details.text("quota", "unknown"));
  }
}
