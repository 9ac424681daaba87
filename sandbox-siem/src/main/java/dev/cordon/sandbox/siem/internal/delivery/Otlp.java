package dev.cordon.sandbox.siem.internal.delivery;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.ArrayNode;
import com.fasterxml.jackson.databind.node.JsonNodeFactory;
import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.cordon.sandbox.siem.internal.spool.Entry;
import java.util.List;
import java.util.Locale;
import java.util.concurrent.TimeUnit;
import java.util.regex.Pattern;

/** OpenTelemetry logs over HTTP, in the JSON encoding. A record's body is the event's line. */
public final class Otlp extends Protocol {
  private static final int INFO = 9;
  private static final int WARN = 13;
  private static final int ERROR = 17;
  private static final Pattern TRACE_ID = Pattern.compile("([0-9a-f]{16}){1,2}");

  @Override
  String defaultPath() {
    return "/v1/logs";
  }

  @Override
  String encode(List<Entry> batch) {
    ObjectNode request = JsonNodeFactory.instance.objectNode();
    ObjectNode resource = request.putArray("resourceLogs").addObject();
    attribute(resource.putObject("resource").putArray("attributes"), "service.name", "cordon");
    ObjectNode scope = resource.putArray("scopeLogs").addObject();
    scope.putObject("scope").put("name", "dev.cordon.sandbox.audit");
    ArrayNode records = scope.putArray("logRecords");
    batch.forEach(entry -> describe(entry, records.addObject()));
    return request.toString();
  }

  private static void describe(Entry entry, ObjectNode log) {
    String nanos = Long.toString(TimeUnit.MILLISECONDS.toNanos(Math.max(0, entry.millis())));
    int severity = entry.event().path("severity_id").asInt();
    log.put("timeUnixNano", nanos)
        .put("observedTimeUnixNano", nanos)
        .put("severityNumber", severity >= 4 ? ERROR : severity == 3 ? WARN : INFO)
        .put("severityText", entry.event().path("severity").asText())
        .put("eventName", "cordon." + entry.metadata("event_code").toLowerCase(Locale.ROOT));
    String trace = entry.event().at("/unmapped/details/traceId").asText();
    // A collector refuses the whole batch over an id that is not 16 bytes. Zipkin's may be 8.
    if (TRACE_ID.matcher(trace).matches()) {
      log.put("traceId", "0".repeat(32 - trace.length()) + trace);
    }
    log.putObject("body").put("stringValue", entry.line());
    attribute(log.putArray("attributes"), "cordon.session.id", entry.sessionId());
  }

  private static void attribute(ArrayNode attributes, String key, String value) {
    attributes.addObject().put("key", key).putObject("value").put("stringValue", value);
  }

  @Override
  Reply judge(int status, JsonNode body) {
    if (status / 100 == 2 && body.isObject()) {
      long rejected = body.path("partialSuccess").path("rejectedLogRecords").asLong();
      return rejected == 0
          ? Reply.ACCEPTED
          : new Reply(
              Reply.Kind.REFUSED,
              "The collector rejected " + rejected + " of them, without saying which.");
    }
    String answer = "Status " + status + ".";
    return switch (status) {
      case 429, 502, 503, 504 -> new Reply(Reply.Kind.LATER, answer);
      case 400, 413 -> new Reply(Reply.Kind.SPLIT, answer);
      case 422, 500 -> new Reply(Reply.Kind.REFUSED, answer + " OTLP does not allow a retry.");
      // OTLP would have these discarded, but they say nothing against the events.
      default ->
          new Reply(
              status == 403 ? Reply.Kind.FORBIDDEN : Reply.Kind.MISCONFIGURED,
              answer + " Check the URL and the token.");
    };
  }
}
