package dev.cordon.sandbox.core.internal.channel;

import dev.cordon.sandbox.core.internal.Threads;
import java.io.BufferedOutputStream;
import java.io.IOException;
import java.io.OutputStream;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.Queue;
import org.jspecify.annotations.Nullable;

/**
 * Writes frames from another thread, so that no caller is ever stuck in a write to a guest that has
 * stopped reading. It holds that thread only while there is something to write. A frame that a
 * {@link PipeOutput} takes at once needs no such thread, whose waking would delay it.
 */
final class FrameWriter {
  private static final int ROOM = 1 << 20;
  private static final int MOST_QUEUED = 8 << 20;
  private static final int COST_OF_A_FRAME = 48;

  private final Deque<byte[]> queue = new ArrayDeque<>();
  private final Queue<byte[]> heldBack = new ArrayDeque<>();
  private boolean holding;
  private long queued;
  private boolean closed;
  // What writes the queue, while no thread is running it.
  private @Nullable Runnable idle;
  private @Nullable PipeOutput pipe;

  /** Queues a small frame at once. Returns false if the guest has let too many pile up. */
  synchronized boolean offer(byte[] frame) {
    if (queued > MOST_QUEUED) {
      return false;
    }
    if (!closed) {
      (holding ? heldBack : queue).add(frame);
      queued += frame.length + COST_OF_A_FRAME;
      wake();
    }
    return true;
  }

  /** Queues a frame once there is room. Credit alone is no bound, since the guest gives it. */
  synchronized void put(byte[] frame) throws InterruptedException {
    while (queued > ROOM && !closed) {
      wait();
    }
    offer(frame);
  }

  synchronized boolean hasRoom() {
    return queued <= ROOM;
  }

  synchronized void offerAndHold(byte[] frame) {
    offer(frame);
    holding = true;
  }

  synchronized boolean isHolding() {
    return holding && !closed;
  }

  synchronized void release(byte[] first) {
    holding = false;
    // Past the check for room, since what was held back has had its own.
    queue.add(first);
    queued += first.length + COST_OF_A_FRAME;
    queue.addAll(heldBack);
    heldBack.clear();
    wake();
  }

  synchronized void close() {
    closed = true;
    heldBack.clear();
    queue.clear();
    queued = 0;
    notifyAll();
    wake();
  }

  /** Writes until closed, then closes the stream. Tells of a failure. */
  void start(OutputStream guest, byte[] preamble, Runnable failed) {
    synchronized (this) {
      pipe = guest instanceof PipeOutput known ? known : null;
      queue.addFirst(preamble);
      queued += preamble.length + COST_OF_A_FRAME;
    }
    OutputStream out = new BufferedOutputStream(guest);
    Threads.POOL.execute(() -> drain(guest, out, failed));
  }

  private void wake() {
    if (idle != null && (closed || !writeAtOnce())) {
      Threads.POOL.execute(idle);
      idle = null;
    }
  }

  /** Returns whether that has emptied the queue. */
  private boolean writeAtOnce() {
    try {
      while (pipe != null && !queue.isEmpty() && pipe.offer(queue.element())) {
        poll();
      }
    } catch (IOException e) {
      // The thread meets the same fault, and tells of it under no caller's lock.
    }
    return queue.isEmpty();
  }

  private void drain(OutputStream guest, OutputStream out, Runnable failed) {
    try {
      for (byte[] frame = poll(); frame != null; frame = poll()) {
        out.write(frame);
      }
      out.flush();
      synchronized (this) {
        if (!closed) {
          idle = () -> drain(guest, out, failed);
          wake();
          return;
        }
      }
    } catch (IOException e) {
      failed.run();
    }
    try {
      guest.close();
    } catch (IOException e) {
      failed.run();
    }
  }

  private synchronized byte @Nullable [] poll() {
    byte[] frame = queue.poll();
    if (frame != null) {
      queued -= frame.length + COST_OF_A_FRAME;
      notifyAll();
    }
    return frame;
  }
}
