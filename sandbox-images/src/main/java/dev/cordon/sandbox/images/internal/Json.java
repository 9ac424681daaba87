package dev.cordon.sandbox.images.internal;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import com.fasterxml.jackson.databind.node.ObjectNode;
import java.io.IOException;
import java.io.InputStream;
import java.util.ArrayList;
import java.util.List;

/** Reads the small documents that describe an image. */
final class Json {
  private static final int LARGEST = 4 << 20;
  private static final ObjectMapper MAPPER = new ObjectMapper();

  private Json() {}

  /** Reads a document's bytes, and closes the stream. */
  static byte[] take(InputStream source) throws IOException {
    try (source) {
      byte[] content = source.readNBytes(LARGEST + 1);
      if (content.length > LARGEST) {
        throw new BadImage("A document that describes it is over 4 MiB.");
      }
      return content;
    }
  }

  static JsonNode parse(byte[] content, String what) {
    try {
      return MAPPER.readTree(content);
    } catch (IOException e) {
      // The parser's message quotes the content, which may hold a token.
      throw new BadImage(what + " is not JSON.");
    }
  }

  static List<String> texts(JsonNode array) {
    List<String> texts = new ArrayList<>();
    array.forEach(item -> texts.add(item.asText()));
    return texts;
  }

  static ObjectNode object() {
    return MAPPER.createObjectNode();
  }
}
