package dev.cordon.sandbox.core.internal.ingress;

import dev.cordon.sandbox.core.internal.egress.Codec;
import io.netty.buffer.ByteBuf;
import io.netty.channel.embedded.EmbeddedChannel;
import io.netty.handler.codec.DecoderException;
import io.netty.handler.codec.http.DefaultHttpHeaders;
import io.netty.handler.codec.http.DefaultHttpHeadersFactory;
import io.netty.handler.codec.http.DefaultHttpRequest;
import io.netty.handler.codec.http.DefaultHttpResponse;
import io.netty.handler.codec.http.DefaultLastHttpContent;
import io.netty.handler.codec.http.HttpContent;
import io.netty.handler.codec.http.HttpDecoderConfig;
import io.netty.handler.codec.http.HttpHeaders;
import io.netty.handler.codec.http.HttpMessage;
import io.netty.handler.codec.http.HttpMethod;
import io.netty.handler.codec.http.HttpObjectDecoder;
import io.netty.handler.codec.http.HttpRequest;
import io.netty.handler.codec.http.HttpRequestDecoder;
import io.netty.handler.codec.http.HttpRequestEncoder;
import io.netty.handler.codec.http.HttpResponse;
import io.netty.handler.codec.http.HttpResponseDecoder;
import io.netty.handler.codec.http.HttpResponseEncoder;
import io.netty.handler.codec.http.HttpVersion;
import io.netty.handler.codec.http.LastHttpContent;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.util.concurrent.atomic.AtomicInteger;

/**
 * One request that was let in, and its response.
 *
 * <p>A connection carries no second request. Both sides are told so, and whatever the client sends
 * after the first is dropped, so neither an unchecked request nor its token can reach the sandbox.
 * Bytes pass unread only once the client has asked for a WebSocket and been told that it has one.
 * Each message is written afresh from what was parsed, so that both ends agree on where it stops.
 */
final class HttpPassage implements Passage {
  private static final int PIECE = 16 * 1024;
  private static final int LONGEST_LINE = 8 * 1024;
  private static final int LARGEST_HEAD = 32 * 1024;
  private static final int MOST_HEADERS = 200;

  private final InputStream fromClient;
  private final Codec requests;
  private final HttpRequest request;
  private final boolean asksForWebSocket;
  private volatile boolean switched;

  HttpPassage(InputStream fromClient, Codec requests, HttpRequest given, PortToken token) {
    this.fromClient = fromClient;
    this.requests = requests;
    asksForWebSocket = given.method().equals(HttpMethod.GET) && isWebSocket(given);
    HttpHeaders headers = token.withoutSecrets(given.headers());
    request =
        new DefaultHttpRequest(
            given.protocolVersion(),
            given.method(),
            given.uri(),
            lastOne(headers, asksForWebSocket));
  }

  static Codec requestsOf(InputStream client) {
    return decoding(
        client,
        new HttpRequestDecoder(bounds()) {
          @Override
          protected void handleTransferEncodingChunkedWithContentLength(HttpMessage message) {
            throw new DecoderException("Both Content-Length and Transfer-Encoding");
          }
        });
  }

  private static Codec decoding(InputStream in, HttpObjectDecoder decoder) {
    // Or one read of tiny chunks would become thousands of objects at once.
    decoder.setSingleDecode(true);
    return new Codec(in, PIECE, decoder);
  }

  /** Headers are counted too, since a short one takes forty times its length as objects. */
  private static HttpDecoderConfig bounds() {
    AtomicInteger count = new AtomicInteger();
    DefaultHttpHeadersFactory usual = DefaultHttpHeadersFactory.headersFactory();
    DefaultHttpHeadersFactory counted =
        usual.withValueValidator(
            value -> {
              usual.getValueValidator().validate(value);
              if (count.incrementAndGet() > MOST_HEADERS) {
                throw new DecoderException("Too many headers");
              }
            });
    return new HttpDecoderConfig()
        .setMaxInitialLineLength(LONGEST_LINE)
        .setMaxHeaderSize(LARGEST_HEAD)
        .setMaxChunkSize(PIECE)
        .setHeadersFactory(counted)
        .setTrailersFactory(counted);
  }

  private static boolean isWebSocket(HttpMessage head) {
    return "websocket".equalsIgnoreCase(head.headers().get("upgrade"));
  }

  private static HttpHeaders lastOne(HttpHeaders headers, boolean upgrades) {
    headers.remove("keep-alive").remove("upgrade").remove("http2-settings");
    return upgrades
        ? headers.set("Connection", "Upgrade").set("Upgrade", "websocket")
        : headers.set("Connection", "close");
  }

  @Override
  public void toSandbox(OutputStream sandbox) throws IOException {
    try (requests) {
      EmbeddedChannel encoder = Codec.embed(new HttpRequestEncoder());
      write(encoder, request, sandbox);
      passBody(requests, encoder, sandbox);
    }
    byte[] buffer = new byte[PIECE];
    for (int count = fromClient.read(buffer); count >= 0; count = fromClient.read(buffer)) {
      if (switched) {
        sandbox.write(buffer, 0, count);
      }
    }
  }

  @Override
  public void toClient(InputStream sandbox, OutputStream client) throws IOException {
    boolean bodiless = request.method().equals(HttpMethod.HEAD);
    try (Codec responses = decoding(sandbox, new HttpResponseDecoder(bounds()))) {
      int status;
      do {
        if (!(responses.next() instanceof HttpResponse given)
            || given.decoderResult().isFailure()) {
          throw new IOException("The sandbox did not answer in HTTP");
        }
        status = given.status().code();
        if (status < 100 || (status == 101 && !(asksForWebSocket && isWebSocket(given)))) {
          throw new IOException("The sandbox switched to a protocol that was not asked for");
        }
        switched = status == 101;
        EmbeddedChannel encoder = Codec.embed(new HttpResponseEncoder());
        write(encoder, forClient(given), client);
        if (status < 200 || !bodiless) {
          passBody(responses, encoder, client);
        }
      } while (status < 200 && !switched);
      while (switched && responses.next() instanceof ByteBuf frames) {
        send(frames, client);
      }
    }
  }

  private HttpResponse forClient(HttpResponse given) {
    HttpHeaders headers = new DefaultHttpHeaders().add(given.headers());
    if (switched || given.status().code() >= 200) {
      lastOne(headers, switched);
    }
    if (!headers.contains("referrer-policy")) {
      // A link to another port should not give away the name that this one's cookie goes to.
      headers.set("Referrer-Policy", "same-origin");
    }
    return new DefaultHttpResponse(HttpVersion.HTTP_1_1, given.status(), headers);
  }

  /** Leaves out trailers, which nothing here has checked. */
  private static void passBody(Codec from, EmbeddedChannel encoder, OutputStream to)
      throws IOException {
    boolean last = false;
    while (!last) {
      if (!(from.next() instanceof HttpContent piece) || piece.decoderResult().isFailure()) {
        throw new IOException("The body was cut short or badly framed");
      }
      last = piece instanceof LastHttpContent;
      write(encoder, last ? new DefaultLastHttpContent(piece.content()) : piece, to);
    }
  }

  static void write(EmbeddedChannel encoder, Object part, OutputStream to) throws IOException {
    encoder.writeOutbound(part);
    while (encoder.readOutbound() instanceof ByteBuf bytes) {
      send(bytes, to);
    }
  }

  private static void send(ByteBuf bytes, OutputStream to) throws IOException {
    try {
      bytes.readBytes(to, bytes.readableBytes());
    } finally {
      bytes.release();
    }
  }
}
