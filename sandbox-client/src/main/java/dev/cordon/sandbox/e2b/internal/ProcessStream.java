package dev.cordon.sandbox.e2b.internal;

import com.fasterxml.jackson.databind.JsonNode;
import dev.cordon.sandbox.SandboxException.Code;
import dev.cordon.sandbox.client.internal.Account;
import dev.cordon.sandbox.client.internal.Fault;
import dev.cordon.sandbox.client.internal.Fault.Effect;
import dev.cordon.sandbox.client.internal.Json;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.util.Objects;
import okhttp3.Call;
import okhttp3.Response;
import okio.BufferedSource;

/**
 * The events of one process. Each comes in an envelope: a byte of flags, a 32-bit length and JSON,
 * in which bytes are base64 and zero values are left out.
 */
final class ProcessStream {
  private static final int MESSAGE = 0;
  private static final int END_OF_STREAM = 2;
  private static final int LONGEST_MESSAGE = 4 << 20;

  private final Call call;
  private final Response response;
  private final BufferedSource source;
  private final Account account;
  private final long pid;

  /** Reads up to the event that says that the process has started. */
  ProcessStream(Call call, Response response, Account account) throws IOException {
    this.call = call;
    this.response = response;
    this.source = Objects.requireNonNull(response.body()).source();
    this.account = account;
    JsonNode first = next();
    while (first.has("keepalive")) {
      first = next();
    }
    pid = first.path("start").path("pid").asLong();
    if (pid <= 0) {
      throw E2bProvider.E2B.nonsense("did not begin the stream with a process id");
    }
  }

  static byte[] envelope(byte[] message) {
    return ByteBuffer.allocate(5 + message.length)
        .put((byte) MESSAGE)
        .putInt(message.length)
        .put(message)
        .array();
  }

  long pid() {
    return pid;
  }

  /** Returns the next event, and throws if the stream is over. */
  JsonNode next() throws IOException {
    int flags = source.readByte();
    int length = source.readInt();
    if ((flags != MESSAGE && flags != END_OF_STREAM) || length < 0 || length > LONGEST_MESSAGE) {
      throw E2bProvider.E2B.nonsense(
          "sent a message that is too long, or of a kind that was not agreed");
    }
    JsonNode message = Json.parse(source.readByteArray(length));
    if (!message.isObject()) {
      throw E2bProvider.E2B.nonsense("sent a message that is not JSON");
    }
    if (flags == END_OF_STREAM) {
      JsonNode error = message.path("error");
      String why = Json.text(error, "code") + ": " + Json.text(error, "message");
      throw new Fault(
          Code.START_FAILED,
          Effect.UNKNOWN,
          "envd ended the stream" + (error.isObject() ? " with " + account.quote(why) : "") + ".");
    }
    return message.path("event");
  }

  /** Cuts the connection, from any thread. */
  void cancel() {
    call.cancel();
  }

  /** Not while a thread reads. */
  void close() {
    response.close();
  }
}
