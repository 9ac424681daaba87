package dev.cordon.sandbox.core.internal.egress;

import dev.cordon.sandbox.core.internal.BulkInput;
import dev.cordon.sandbox.core.internal.BulkOutput;
import dev.cordon.sandbox.core.internal.Threads;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.net.InetAddress;
import java.net.Socket;
import java.net.SocketTimeoutException;
import java.nio.ByteBuffer;
import java.nio.channels.CancelledKeyException;
import java.nio.channels.SelectionKey;
import java.nio.channels.SocketChannel;
import java.time.Duration;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** A connection to a server, for whose bytes the {@link Poller} waits. */
final class HostSocket extends Transport {
  private static final Logger LOG = LoggerFactory.getLogger(HostSocket.class);
  private static final Duration FOREVER = Duration.ofDays(36_500);

  // A channel, unlike a plain socket, ignores the JVM's SOCKS settings.
  private final SocketChannel channel = SocketChannel.open();
  private final InetAddress peer;
  private final int port;
  private final CompletableFuture<Boolean> closed = new CompletableFuture<>();
  private final Map<Integer, Runnable> waiting = new HashMap<>();
  private @Nullable SelectionKey key;
  private volatile Duration patience = FOREVER;
  private volatile boolean forgiving;
  private volatile boolean deaf;

  /** Takes the address that will be dialled, and the port of the destination. */
  HostSocket(InetAddress peer, int port) throws IOException {
    this.peer = peer;
    this.port = port;
  }

  /** Returns the blocking socket to dial with, which is of no use after {@link #start}. */
  Socket forDialling() {
    return channel.socket();
  }

  synchronized void start() throws IOException {
    channel.configureBlocking(false);
    key = Poller.register(channel, this);
  }

  CompletableFuture<?> closed() {
    return closed;
  }

  /**
   * Makes a write that fails only set {@link #isDeaf}. TLS would otherwise stop reading too, and
   * lose the answer of a server that hung up on an upload.
   */
  void forgiveWrites() {
    forgiving = true;
  }

  boolean isDeaf() {
    return deaf;
  }

  @Override
  public InputStream getInputStream() {
    return new BulkInput() {
      @Override
      protected int fill(byte[] buffer, int offset, int length) throws IOException {
        while (true) {
          int count = channel.read(ByteBuffer.wrap(buffer, offset, length));
          if (count != 0) {
            return count;
          } else if (impatient) {
            throw new Idle();
          } else if (!await(SelectionKey.OP_READ, patience)) {
            throw new SocketTimeoutException();
          }
        }
      }
    };
  }

  @Override
  public OutputStream getOutputStream() {
    return new BulkOutput() {
      @Override
      protected void put(byte[] buffer, int offset, int length) throws IOException {
        try {
          for (ByteBuffer rest = ByteBuffer.wrap(buffer, offset, length); rest.hasRemaining(); ) {
            if (channel.write(rest) == 0) {
              await(SelectionKey.OP_WRITE, FOREVER);
            }
          }
        } catch (IOException e) {
          deaf = true;
          if (!forgiving) {
            throw e;
          }
        }
      }
    };
  }

  /** Returns whether anything has come, be it only the end. If so, the socket is spoilt. */
  boolean hasSpoken() {
    try {
      return channel.read(ByteBuffer.allocate(1)) != 0;
    } catch (IOException e) {
      return true;
    }
  }

  /** Waits until an operation would not, and returns false if patience ran out first. */
  boolean await(int operation, Duration most) {
    CompletableFuture<Boolean> ready = new CompletableFuture<>();
    when(operation, () -> ready.complete(true));
    return Threads.settle(ready, most);
  }

  @Override
  protected void whenReadable(Runnable action) {
    when(SelectionKey.OP_READ, action);
  }

  private void when(int operation, Runnable action) {
    synchronized (this) {
      if (key != null && key.isValid()) {
        waiting.put(operation, action);
        key.interestOpsOr(operation);
        key.selector().wakeup();
        return;
      }
    }
    action.run();
  }

  void selected(SelectionKey selected) {
    try {
      int ready = selected.readyOps();
      selected.interestOpsAnd(~ready);
      wake(ready);
    } catch (CancelledKeyException e) {
      // Closing wakes them.
    }
  }

  private void wake(int operations) {
    List<Runnable> actions = new ArrayList<>();
    synchronized (this) {
      waiting.entrySet().removeIf(w -> (w.getKey() & operations) != 0 && actions.add(w.getValue()));
    }
    actions.forEach(Runnable::run);
  }

  @Override
  public void shutdownOutput() throws IOException {
    channel.shutdownOutput();
  }

  @Override
  @SuppressWarnings("UnsynchronizedOverridesSynchronized")
  public void setSoTimeout(int millis) {
    patience = millis == 0 ? FOREVER : Duration.ofMillis(millis);
  }

  @Override
  public InetAddress getInetAddress() {
    return peer;
  }

  @Override
  public int getPort() {
    return port;
  }

  @Override
  @SuppressWarnings("UnsynchronizedOverridesSynchronized")
  public void close() {
    synchronized (this) {
      try {
        channel.close();
      } catch (IOException e) {
        LOG.debug("Cannot close the connection to {}", peer, e);
      }
      if (key != null) {
        // The descriptor is closed only once the selector has let go of it.
        key.selector().wakeup();
      }
    }
    wake(~0);
    closed.complete(true);
  }
}
