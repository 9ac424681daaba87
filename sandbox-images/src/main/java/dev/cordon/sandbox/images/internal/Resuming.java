package dev.cordon.sandbox.images.internal;

import dev.cordon.sandbox.core.internal.BulkInput;
import dev.cordon.sandbox.core.internal.http.Exchange;
import java.io.IOException;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/** A body that is asked for again from where it broke off. Its reader must check a digest. */
public final class Resuming extends BulkInput {
  /** How many tries in a row may bring nothing. */
  static final int ATTEMPTS = 5;

  private static final int MOST_BREAKS = 50;

  /** Asks for the body, and returns an answer of 200 or 206. */
  public interface Request {
    Exchange send(Map<String, String> headers) throws IOException;
  }

  private final Request request;
  private final Cancellation cancellation;
  private @Nullable Exchange answer;
  private long position;
  private int breaks;

  public Resuming(Request request, Cancellation cancellation) {
    this.request = request;
    this.cancellation = cancellation;
  }

  @Override
  protected int fill(byte[] buffer, int offset, int length) throws IOException {
    for (int attempt = 1; ; attempt++) {
      try {
        int count = (answer == null ? open() : answer).read(buffer, offset, length);
        position += Math.max(count, 0);
        return count;
      } catch (IOException e) {
        close();
        if (attempt == ATTEMPTS || ++breaks == MOST_BREAKS) {
          throw e;
        }
        cancellation.backOff(attempt);
      }
    }
  }

  private Exchange open() throws IOException {
    Exchange opened =
        request.send(position == 0 ? Map.of() : Map.of("Range", "bytes=" + position + "-"));
    answer = opened;
    String range = opened.headers().firstValue("Content-Range").orElse("");
    if (opened.status() == 200) {
      // A server need not know ranges.
      opened.skipNBytes(position);
    } else if (!range.startsWith("bytes " + position + "-")) {
      throw new IOException("The server sent another range than was asked for");
    }
    return opened;
  }

  @Override
  public void close() {
    if (answer != null) {
      answer.close();
      answer = null;
    }
  }
}
