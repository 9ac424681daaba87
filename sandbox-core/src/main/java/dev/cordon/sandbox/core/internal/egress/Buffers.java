package dev.cordon.sandbox.core.internal.egress;

import dev.cordon.sandbox.Denial.Reason;
import dev.cordon.sandbox.core.internal.BulkInput;
import dev.cordon.sandbox.core.internal.HeapBudget;
import dev.cordon.sandbox.internal.Host;
import java.io.IOException;
import java.io.InputStream;
import java.util.concurrent.Semaphore;

/**
 * What one connection or stream may hold of its session's heap budget.
 *
 * <p>Everything streams through buffers of a fixed size, which are paid for at the start. What has
 * to be read whole, such as an HTTP head or a ClientHello, can cost more. What only makes things
 * faster comes out of a small spare, so that it leaves room for what is needed.
 */
final class Buffers implements AutoCloseable {
  /** The default 128 connections fit into 32 MiB, with two of them wide. */
  static final int CONNECTION = 224 * 1024;

  static final int NARROW = 16 * 1024;

  static final int WIDE = 256 * 1024;
  private static final int MOST_WIDE = 2;
  private static final int SPARE = 8 << 20;

  // A piece is copied about this often on its way through decoders, the scrubber and the channel.
  private static final int COPIES = 8;

  // What is kept lies in two buffers, each of which grows by doubling.
  private static final int COPIES_KEPT = 4;

  /** The weight of one thing that is read whole. The most that it reached is paid until closed. */
  final class Meter implements AutoCloseable {
    private long weight;
    private int lastRead;
    private long paid = NARROW;

    void add(long bytes) throws Refusal {
      weight += bytes;
      if (weight > paid) {
        take(weight - paid);
        paid = weight;
      }
    }

    /** Weighs each read that another follows, since its reader must then be keeping it. */
    InputStream keeping(InputStream in) {
      return new BulkInput() {
        @Override
        protected int fill(byte[] buffer, int offset, int length) throws IOException {
          add((long) COPIES_KEPT * Math.max(lastRead, 0));
          lastRead = 0;
          lastRead = in.read(buffer, offset, length);
          return lastRead;
        }
      };
    }

    /** Starts on the next thing. */
    void reset() {
      weight = 0;
      lastRead = 0;
    }

    @Override
    public void close() {
      account.give(paid - NARROW);
      paid = NARROW;
    }
  }

  /** What the buffers of one session share. */
  static final class Budget {
    private final HeapBudget heap;
    private final Semaphore spare = new Semaphore(SPARE);
    private final Semaphore wide = new Semaphore(MOST_WIDE);

    Budget(HeapBudget heap) {
      this.heap = heap;
    }

    Buffers open(Host host, int bytes) throws Refusal {
      Buffers buffers = new Buffers(this, host);
      buffers.take(bytes);
      return buffers;
    }
  }

  private final Budget budget;
  private final HeapBudget.Account account;
  private final Host host;
  private int spare;
  private volatile boolean wide;

  private Buffers(Budget budget, Host host) {
    this.budget = budget;
    this.host = host;
    account = budget.heap.open();
  }

  /** Opens buffers for something that has a life of its own. */
  Buffers another(int bytes) throws Refusal {
    return budget.open(host, bytes);
  }

  void take(long bytes) throws Refusal {
    if (!account.tryTake(bytes)) {
      throw new Refusal(
          Reason.LIMIT,
          host,
          "The sandbox holds all the memory that it may use outside itself, so a connection to "
              + host
              + " was closed. Keep fewer connections open, with smaller headers.");
    }
  }

  /** Holds this many bytes of the spare in all, if there is room. */
  synchronized boolean tryHoldSpare(int total) {
    if (total > spare && !tryTake(budget.spare, total - spare, total - spare)) {
      return false;
    }
    spare = Math.max(spare, total);
    return true;
  }

  /** Takes wide buffers, which are faster, if there is room. */
  synchronized void widen() {
    wide = wide || tryTake(budget.wide, 1, COPIES * (WIDE - NARROW));
  }

  private boolean tryTake(Semaphore shared, int permits, int bytes) {
    if (!shared.tryAcquire(permits)) {
      return false;
    }
    boolean paid = account.tryTake(bytes);
    shared.release(paid ? 0 : permits);
    return paid;
  }

  /** Returns the most bytes to move in one step. */
  int piece() {
    return wide ? WIDE : NARROW;
  }

  Meter newMeter() {
    return new Meter();
  }

  @Override
  public synchronized void close() {
    account.close();
    budget.spare.release(spare);
    budget.wide.release(wide ? 1 : 0);
    spare = 0;
    wide = false;
  }
}
