package dev.cordon.sandbox.e2b;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.util.Base64;

/** The Connect protocol's envelopes, written without the client's code. */
final class Wire {
  static final ObjectMapper JSON = new ObjectMapper();
  static final String STREAM_TYPE = "application/connect+json";

  private Wire() {}

  static byte[] envelope(int flags, String json) {
    byte[] body = json.getBytes(UTF_8);
    return ByteBuffer.allocate(5 + body.length)
        .put((byte) flags)
        .putInt(body.length)
        .put(body)
        .array();
  }

  static byte[] event(String kind, String json) {
    return envelope(0, "{\"event\":{\"" + kind + "\":" + json + "}}");
  }

  static byte[] started(long pid) {
    return event("start", "{\"pid\":" + pid + "}");
  }

  static byte[] data(String stream, byte[] bytes) {
    return event(
        "data", "{\"" + stream + "\":\"" + Base64.getEncoder().encodeToString(bytes) + "\"}");
  }

  static byte[] exited(int code) {
    String given = code == 0 ? "" : "\"exitCode\":" + code + ",";
    return event("end", "{" + given + "\"exited\":true,\"status\":\"exit status " + code + "\"}");
  }

  static JsonNode opened(byte[] envelope) throws IOException {
    ByteBuffer bytes = ByteBuffer.wrap(envelope);
    if (bytes.get() != 0 || bytes.getInt() != bytes.remaining()) {
      throw new IOException("That is not one envelope.");
    }
    return JSON.readTree(envelope, 5, bytes.remaining());
  }
}
