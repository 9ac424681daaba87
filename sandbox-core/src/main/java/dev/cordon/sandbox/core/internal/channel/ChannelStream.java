package dev.cordon.sandbox.core.internal.channel;

import dev.cordon.sandbox.core.internal.BulkInput;
import dev.cordon.sandbox.core.internal.BulkOutput;
import dev.cordon.sandbox.core.internal.ByteQueue;
import dev.cordon.sandbox.core.internal.Threads;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.net.SocketTimeoutException;
import java.nio.ByteBuffer;
import java.time.Duration;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;
import java.util.function.Consumer;
import java.util.function.IntConsumer;
import org.jspecify.annotations.Nullable;

/** One stream of the channel: bytes in both directions, under flow control. */
public final class ChannelStream implements AutoCloseable {
  private static final byte[] NOTHING = {};

  private final ChannelEnd channel;
  private final int id;
  private final int window;
  private final @Nullable Consumer<Message> notes;
  private final CompletableFuture<Boolean> closed = new CompletableFuture<>();
  private final CompletableFuture<Boolean> peerEnd = new CompletableFuture<>();
  private final ByteQueue unread = new ByteQueue();
  private int owed;
  private final int mostCredit;
  private int credit;
  private boolean peerEnded;
  private boolean ended;
  private boolean over;
  private boolean cumulative;
  private long patience = Long.MAX_VALUE;
  private @Nullable Runnable reader;
  private volatile IntConsumer onArrival = size -> {};

  ChannelStream(
      ChannelEnd channel, int id, int window, int credit, @Nullable Consumer<Message> notes) {
    this.channel = channel;
    this.id = id;
    this.window = window;
    this.mostCredit = credit;
    this.credit = credit;
    this.notes = notes;
  }

  public int id() {
    return id;
  }

  /** Completes when either side closes the stream, or the channel closes. */
  public CompletableFuture<?> closed() {
    return closed;
  }

  /** Completes when the guest says that no more bytes will come, though some may be unread. */
  public CompletableFuture<?> peerEnd() {
    return peerEnd;
  }

  /** Returns whether a read would not wait. */
  public synchronized boolean isReadable() {
    return unread.size() > 0 || peerEnded || over;
  }

  /** Sends bytes for the only writer, if that takes no waiting, and returns whether it did. */
  public boolean offer(byte[] bytes) {
    synchronized (this) {
      if (over
          || ended
          || bytes.length > Math.min(credit, FrameType.DATA.largest)
          || !channel.hasRoom()) {
        return false;
      }
      credit -= bytes.length;
    }
    channel.send(FrameType.DATA.frame(id, bytes));
    return true;
  }

  /** Runs an action once, as soon as a read would not wait. The action must not block. */
  public void whenReadable(Runnable action) {
    synchronized (this) {
      reader = action;
    }
    wakeReader();
  }

  /** Tells how many bytes are unread whenever more arrive, on the channel's reading thread. */
  public void onArrival(IntConsumer unreadBytes) {
    onArrival = unreadBytes;
  }

  private void wakeReader() {
    Runnable action;
    synchronized (this) {
      if (reader == null || !isReadable()) {
        return;
      }
      action = reader;
      reader = null;
    }
    action.run();
  }

  /** Returns whether the guest has said that no more bytes will come. */
  public synchronized boolean hasPeerEnded() {
    return peerEnded;
  }

  /** Makes each wait for the guest fail with a {@link SocketTimeoutException} after this long. */
  public synchronized void setPatience(Duration patience) {
    this.patience = patience.toNanos();
    notifyAll();
  }

  /** Like {@link #setPatience}, for all waits together, so that a trickle cannot outlast it. */
  public synchronized void setTotalPatience(Duration patience) {
    cumulative = true;
    setPatience(patience);
  }

  /** Returns the guest's bytes. What arrived before an abort can be read before the failure. */
  public InputStream input() {
    return new BulkInput() {
      @Override
      protected int fill(byte[] buffer, int offset, int length) throws IOException {
        return take(buffer, offset, length);
      }

      @Override
      public int available() {
        synchronized (ChannelStream.this) {
          return unread.size();
        }
      }
    };
  }

