package dev.cordon.sandbox.core.internal.egress;

import io.netty.buffer.ByteBuf;
import io.netty.buffer.ByteBufAllocator;
import io.netty.buffer.Unpooled;
import io.netty.buffer.UnpooledByteBufAllocator;
import io.netty.channel.ChannelHandler;
import io.netty.channel.embedded.EmbeddedChannel;
import io.netty.handler.codec.ByteToMessageDecoder;
import io.netty.util.ReferenceCountUtil;
import java.io.IOException;
import java.io.InputStream;
import org.jspecify.annotations.Nullable;

/** Drives a Netty decoder from a blocking stream, on the heap and with no event loop. */
public final class Codec implements AutoCloseable {
  /** Has no cause, since a decoder's message may quote the input, which may hold a secret. */
  static final class Undecodable extends IOException {
    private static final long serialVersionUID = 1L;
  }

  static final ByteBufAllocator HEAP = new UnpooledByteBufAllocator(false, true);

  private final EmbeddedChannel channel;
  private final InputStream in;
  private byte[] buffer;
  private final int largestRead;
  private final boolean stepwise;
  private boolean atEnd;

  public Codec(InputStream in, int largestRead, ChannelHandler decoder) {
    this.in = in;
    this.largestRead = largestRead;
    this.buffer = new byte[Math.min(largestRead, 4096)];
    this.channel = embed(decoder);
    stepwise = decoder instanceof ByteToMessageDecoder bytes && bytes.isSingleDecode();
  }

  public static EmbeddedChannel embed(ChannelHandler... handlers) {
    EmbeddedChannel channel = new EmbeddedChannel();
    channel.config().setAllocator(HEAP);
    channel.pipeline().addLast(handlers);
    return channel;
  }

  /** Returns the next thing decoded, which the caller releases, or null at the end of the input. */
  public @Nullable Object next() throws IOException {
    Object decoded = channel.readInbound();
    if (decoded == null && stepwise && !atEnd) {
      // It may have more to give from what it was last fed.
      decoded = feed(0);
    }
    while (decoded == null && !atEnd) {
      int count = in.read(buffer);
      atEnd = count < 0;
      decoded = feed(count);
      if (count == buffer.length && count < largestRead) {
        buffer = new byte[largestRead];
      }
    }
    return decoded;
  }

  /** Returns whether all that was decoded has been taken, and more could come. */
  boolean isDrained() {
    return !atEnd && channel.inboundMessages().isEmpty();
  }

  private @Nullable Object feed(int count) throws Undecodable {
    try {
      if (atEnd) {
        channel.finish();
      } else {
        ByteBuf bytes = Unpooled.copiedBuffer(buffer, 0, count);
        channel.writeInbound(bytes);
      }
    } catch (Exception e) {
      throw new Undecodable();
    }
    return channel.readInbound();
  }

  @Override
  public void close() {
    try {
      channel.finishAndReleaseAll();
    } catch (Exception e) {
      // Whatever was half decoded is of no more use.
      ReferenceCountUtil.release(channel.readInbound());
    }
  }
}
