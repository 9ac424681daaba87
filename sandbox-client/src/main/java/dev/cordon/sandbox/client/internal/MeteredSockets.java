package dev.cordon.sandbox.client.internal;

import java.io.FilterInputStream;
import java.io.IOException;
import java.io.InputStream;
import java.net.Socket;
import java.util.concurrent.atomic.AtomicLong;

/** Sockets that take what they read from an allowance, and fail when it is spent. */
final class MeteredSockets extends NoDelaySockets {
  private final AtomicLong allowance;

  MeteredSockets(AtomicLong allowance) {
    this.allowance = allowance;
  }

  /** OkHttp calls no other, and the JDK's TLS reads through the socket beneath it. */
  @Override
  public Socket createSocket() throws IOException {
    return noDelay(
        new Socket() {
          @Override
          public InputStream getInputStream() throws IOException {
            return new Meter(super.getInputStream());
          }
        });
  }

  private final class Meter extends FilterInputStream {
    Meter(InputStream from) {
      super(from);
    }

    @Override
    public int read(byte[] into, int offset, int length) throws IOException {
      int count = super.read(into, offset, length);
      if (allowance.addAndGet(-Math.max(0, count)) < 0) {
        throw new IOException("A message is too long");
      }
      return count;
    }
  }
}
