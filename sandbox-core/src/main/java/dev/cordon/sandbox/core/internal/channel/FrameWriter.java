package dev.cordon.sandbox.core.internal.channel;

import java.io.BufferedOutputStream;
import java.io.IOException;
import java.io.OutputStream;
import java.util.ArrayDeque;
import java.util.Queue;
import org.jspecify.annotations.Nullable;

/**
 * Writes frames from a thread of its own, so that no caller is ever stuck in a write to a guest
 * that has stopped reading.
 */
final class FrameWriter {
  private static final int ROOM = 1 << 20;
  private static final int MOST_QUEUED = 8 << 20;
  private static final int COST_OF_A_FRAME = 48;

  private final Queue<byte[]> queue = new ArrayDeque<>();
  private final Queue<byte[]> heldBack = new ArrayDeque<>();
  private boolean holding;
  private long queued;
  private boolean closed;

  /** Queues a small frame at once. Returns false if the guest has let too many pile up. */
  synchronized boolean offer(byte[] frame) {
    if (queued > MOST_QUEUED) {
      return false;
    }
    if (!closed) {
      (holding ? heldBack : queue).add(frame);
      queued += frame.length + COST_OF_A_FRAME;
      notifyAll();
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
    notifyAll();
  }

  synchronized void close() {
    closed = true;
    heldBack.clear();
    queue.clear();
    queued = 0;
    notifyAll();
  }

  /** Writes until closed, then closes the stream. */
  void drainTo(OutputStream guest, byte[] preamble) throws IOException, InterruptedException {
    try (guest) {
      OutputStream out = new BufferedOutputStream(guest);
      out.write(preamble);
      out.flush();
      for (byte[] frame = take(); frame != null; frame = take()) {
        out.write(frame);
        if (isEmpty()) {
          out.flush();
        }
      }
    }
  }

  private synchronized boolean isEmpty() {
    return queue.isEmpty();
  }

  private synchronized byte @Nullable [] take() throws InterruptedException {
    while (queue.isEmpty() && !closed) {
      wait();
    }
    byte[] frame = queue.poll();
    if (frame != null) {
      queued -= frame.length + COST_OF_A_FRAME;
      notifyAll();
    }
    return frame;
  }
}
