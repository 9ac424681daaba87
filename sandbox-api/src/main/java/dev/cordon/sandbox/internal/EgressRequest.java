package dev.cordon.sandbox.internal;

import dev.cordon.sandbox.internal.EgressRule.Scheme;
import java.util.Locale;

/** What rules see of an HTTP request. The path is as it was sent, without its query. */
public record EgressRequest(String method, Scheme scheme, Host host, int port, String path) {
  /** Writes the narrowest rule that would allow this request. */
  public String rule() {
    return method + " " + scheme.origin(host.inUrl(), port) + path;
  }

  @Override
  public String toString() {
    return "%s %s://%s%s%s"
        .formatted(
            method,
            scheme.name().toLowerCase(Locale.ROOT),
            host.inUrl(),
            port == scheme.defaultPort() ? "" : ":" + port,
            path);
  }
}
