package dev.cordon.sandbox.client.internal;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.cordon.sandbox.core.internal.http.Http;
import java.util.Objects;

/** Reads and writes the bodies of requests and replies. */
public final class Json {
  private static final ObjectMapper MAPPER = new ObjectMapper();

  private Json() {}

  public static ObjectNode object() {
    return MAPPER.createObjectNode();
  }

  public static byte[] bytes(JsonNode node) {
    return node.toString().getBytes(UTF_8);
  }

  /** Returns a missing node for what is not JSON. */
  public static JsonNode parse(byte[] bytes) {
    return Http.json(MAPPER, bytes);
  }

  /** Returns a string member, or an empty string if it is absent, null or of another type. */
  public static String text(JsonNode node, String name) {
    return Objects.requireNonNullElse(node.path(name).textValue(), "");
  }
}
