package dev.cordon.sandbox.e2b.internal;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.fasterxml.jackson.databind.JsonNode;
import dev.cordon.sandbox.client.internal.Account;
import dev.cordon.sandbox.client.internal.Background;
import dev.cordon.sandbox.client.internal.Fault;
import dev.cordon.sandbox.client.internal.Json;
import java.io.IOException;
import java.io.InputStream;
import java.io.InterruptedIOException;
import java.nio.ByteBuffer;
import java.time.Duration;
import java.util.Arrays;
import java.util.Base64;
import java.util.Objects;
import java.util.concurrent.CompletableFuture;
import java.util.function.Consumer;

/**
 * A process's standard output, taken from its stream as it is read. Standard error's end is kept.
 */
final class ProcessOutput extends InputStream {
  private static final int LAST_WORDS = 4096;
  private static final int NOT_FOUND = 127;
  private static final String FOR_GOOD =
      " What was missed cannot be replayed, so the session ended.";

  private final ProcessStream stream;
  private final Account account;
  private final Consumer<String> lost;
  private final CompletableFuture<Boolean> ended = new CompletableFuture<>();
  private ByteBuffer pending = ByteBuffer.allocate(0);
  private volatile byte[] lastWords = new byte[0];

  ProcessOutput(ProcessStream stream, Account account, Consumer<String> lost) {
    this.stream = stream;
    this.account = account;
    this.lost = lost;
  }

  @Override
  public int read() {
    byte[] one = new byte[1];
    return read(one, 0, 1) < 0 ? -1 : one[0] & 0xff;
  }

  @Override
  public int read(byte[] into, int offset, int length) {
    Objects.checkFromIndexSize(offset, length, into.length);
    if (length > 0 && !awaitBytes()) {
      return -1;
    }
    int count = Math.min(length, pending.remaining());
    pending.get(into, offset, count);
    return count;
  }

  private synchronized boolean awaitBytes() {
    while (!pending.hasRemaining() && !ended.isDone()) {
      try {
        take(stream.next());
      } catch (InterruptedIOException e) {
        end("The stream from the sandbox fell silent, keep-alives included." + FOR_GOOD);
      } catch (IOException e) {
        end(
            "The stream from the sandbox dropped: the network failed, or the provider destroyed it."
                + FOR_GOOD);
      } catch (Fault e) {
        end("The stream from the sandbox failed. " + e.getMessage());
      }
    }
    return pending.hasRemaining();
  }

  private void take(JsonNode event) {
    JsonNode data = event.path("data");
    if (data.has("stdout")) {
      pending = ByteBuffer.wrap(decode(data.path("stdout")));
    } else if (data.has("stderr")) {
      byte[] more = decode(data.path("stderr"));
      byte[] all =
          ByteBuffer.allocate(lastWords.length + more.length).put(lastWords).put(more).array();
      lastWords = Arrays.copyOfRange(all, Math.max(0, all.length - LAST_WORDS), all.length);
    } else if (event.has("end")) {
      end(exit(event.path("end")));
    }
  }

  private String exit(JsonNode end) {
    int code = end.path("exitCode").asInt();
    if (!end.path("exited").asBoolean()) {
      return "The sandbox's supervisor was ended: " + account.quote(Json.text(end, "status")) + ".";
    }
    return "The sandbox's supervisor exited with code "
        + code
        + (code == NOT_FOUND ? ". Install python3 in the template." : ".");
  }

  private static byte[] decode(JsonNode text) {
    try {
      if (text.isTextual()) {
        // Protobuf's JSON allows both alphabets.
        return Base64.getDecoder().decode(text.textValue().replace('-', '+').replace('_', '/'));
      }
    } catch (IllegalArgumentException e) {
      throw E2bProvider.E2B.nonsense("sent output that is not base64");
    }
    throw E2bProvider.E2B.nonsense("sent output that is not a string");
  }

  private void end(String why) {
    lost.accept(why);
    ended.complete(true);
  }

  /** Gives the stream a moment to end by itself, with a reason of its own. */
  void awaitEnd(Duration timeout) {
    Background.awaitDone(ended, timeout);
  }

  String lastWords() {
    return account.hide(new String(lastWords, UTF_8));
  }

  /** May be called from any thread. */
  @Override
  public void close() {
    ended.complete(true);
    // A reader lets go of the lock once its connection is cut.
    stream.cancel();
    synchronized (this) {
      stream.close();
    }
  }
}
