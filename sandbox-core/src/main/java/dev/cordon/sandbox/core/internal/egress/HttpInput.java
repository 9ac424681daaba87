package dev.cordon.sandbox.core.internal.egress;

import dev.cordon.sandbox.core.internal.BulkInput;
import io.netty.buffer.ByteBuf;
import io.netty.buffer.Unpooled;
import io.netty.handler.codec.http.DefaultHttpHeadersFactory;
import io.netty.handler.codec.http.EmptyHttpHeaders;
import io.netty.handler.codec.http.HttpContent;
import io.netty.handler.codec.http.HttpDecoderConfig;
import io.netty.handler.codec.http.HttpHeaders;
import io.netty.handler.codec.http.HttpMessage;
import io.netty.handler.codec.http.HttpObject;
import io.netty.handler.codec.http.HttpObjectDecoder;
import io.netty.handler.codec.http.HttpRequestDecoder;
import io.netty.handler.codec.http.HttpResponseDecoder;
import io.netty.handler.codec.http.LastHttpContent;
import java.io.EOFException;
import java.io.IOException;
import java.io.InputStream;
import java.io.UncheckedIOException;
import java.util.function.BooleanSupplier;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/** One direction of an HTTP/1.1 connection, as heads and bodies. */
final class HttpInput implements AutoCloseable {
  private static final int LONGEST_LINE = 16 * 1024;
  private static final int LARGEST_HEAD = 64 * 1024;

  // What a header takes as objects, however short it is.
  private static final int HEADER_WEIGHT = 160;

  private final HttpObjectDecoder decoder;
  private final Codec codec;
  private final Buffers.Meter meter;
  private ByteBuf piece = Unpooled.EMPTY_BUFFER;
  private HttpHeaders trailers = EmptyHttpHeaders.INSTANCE;
  private boolean last = true;
  private boolean decoding;
  private @Nullable Refusal tooHeavy;

  private HttpInput(
      InputStream in,
      int largestRead,
      Buffers buffers,
      Function<HttpDecoderConfig, HttpObjectDecoder> decoders) {
    meter = buffers.newMeter();
    decoder =
        decoders.apply(
            new HttpDecoderConfig()
                .setMaxInitialLineLength(LONGEST_LINE)
                .setMaxHeaderSize(LARGEST_HEAD)
                .setMaxChunkSize(Buffers.WIDE)
                .setHeadersFactory(metered(DefaultHttpHeadersFactory.headersFactory()))
                .setTrailersFactory(metered(DefaultHttpHeadersFactory.trailersFactory())));
    // Or one read of tiny chunks or messages would become thousands of objects at once.
    decoder.setSingleDecode(true);
    codec = new Codec(meter.keeping(in), largestRead, decoder);
  }

  static HttpInput requests(InputStream in, Buffers buffers) {
    return new HttpInput(
        in,
        buffers.piece() / 4,
        buffers,
        config ->
            new HttpRequestDecoder(config) {
              @Override
              protected void handleTransferEncodingChunkedWithContentLength(HttpMessage message) {
                throw new IllegalArgumentException("Both Content-Length and Transfer-Encoding");
              }
            });
  }

  static HttpInput responses(InputStream in, Buffers buffers, BooleanSupplier answeringHead) {
    return new HttpInput(
        in, buffers.piece(), buffers, config -> new Responses(config, answeringHead));
  }

  private static final class Responses extends HttpResponseDecoder {
    private final BooleanSupplier answeringHead;

    Responses(HttpDecoderConfig config, BooleanSupplier answeringHead) {
      super(config);
      this.answeringHead = answeringHead;
    }

    @Override
    protected boolean isContentAlwaysEmpty(HttpMessage message) {
      return answeringHead.getAsBoolean() || super.isContentAlwaysEmpty(message);
    }

    boolean isEmpty() {
      return actualReadableBytes() == 0;
    }
  }

  /**
   * Weighs each header as it is decoded, and stops the decoder at one that there is no room for.
   */
  private DefaultHttpHeadersFactory metered(DefaultHttpHeadersFactory headers) {
    return headers.withValueValidator(
        value -> {
          headers.getValueValidator().validate(value);
          try {
            meter.add(decoding ? HEADER_WEIGHT : 0);
          } catch (Refusal refusal) {
            tooHeavy = refusal;
            throw new UncheckedIOException(refusal);
          }
        });
  }

  private @Nullable Object next() throws IOException {
    // Unless this goes on with a read that was abandoned.
    if (!decoding) {
      meter.reset();
    }
    decoding = true;
    Object next = codec.next();
    decoding = false;
    if (tooHeavy != null) {
      throw tooHeavy;
    }
    return next;
  }

  /** Returns the next head, which may be marked as failed, or null at the end. */
  @Nullable HttpMessage head() throws IOException {
    Object next = next();
    if (next == null || next instanceof HttpMessage) {
      last = false;
      trailers = EmptyHttpHeaders.INSTANCE;
      return (HttpMessage) next;
    }
    throw new IOException("A body where a head belongs");
  }

  /** Returns the body of the last head. It fails if the body is cut short. */
  InputStream body() {
    return new BulkInput() {

      @Override
      protected int fill(byte[] buffer, int offset, int length) throws IOException {
        while (!piece.isReadable()) {
          if (last) {
            return -1;
          }
          Object next = next();
          if (!(next instanceof HttpContent content)
              || ((HttpObject) next).decoderResult().isFailure()) {
            throw new EOFException("The body was cut short or badly framed");
          }
          if (content instanceof LastHttpContent end) {
            last = true;
            trailers = end.trailingHeaders();
          }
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

  HttpHeaders trailers() {
    return trailers;
  }

  /** Returns whether the last response was read to its end, and not a byte came after it. */
  boolean isAtRest() {
    return last
        && !piece.isReadable()
        && codec.isDrained()
        && decoder instanceof Responses responses
        && responses.isEmpty();
  }

  /** Returns what follows a response that switched protocols. */
  InputStream remainder() {
    return new BulkInput() {
      @Override
      protected int fill(byte[] buffer, int offset, int length) throws IOException {
        while (!piece.isReadable()) {
          if (!(next() instanceof ByteBuf bytes)) {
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
    meter.close();
  }
}
