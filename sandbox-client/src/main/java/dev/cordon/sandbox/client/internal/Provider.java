package dev.cordon.sandbox.client.internal;

import dev.cordon.sandbox.SandboxException.Code;
import okhttp3.Request;
import okhttp3.Response;
import org.jspecify.annotations.Nullable;

/** A provider's own words, and its ways of saying that a request failed. */
public interface Provider {
  String name();

  /** Returns the prefix of its environment variables. */
  String variables();

  /** Returns what it calls an image. */
  String image();

  Request.Builder authorize(Request.Builder request, String key);

  /** Returns what an error means, or null if its status says all. */
  @Nullable Fault explain(Reply reply, String doing);

  /** Names the header in which this response may ask for a wait. */
  default String waitHeader(Response response) {
    return "Retry-After";
  }

  /** Returns the response's own advice, if it has any. */
  default @Nullable Boolean shouldRetry(Response response) {
    return null;
  }

  default String checkTheUrl() {
    return "Check that the URL leads to " + name() + "'s API.";
  }

  default Fault nonsense(String what) {
    return new Fault(
        Code.BACKEND_FAILED, Fault.Effect.UNKNOWN, "The endpoint " + what + ". " + checkTheUrl());
  }
}
