package dev.cordon.sandbox.client.internal;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import com.fasterxml.jackson.databind.node.MissingNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import java.io.IOException;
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

  /** Returns a missing node for what is not JSON, since the parser's error would quote it. */
  public static JsonNode parse(byte[] bytes) {
    try {
      return MAPPER.readTree(bytes);
    } catch (IOException notJson) {
      return MissingNode.getInstance();
    }
  }

  /** Returns a string member, or an empty string if it is absent, null or of another type. */
  public static String text(JsonNode node, String name) {
    return Objects.requireNonNullElse(node.path(name).textValue(), "");
  }
}
