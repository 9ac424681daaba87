package dev.cordon.sandbox.e2b.internal;

import com.fasterxml.jackson.databind.JsonNode;
import dev.cordon.sandbox.client.internal.Json;
import dev.cordon.sandbox.client.internal.Sandbox;
import dev.cordon.sandbox.client.internal.Size;
import java.time.DateTimeException;
import java.time.Duration;
import java.time.Instant;
import java.time.OffsetDateTime;

/** What the API says of one sandbox. It has no {@code toString}, since it holds a token. */
public final class E2bSandbox implements Sandbox {
  private final JsonNode json;
  private final Instant asOf;

  E2bSandbox(JsonNode json, Instant asOf) {
    this.json = json;
    this.asOf = asOf;
    Sandbox.requireUsableId(Json.text(json, "sandboxID"), E2bProvider.E2B);
  }

  @Override
  public String id() {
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
      throw E2bProvider.E2B.nonsense("did not give the sandbox's size");
    }
    // The API gives the whole disk, of which the template's own files take an unknown part.
    int disk = json.path("diskSizeMB").asInt();
    return new Size(cpus, memory, disk <= 0 ? 0 : Math.max(1, disk / 2), E2bProvider.E2B.image());
  }

  @Override
  public Duration timeLeft() {
    try {
      return Duration.between(asOf, OffsetDateTime.parse(Json.text(json, "endAt")).toInstant());
    } catch (DateTimeException e) {
      throw E2bProvider.E2B.nonsense("did not say when the sandbox ends");
    }
  }
}
