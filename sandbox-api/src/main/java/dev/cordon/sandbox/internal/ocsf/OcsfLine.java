package dev.cordon.sandbox.internal.ocsf;

import dev.cordon.sandbox.AuditEvent;
import dev.cordon.sandbox.Identity;
import dev.cordon.sandbox.internal.Text;
import java.time.Instant;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * An event as it is stored. Every detail goes into {@code unmapped.details} as it is, and those
 * that fit an OCSF attribute are copied there too, so the mapping cannot lose anything.
 */
public record OcsfLine(String json, String previousHash, String hash) {
  public static final String FORMAT_VERSION = "1";

  /** What the first event of a chain names as its predecessor. */
  public static final String NO_HASH = "0".repeat(64);

  public static final String TRACE_ID = "traceId";

  private static final List<String> PROFILES = List.of("host", "security_control");
  private static final List<String> WITH_TRACE = List.of("host", "security_control", "trace");
  private static final int VIRTUAL_DEVICE = 6;

  /** The hash covers the signature, so a reader that knows nothing of those still verifies it. */
  public static OcsfLine of(AuditEvent event, String previousHash, @Nullable String signature) {
    Attributes details = new Attributes();
    event.details().forEach(details::put);
    String canonical =
        mapped(event)
            .put(
                "unmapped",
                new Attributes()
                    .put("details", details)
                    .put("previous_hash", previousHash)
                    .put("signature", signature))
            .canonical();
    String hash = Text.sha256(canonical);
    // "unmapped" sorts last, so the hash can join it without a second pass over the event.
    String open = canonical.substring(0, canonical.length() - "}}".length());
    return new OcsfLine(
        CanonicalJson.ascii(open) + ",\"hash\":\"" + hash + "\"}}", previousHash, hash);
  }

  public static boolean endsChain(AuditEvent.Type type) {
    return type == AuditEvent.Type.SESSION_ENDED || standsAlone(type);
  }

  /** Says whether such an event belongs to no session, and so is a whole chain by itself. */
  public static boolean standsAlone(AuditEvent.Type type) {
    return switch (type) {
      case OPEN_REFUSED,
          HALT_SET,
          HALT_RELEASED,
          DESTROY_REQUESTED,
          LISTING_REQUESTED,
          WORKSPACE_MANAGED ->
          true;
      default -> false;
    };
  }

  private static Attributes mapped(AuditEvent event) {
    Details details = new Details(event.details());
    String uid = event.sessionId() + ":" + event.sequence();
    OcsfClass kind = OcsfClass.of(event.type());
    Activity activity = Activity.of(event.type(), details);
    Outcome outcome = Outcome.of(event.type(), details);
    Subjects subjects = new Subjects(event, details, uid);
    // Of Cordon's classes, OCSF gives the trace profile to this one alone.
    String trace = kind == OcsfClass.HTTP ? details.text(TRACE_ID) : null;
    return subjects
        .of(kind, activity)
        .put("category_uid", kind.uid / 1000)
        .put("category_name", kind.category)
        .put("class_uid", kind.uid)
        .put("class_name", kind.caption)
        .put("activity_id", activity.id())
        .put("activity_name", activity.name())
        .put("type_uid", kind.uid * 100 + activity.id())
        .put("status_id", outcome.status().id)
        .put("status", outcome.status().caption)
        .put("status_code", statusCode(event.type(), details))
        .put("severity_id", outcome.severity().id)
        .put("severity", outcome.severity().caption)
        .put("disposition_id", outcome.disposition().id)
        .put("disposition", outcome.disposition().caption)
        .put("action_id", outcome.disposition().actionId)
        .put("action", outcome.disposition().action)
        .put(
            "message",
            details.text(event.type() == AuditEvent.Type.SESSION_ENDED ? "explanation" : "message"))
        .put("duration", details.count("durationMillis"))
        .put("time", millis(event.time()))
        .put("actor", actor(event).put("process", subjects.actingProcess()))
        .put(
            "device", new Attributes().put("type_id", VIRTUAL_DEVICE).put("uid", event.sessionId()))
        .put("trace", new Attributes().put("uid", trace))
        .put(
            "metadata",
            metadata(event).put("uid", uid).put("profiles", trace == null ? PROFILES : WITH_TRACE));
  }

  private static @Nullable String statusCode(AuditEvent.Type type, Details details) {
    return details.text(
        switch (type) {
          case OPEN_REFUSED, CHANGE_REFUSED -> "code";
          case COMMAND_ENDED, CODE_ENDED -> "ending";
          default -> details.text("reason") == null ? "error" : "reason";
        });
  }

  private static Attributes actor(AuditEvent event) {
    Identity identity = event.identity();
    return new Attributes()
        .put("app_name", identity.agent())
        .put("session", new Attributes().put("uid", event.sessionId()))
        .put("user", new Attributes().put("name", identity.user().orElse(null)));
  }

  private static Attributes metadata(AuditEvent event) {
    Identity identity = event.identity();
    return new Attributes()
        .put("version", "1.8.0")
        .put("log_version", FORMAT_VERSION)
        .put("product", new Attributes().put("name", "Cordon").put("vendor_name", "Cordon"))
        .put("event_code", event.type().name())
        .put("correlation_uid", event.sessionId())
        .put("sequence", event.sequence())
        .put("original_time", event.time().toString())
        .put("tenant_uid", identity.tenant().orElse(null))
        .putList(
            "tags",
            identity.labels().entrySet().stream()
                .map(
                    label ->
                        new Attributes().put("name", label.getKey()).put("value", label.getValue()))
                .toList());
  }

  private static long millis(Instant time) {
    return Math.abs(time.getEpochSecond()) < Details.LARGEST_NUMBER / 1000
        ? time.toEpochMilli()
        : Long.signum(time.getEpochSecond()) * Details.LARGEST_NUMBER;
  }
}
