package dev.cordon.sandbox.core.internal.oauth;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.cordon.sandbox.Secret;
import java.net.URLEncoder;
import java.net.http.HttpRequest;
import java.util.Base64;

/** How the application proves itself to the authorization server. */
public record Client(String id, Secret secret, boolean inBody) {
  void authenticate(HttpRequest.Builder request, Form form) {
    String password = Form.unexpired(secret, "client secret");
    if (inBody) {
      form.add("client_id", id).add("client_secret", password);
      return;
    }
    // Unlike plain Basic, OAuth form-encodes both halves first (RFC 6749, section 2.3.1).
    String pair = URLEncoder.encode(id, UTF_8) + ":" + URLEncoder.encode(password, UTF_8);
    request.header(
        "Authorization", "Basic " + Base64.getEncoder().encodeToString(pair.getBytes(UTF_8)));
  }
}
