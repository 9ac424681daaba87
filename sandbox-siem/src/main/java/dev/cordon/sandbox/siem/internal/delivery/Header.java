package dev.cordon.sandbox.siem.internal.delivery;

import dev.cordon.sandbox.Secret;
import dev.cordon.sandbox.internal.Require;
import java.net.http.HttpRequest;
import java.time.Instant;
import java.util.Locale;

/** A header that carries a secret. It is checked here, since the JDK's refusal would quote it. */
public record Header(String name, String prefix, Secret secret) {
  public Header {
    Require.that(
        isSettable(name), "That header name is not valid, or is one that the sink sets itself.");
    Require.that(
        secret.reveal().chars().allMatch(c -> c < 0x7f),
        "The secret for the header " + name + " must be ASCII. Check how it was copied.");
  }

  private static boolean isSettable(String name) {
    try {
      HttpRequest.newBuilder().header(name, "value");
      return !name.toLowerCase(Locale.ROOT).matches("content-.*|(transfer|accept)-encoding");
    } catch (IllegalArgumentException e) {
      return false;
    }
  }

  boolean hasExpired() {
    return secret.expiresAt().filter(time -> !Instant.now().isBefore(time)).isPresent();
  }
}
