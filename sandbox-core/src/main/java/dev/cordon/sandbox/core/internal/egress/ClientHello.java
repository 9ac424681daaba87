package dev.cordon.sandbox.core.internal.egress;

import dev.cordon.sandbox.core.internal.BulkInput;
import io.netty.channel.ChannelHandlerContext;
import io.netty.handler.ssl.AbstractSniHandler;
import io.netty.util.concurrent.Future;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.io.InputStream;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/** The first flight of a TLS client: the name that it asks for, and the bytes read to learn it. */
final class ClientHello {
  static final int FIRST_BYTE = 0x16;
  private static final int LARGEST = 64 * 1024;

  private record Name(@Nullable String value) {}

  private final ByteArrayOutputStream consumed = new ByteArrayOutputStream();
  private final @Nullable String serverName;

  ClientHello(InputStream in) throws IOException {
    InputStream recording =
        new BulkInput() {
          @Override
          protected int fill(byte[] buffer, int offset, int length) throws IOException {
            int count = consumed.size() > LARGEST ? -1 : in.read(buffer, offset, length);
            consumed.write(buffer, offset, Math.max(count, 0));
            return count;
          }
        };
    try (Codec codec = new Codec(recording, 4096, new NameFinder())) {
      serverName = codec.next() instanceof Name name ? name.value : null;
    }
  }

  Optional<String> serverName() {
    return Optional.ofNullable(serverName);
  }

  byte[] bytes() {
    return consumed.toByteArray();
  }

  private static final class NameFinder extends AbstractSniHandler<Boolean> {
    NameFinder() {
      super(LARGEST, 0);
    }

    @Override
    protected Future<Boolean> lookup(ChannelHandlerContext context, @Nullable String name) {
      return context.executor().newSucceededFuture(true);
    }

    @Override
    protected void onLookupComplete(
        ChannelHandlerContext context, @Nullable String name, Future<Boolean> found) {
      context.fireChannelRead(new Name(name));
    }
  }
}
