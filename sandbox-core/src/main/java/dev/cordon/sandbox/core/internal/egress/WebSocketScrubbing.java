package dev.cordon.sandbox.core.internal.egress;

import static java.nio.charset.StandardCharsets.ISO_8859_1;

import dev.cordon.sandbox.core.internal.credentials.Scrubber;
import io.netty.buffer.ByteBuf;
import io.netty.buffer.ByteBufUtil;
import io.netty.buffer.Unpooled;
import io.netty.channel.embedded.EmbeddedChannel;
import io.netty.handler.codec.http.websocketx.CloseWebSocketFrame;
import io.netty.handler.codec.http.websocketx.PingWebSocketFrame;
import io.netty.handler.codec.http.websocketx.PongWebSocketFrame;
import io.netty.handler.codec.http.websocketx.WebSocket13FrameDecoder;
import io.netty.handler.codec.http.websocketx.WebSocket13FrameEncoder;
import io.netty.handler.codec.http.websocketx.WebSocketFrame;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;

/** Scrubs a server's WebSocket messages, across their fragments, and holds none back. */
final class WebSocketScrubbing {
  private static final int LARGEST_FRAME = 4 << 20;

  private WebSocketScrubbing() {}

  static void relay(InputStream in, OutputStream out, Scrubber scrubber, Refusal unreadable)
      throws IOException {
    EmbeddedChannel encoder = Codec.embed(new WebSocket13FrameEncoder(false));
    try (Codec frames =
        new Codec(in, 64 * 1024, new WebSocket13FrameDecoder(false, false, LARGEST_FRAME))) {
      while (frames.next() instanceof WebSocketFrame frame) {
        encoder.writeOutbound(frame.replace(scrubbed(frame, scrubber)));
        frame.release();
        for (ByteBuf part = encoder.readOutbound(); part != null; part = encoder.readOutbound()) {
          byte[] bytes = ByteBufUtil.getBytes(part);
          part.release();
          out.write(bytes);
        }
      }
    } catch (Codec.Undecodable e) {
      throw unreadable;
    } finally {
      encoder.finishAndReleaseAll();
    }
  }

  private static ByteBuf scrubbed(WebSocketFrame frame, Scrubber scrubber) {
    byte[] payload = ByteBufUtil.getBytes(frame.content());
    // These stand alone, and may come between the fragments of a message.
    if (frame instanceof PingWebSocketFrame
        || frame instanceof PongWebSocketFrame
        || frame instanceof CloseWebSocketFrame) {
      return Unpooled.wrappedBuffer(
          scrubber.whole(new String(payload, ISO_8859_1)).getBytes(ISO_8859_1));
    }
    byte[] safe = scrubber.next(payload, payload.length);
    return Unpooled.copiedBuffer(safe, frame.isFinalFragment() ? scrubber.finish() : new byte[0]);
  }
}