  /** Returns the way to the guest. Closing it ends that direction only. */
  public OutputStream output() {
    return new BulkOutput() {
      @Override
      protected void put(byte[] buffer, int offset, int length) throws IOException {
        try {
          for (int done = 0; done < length; ) {
            int count = spendCredit(Math.min(length - done, FrameType.DATA.largest));
            channel.sendWhenThereIsRoom(FrameType.DATA.frame(id, buffer, offset + done, count));
            done += count;
          }
        } catch (InterruptedException e) {
          throw Threads.interruptedIo();
        }
      }

      @Override
      public void close() {
        end();
      }
    };
  }

  /** Sends a note about this stream, without waiting. Only a guest does that. */
  public void note(Message note) {
    channel.send(FrameType.NOTE.frame(id, note.encode()));
  }

  /** Tells the guest that no more bytes will come. */
  public void end() {
    synchronized (this) {
      if (ended || over) {
        return;
      }
      ended = true;
      notifyAll();
    }
    channel.send(FrameType.END.frame(id, NOTHING));
  }

  @Override
  public void close() {
    boolean first;
    synchronized (this) {
      first = !over;
      over = true;
      peerEnded = false;
      unread.clear();
      notifyAll();
    }
    if (first) {
      channel.send(FrameType.CLOSE.frame(id, NOTHING));
      closedByPeer();
    }
  }

  private int take(byte[] buffer, int offset, int length) throws IOException {
    int count;
    int repaid = 0;
    synchronized (this) {
      for (long since = System.nanoTime(); unread.size() == 0; await(since)) {
        if (peerEnded) {
          return -1;
        }
      }
      count = unread.take(buffer, offset, length);
      owed += count;
      if (owed >= window / 4 && !over) {
        repaid = owed;
        owed = 0;
      }
    }
    if (repaid > 0) {
      channel.send(FrameType.CREDIT.frame(id, ByteBuffer.allocate(4).putInt(repaid).array()));
    }
    return count;
  }

  private synchronized int spendCredit(int wanted) throws IOException {
    for (long since = System.nanoTime(); credit == 0 || over || ended; await(since)) {
      if (ended) {
        throw new IOException("The stream has been closed.");
      }
    }
    int count = Math.min(wanted, credit);
    credit -= count;
    return count;
  }

  private void await(long since) throws IOException {
    if (over) {
      throw new IOException("The stream is closed.");
    }
    long now = System.nanoTime();
    boolean counted = cumulative;
    long left = counted ? patience : patience - (now - since);
    if (left <= 0) {
      throw new SocketTimeoutException("The sandbox did not answer in time.");
    }
    try {
      TimeUnit.NANOSECONDS.timedWait(this, left);
      patience -= counted ? System.nanoTime() - now : 0;
    } catch (InterruptedException e) {
      throw Threads.interruptedIo();
    }
  }

  void received(byte[] payload, int length) {
    onArrival.accept(add(payload, length));
    wakeReader();
  }

  private synchronized int add(byte[] payload, int length) {
    if (over) {
      return 0;
    }
    if (peerEnded) {
      throw new ProtocolViolation("data after the end of stream " + id);
    }
    if (unread.size() + owed + length > window) {
      throw new ProtocolViolation("more data than stream " + id + " had credit for");
    }
    unread.add(payload, 0, length);
    notifyAll();
    return unread.size();
  }

  synchronized void credited(int count) {
    if (count <= 0 || count > mostCredit - credit) {
      throw new ProtocolViolation("credit for bytes that stream " + id + " never sent");
    }
    credit += count;
    notifyAll();
  }

  void noted(Message note) {
    if (notes == null) {
      throw note.unexpected();
    }
    notes.accept(note);
  }

  void endedByPeer() {
    synchronized (this) {
      peerEnded |= !over;
      notifyAll();
    }
    peerEnd.complete(true);
    wakeReader();
  }

  void closedByPeer() {
    synchronized (this) {
      over = true;
      notifyAll();
    }
    channel.forget(this);
    closed.complete(true);
    wakeReader();
  }
}
