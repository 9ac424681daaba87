package dev.cordon.sandbox.client.internal;

import com.fasterxml.jackson.databind.JsonNode;
import java.io.IOException;
import okhttp3.MediaType;
import okhttp3.RequestBody;
import okio.BufferedSink;

/** A request body that OkHttp never sends twice, and that knows whether it was sent at all. */
public final class Body extends RequestBody {
  private final MediaType type;
  private final byte[] bytes;
  private volatile boolean sent;

  public Body(String type, byte[] bytes) {
    this.type = MediaType.get(type);
    this.bytes = bytes;
  }

  public static Body json(JsonNode value) {
    return new Body("application/json", Json.bytes(value));
  }

  boolean wasSent() {
    return sent;
  }

  /** Otherwise OkHttp would quietly repeat it after a broken connection, a 408 or a 503. */
  @Override
  public boolean isOneShot() {
    return true;
  }

  @Override
  public MediaType contentType() {
    return type;
  }

  @Override
  public long contentLength() {
    return bytes.length;
  }

  @Override
  public void writeTo(BufferedSink sink) throws IOException {
    sent = true;
    sink.write(bytes);
  }
}
