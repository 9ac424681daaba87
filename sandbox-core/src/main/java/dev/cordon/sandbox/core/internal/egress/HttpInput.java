package dev.cordon.sandbox.core.internal.egress;

import dev.cordon.sandbox.core.internal.BulkInput;
import io.netty.buffer.ByteBuf;
import io.netty.buffer.Unpooled;
import io.netty.channel.ChannelHandler;
import io.netty.handler.codec.http.HttpContent;
import io.netty.handler.codec.http.HttpMessage;
import io.netty.handler.codec.http.HttpObject;
import io.netty.handler.codec.http.HttpRequestDecoder;
import io.netty.handler.codec.http.HttpResponseDecoder;
import io.netty.handler.codec.http.LastHttpContent;
import java.io.EOFException;
import java.io.IOException;
import java.io.InputStream;
import java.util.function.BooleanSupplier;
import org.jspecify.annotations.Nullable;

/** One direction of an HTTP/1.1 connection, as heads and bodies. Trailers are dropped. */
final class HttpInput implements AutoCloseable {
  private static final int LONGEST_LINE = 16 * 1024;
  private static final int LARGEST_HEAD = 64 * 1024;
  private static final int CHUNK = 64 * 1024;

  private final Codec codec;
  private ByteBuf piece = Unpooled.EMPTY_BUFFER;

  private HttpInput(InputStream in, int largestRead, ChannelHandler decoder) {
    codec = new Codec(in, largestRead, decoder);
  }

  static HttpInput requests(InputStream in) {
    // Small reads, since all that one read holds is decoded at once, however many requests it is.
    return new HttpInput(
        in,
        16 * 1024,
        new HttpRequestDecoder(LONGEST_LINE, LARGEST_HEAD, CHUNK) {
          @Override
          protected void handleTransferEncodingChunkedWithContentLength(HttpMessage message) {
            throw new IllegalArgumentException("Both Content-Length and Transfer-Encoding");
          }
        });
  }

  static HttpInput responses(InputStream in, BooleanSupplier answeringHead) {
    return new HttpInput(
        in,
        CHUNK,
        new HttpResponseDecoder(LONGEST_LINE, LARGEST_HEAD, CHUNK) {
          @Override
          protected boolean isContentAlwaysEmpty(HttpMessage message) {
            return answeringHead.getAsBoolean() || super.isContentAlwaysEmpty(message);
          }
        });
  }

  /** Returns the next head, which may be marked as failed, or null at the end. */
  @Nullable HttpMessage head() throws IOException {
    Object next = codec.next();
    if (next == null || next instanceof HttpMessage) {
      return (HttpMessage) next;
    }
    throw new IOException("A body where a head belongs");
  }

  /** Returns the body of the last head. It fails if the body is cut short. */
  InputStream body() {
    return new BulkInput() {
      private boolean last;

      @Override
      protected int fill(byte[] buffer, int offset, int length) throws IOException {
        while (!piece.isReadable()) {
          if (last) {
            return -1;
          }
          Object next = codec.next();
          if (!(next instanceof HttpContent content)
              || ((HttpObject) next).decoderResult().isFailure()) {
            throw new EOFException("The body was cut short or badly framed");
          }
          last = content instanceof LastHttpContent;
          hold(content.content());
        }
        return take(buffer, offset, length);
      }

      // GZIPInputStream looks for a further member only if told that more may come.
      @Override
      public int available() {
        return last && !piece.isReadable() ? 0 : 1;
      }
    };
  }

  /** Returns what follows a response that switched protocols. */
  InputStream remainder() {
    return new BulkInput() {
      @Override
      protected int fill(byte[] buffer, int offset, int length) throws IOException {
        while (!piece.isReadable()) {
          if (!(codec.next() instanceof ByteBuf bytes)) {
            return -1;
          }
          hold(bytes);
        }
        return take(buffer, offset, length);
      }
    };
  }

  private void hold(ByteBuf next) {
    piece.release();
    piece = next;
  }

  private int take(byte[] buffer, int offset, int length) {
    int count = Math.min(length, piece.readableBytes());
    piece.readBytes(buffer, offset, count);
    return count;
  }

  @Override
  public void close() {
    hold(Unpooled.EMPTY_BUFFER);
    codec.close();
  }
}
