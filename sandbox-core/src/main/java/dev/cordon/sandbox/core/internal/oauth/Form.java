package dev.cordon.sandbox.core.internal.oauth;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.cordon.sandbox.SandboxException;
import dev.cordon.sandbox.Secret;
import java.net.URLEncoder;
import java.net.http.HttpRequest;
import java.time.Instant;
import java.util.StringJoiner;

/** A form-encoded request body. It holds secrets, so it has no {@code toString()}. */
final class Form {
  private final StringJoiner fields = new StringJoiner("&");

  /** Opens a secret for sending, which its expiry forbids. */
  static String unexpired(Secret secret, String what) {
    if (secret.expiresAt().filter(expiry -> !expiry.isAfter(Instant.now())).isPresent()) {
      throw new SandboxException(
          SandboxException.Code.SOURCE_FAILED, "The " + what + " has expired. Supply a new one.");
    }
    return secret.reveal();
  }

  Form add(String name, String value) {
    fields.add(name + "=" + URLEncoder.encode(value, UTF_8));
    return this;
  }

  HttpRequest.BodyPublisher body() {
    return HttpRequest.BodyPublishers.ofString(fields.toString());
  }
}
