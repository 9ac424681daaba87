package dev.cordon.sandbox.siem.internal.spool;

import static java.nio.charset.StandardCharsets.ISO_8859_1;

import com.fasterxml.jackson.core.JsonProcessingException;
import com.fasterxml.jackson.databind.DeserializationFeature;
import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import com.fasterxml.jackson.databind.node.MissingNode;

/** One line of the spool, with its parsed event and the bytes that it takes up there. */
public record Entry(String line, JsonNode event, int size) {
  private static final ObjectMapper JSON =
      new ObjectMapper().enable(DeserializationFeature.FAIL_ON_TRAILING_TOKENS);

  /** Events are ASCII. Latin-1 also carries a damaged line's bytes through unchanged. */
  static Entry of(byte[] bytes, int from, int to) {
    String line = new String(bytes, from, to - from - (bytes[to - 1] == '\n' ? 1 : 0), ISO_8859_1);
    try {
      return new Entry(line, JSON.readTree(line), to - from);
    } catch (JsonProcessingException damaged) {
      return new Entry(line, MissingNode.getInstance(), to - from);
    }
  }

  /** Returns whether this is no event, as when a JVM died while writing it. */
  public boolean isDamaged() {
    return !event.path("time").isIntegralNumber();
  }

  public String metadata(String name) {
    return event.path("metadata").path(name).asText();
  }

  public String sessionId() {
    return metadata("correlation_uid");
  }

  public long millis() {
    return event.path("time").asLong();
  }
}
