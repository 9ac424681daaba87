package dev.cordon.sandbox.daytona.internal;

import dev.cordon.sandbox.SandboxException.Code;
import dev.cordon.sandbox.client.internal.Fault;
import dev.cordon.sandbox.client.internal.Fault.Effect;
import dev.cordon.sandbox.client.internal.Json;
import dev.cordon.sandbox.client.internal.Provider;
import dev.cordon.sandbox.client.internal.Reply;
import java.util.Locale;
import okhttp3.Request;
import okhttp3.Response;
import org.jspecify.annotations.Nullable;

/** Daytona's words and errors. */
final class DaytonaProvider implements Provider {
  static final Provider DAYTONA = new DaytonaProvider();

  private DaytonaProvider() {}

  @Override
  public String name() {
    return "Daytona";
  }

  @Override
  public String variables() {
    return "DAYTONA_";
  }

  @Override
  public String image() {
    return "snapshot";
  }

  @Override
  public Request.Builder authorize(Request.Builder request, String key) {
    return request.header("Authorization", "Bearer " + key);
  }

  /** The API answers 400 to all of these, and only its words tell them apart. */
  @Override
  public @Nullable Fault explain(Reply reply, String doing) {
    if (reply.status() != 400) {
      return null;
    }
    if (reply.mentions("failed to start")) {
      // The failed sandbox exists, and has to be found and destroyed.
      return reply.fault(doing, Code.START_FAILED, Effect.UNKNOWN, "Check the snapshot.");
    }
    if (reply.mentions("no available runners")) {
      return reply.fault(doing, Code.NO_CAPACITY, Effect.DEFERRED, "Try again later.");
    }
    if (reply.mentions("limit exceeded")) {
      return reply.refusal(
          doing, Code.RATE_LIMITED, "Close some sessions, or raise the organization's tier.");
    }
    return Json.text(reply.json(), "message").startsWith("Snapshot ")
        ? reply.refusal(
            doing, Code.IMAGE_UNAVAILABLE, "Check its name, and that it is active in the region.")
        : null;
  }

  /** The name ends with that of the limit, as in Retry-After-sandbox-create. */
  @Override
  public String waitHeader(Response response) {
    return response.headers().names().stream()
        .filter(name -> name.toLowerCase(Locale.ROOT).startsWith("retry-after"))
        .findFirst()
        .orElse("Retry-After");
  }
}
