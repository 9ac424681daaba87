package dev.cordon.sandbox.e2b.internal;

import dev.cordon.sandbox.SandboxException.Code;
import dev.cordon.sandbox.client.internal.Fault;
import dev.cordon.sandbox.client.internal.Json;
import dev.cordon.sandbox.client.internal.Provider;
import dev.cordon.sandbox.client.internal.Reply;
import java.util.Set;
import okhttp3.Request;
import okhttp3.Response;
import org.jspecify.annotations.Nullable;

/** E2B's words and errors. */
public final class E2bProvider implements Provider {
  public static final Provider E2B = new E2bProvider();

  private static final String KEY = "X-API-Key";
  private static final Set<String> NO_ROOM =
      Set.of("sandbox_capacity_unavailable", "sandbox_no_compatible_node");

  private E2bProvider() {}

  @Override
  public String name() {
    return "E2B";
  }

  @Override
  public String variables() {
    return "E2B_";
  }

  @Override
  public String image() {
    return "template";
  }

  @Override
  public Request.Builder authorize(Request.Builder request, String key) {
    return request.header(KEY, key);
  }

  @Override
  public @Nullable Fault explain(Reply reply, String doing) {
    return reply.status() == 503 && NO_ROOM.contains(Json.text(reply.json(), "error_code"))
        ? reply.fault(doing, Code.NO_CAPACITY, Fault.Effect.DEFERRED, "Try again later.")
        : null;
  }

  @Override
  public @Nullable Boolean shouldRetry(Response response) {
    String advice = response.header("Should-Retry");
    if (advice != null && !Boolean.parseBoolean(advice)) {
      return false;
    }
    // Only the API knows a repeated request. envd would carry it out twice, whatever a proxy says.
    return (advice != null && response.request().header(KEY) != null) ? true : null;
  }
}
