package dev.cordon.sandbox.e2b.internal;

import com.fasterxml.jackson.databind.JsonNode;
import java.time.DateTimeException;
import java.time.Duration;
import java.time.Instant;
import java.time.OffsetDateTime;
import java.util.regex.Pattern;

/** What the API says of one sandbox. It has no {@code toString}, since it holds a token. */
final class Sandbox {
  private static final Pattern ID = Pattern.compile("[A-Za-z0-9][A-Za-z0-9_-]{0,127}");

  private final JsonNode json;
  private final Instant asOf;

  Sandbox(JsonNode json, Instant asOf) {
    this.json = json;
    this.asOf = asOf;
    // It goes into paths, host names and messages.
    if (!ID.matcher(id()).matches()) {
      throw Fault.nonsense("did not describe a sandbox with a usable id");
    }
  }

  String id() {
    return Json.text(json, "sandboxID");
  }

  String domain() {
    return Json.text(json, "domain");
  }

  String accessToken() {
    return Json.text(json, "envdAccessToken");
  }

  /** Returns whether the API admits to internet access or public ports. Older ones do not say. */
  boolean isExposed() {
    return json.path("allowInternetAccess").asBoolean()
        || json.path("network").path("allowPublicTraffic").asBoolean();
  }

  Size size() {
    int cpus = json.path("cpuCount").asInt();
    int memory = json.path("memoryMB").asInt();
    if (cpus <= 0 || memory <= 0) {
      throw Fault.nonsense("did not give the sandbox's size");
    }
    return new Size(cpus, memory, json.path("diskSizeMB").asInt());
  }

  /** Returns how long the provider will keep it, by the provider's own clock. */
  Duration timeLeft() {
    try {
      return Duration.between(asOf, OffsetDateTime.parse(Json.text(json, "endAt")).toInstant());
    } catch (DateTimeException e) {
      throw Fault.nonsense("did not say when the sandbox ends");
    }
  }
}
