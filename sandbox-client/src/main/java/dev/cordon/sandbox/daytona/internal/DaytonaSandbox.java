package dev.cordon.sandbox.daytona.internal;

import static dev.cordon.sandbox.daytona.internal.DaytonaProvider.DAYTONA;

import com.fasterxml.jackson.databind.JsonNode;
import dev.cordon.sandbox.Limit;
import dev.cordon.sandbox.Limits;
import dev.cordon.sandbox.client.internal.Json;
import dev.cordon.sandbox.client.internal.Sandbox;
import dev.cordon.sandbox.client.internal.Size;
import java.time.DateTimeException;
import java.time.Duration;
import java.time.Instant;
import java.time.OffsetDateTime;

/** What Daytona's API says of one sandbox. */
final class DaytonaSandbox implements Sandbox {
  // For the daemon, its shell and the relay.
  private static final long RESERVED_MIB = 64;
  // The smallest workload, with its supervisor.
  private static final long LEAST_MIB = 160;
  private static final Duration NO_END = Duration.ofDays(365_000);

  private final JsonNode json;
  private final Instant asOf;

  DaytonaSandbox(JsonNode json, Instant asOf) {
    this.json = json;
    this.asOf = asOf;
    Sandbox.requireUsableId(Json.text(json, "id"), DAYTONA);
  }

  @Override
  public String id() {
    return Json.text(json, "id");
  }

  String state() {
    return Json.text(json, "state");
  }

  String errorReason() {
    return Json.text(json, "errorReason");
  }

  String toolboxUrl() {
    return Json.text(json, "toolboxProxyUrl");
  }

  /** Older deployments have only containers, and do not say so. */
  String sandboxClass() {
    String named = Json.text(json, "sandboxClass");
    return named.isEmpty() ? "container" : named;
  }

  boolean isVirtualMachine() {
    return sandboxClass().equals("linux-vm");
  }

  boolean isExposed() {
    return json.path("public").asBoolean(true) || !json.path("networkBlockAll").asBoolean();
  }

  /** Returns whether the deployment knows of a time to live, which the open-source one does not. */
  boolean hasTtl() {
    return json.hasNonNull("autoDestroyAt");
  }

  boolean isDeletedWhenIdle() {
    return json.path("autoStopInterval").asInt() > 0
        && json.path("autoDeleteInterval").asInt(-1) == 0;
  }

  Limits fit(Limits asked) {
    int cpus = json.path("cpu").asInt();
    long memory = json.path("memory").asInt() * 1024L - RESERVED_MIB;
    long disk = json.path("disk").asInt() * 1024L;
    if (cpus <= 0 || memory <= 0 || disk <= 0) {
      throw DAYTONA.nonsense("did not give the sandbox's size");
    }
    if (isVirtualMachine()) {
      return new Size(cpus, memory, disk / 2, DAYTONA.image()).fit(asked);
    }
    // A container has no loop device, so the files come out of its memory.
    long most = asked.isSet(Limit.DISK) ? memory - LEAST_MIB : memory / 4;
    long files = Math.min(most, ((asked.disk() - 1) >> 20) + 1);
    return new Size(cpus, memory - files, most, DAYTONA.image()).fit(asked);
  }

  @Override
  public Duration timeLeft() {
    try {
      return hasTtl()
          ? Duration.between(
              asOf, OffsetDateTime.parse(Json.text(json, "autoDestroyAt")).toInstant())
          : NO_END;
    } catch (DateTimeException e) {
      throw DAYTONA.nonsense("did not say when the sandbox ends");
    }
  }
}
