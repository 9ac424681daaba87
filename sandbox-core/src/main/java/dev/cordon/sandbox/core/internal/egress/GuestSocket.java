package dev.cordon.sandbox.core.internal.egress;

import dev.cordon.sandbox.core.internal.BulkInput;
import dev.cordon.sandbox.core.internal.BulkOutput;
import dev.cordon.sandbox.core.internal.Threads;
import dev.cordon.sandbox.core.internal.channel.ChannelStream;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.net.SocketException;
import java.time.Duration;
import java.util.concurrent.atomic.AtomicLong;
import java.util.function.IntConsumer;

/** A connection from the sandbox. Every byte in either direction passes the bandwidth cap here. */
final class GuestSocket extends Transport {
  private final ChannelStream stream;
  private final Traffic traffic;
  private final InputStream in;
  private final OutputStream out;
  private final AtomicLong sent = new AtomicLong();
  private final AtomicLong received = new AtomicLong();

  GuestSocket(ChannelStream stream, Traffic traffic) throws SocketException {

    this.stream = stream;
    this.traffic = traffic;
    InputStream rawIn = stream.input();
    OutputStream rawOut = stream.output();
    in =
        new BulkInput() {
          @Override
          protected int fill(byte[] buffer, int offset, int length) throws IOException {
            if (impatient && !stream.isReadable()) {
              throw new Idle();
            }
            int count = rawIn.read(buffer, offset, Math.min(length, traffic.slice()));
            pay(Math.max(count, 0), sent, traffic::addSent);
            return count;
          }
        };
    out =
        new BulkOutput() {
          @Override
          protected void put(byte[] buffer, int offset, int length) throws IOException {
            for (int done = 0; done < length; ) {
              int count = Math.min(length - done, traffic.slice());
              pay(count, received, traffic::addReceived);
              rawOut.write(buffer, offset + done, count);
              done += count;
            }
          }
        };
  }

  private void pay(int count, AtomicLong own, IntConsumer total) throws IOException {
    own.addAndGet(count);
    total.accept(count);
    long wait = traffic.nanosToPayFor(count);
    if (wait > 0 && Threads.settle(stream.closed(), Duration.ofNanos(wait))) {
      throw new IOException("The connection was closed before these bytes were paid for");
    }
  }

  @Override
  protected void whenReadable(Runnable action) {
    stream.whenReadable(action);
  }

  long sent() {
    return sent.get();
  }

  long received() {
    return received.get();
  }

  @Override
  public InputStream getInputStream() {
    return in;
  }

  @Override
  public OutputStream getOutputStream() {
    return out;
  }

  @Override
  public void shutdownOutput() {
    stream.end();
  }

  @Override
  @SuppressWarnings("UnsynchronizedOverridesSynchronized")
  public void setSoTimeout(int millis) {
    stream.setPatience(millis == 0 ? Duration.ofNanos(Long.MAX_VALUE) : Duration.ofMillis(millis));
  }

  @Override
  @SuppressWarnings("UnsynchronizedOverridesSynchronized")
  public void close() {
    stream.close();
  }
}
