package dev.cordon.sandbox.cli;

import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.io.InterruptedIOException;
import java.io.OutputStream;
import java.util.concurrent.locks.Condition;
import java.util.concurrent.locks.ReentrantLock;

/**
 * One of the workload's outputs, which can be held back while a question is on the screen. On its
 * way to a terminal, control characters are shown and not obeyed.
 */
final class HeldOutput extends OutputStream {
  private static final int MOST_HELD = 1 << 20;
  // In UTF-8, the first byte of the controls from U+0080 to U+009F.
  private static final int LEAD = 0xc2;

  private final OutputStream target;
  private final boolean toTerminal;
  private final ReentrantLock lock = new ReentrantLock(true);
  private final Condition released = lock.newCondition();
  // Some room, so that a command which gives up on its request can say so and end.
  private final ByteArrayOutputStream pending = new ByteArrayOutputStream();
  private boolean held;
  private int previous;

  HeldOutput(OutputStream target, boolean toTerminal) {
    this.target = target;
    this.toTerminal = toTerminal;
  }

  /** Returns once no write is under way. */
  void hold() throws InterruptedException {
    lock.lockInterruptibly();
    try {
      held = true;
    } finally {
      lock.unlock();
    }
  }

  void release() {
    lock.lock();
    try {
      held = false;
      released.signalAll();
      pending.writeTo(target);
      pending.reset();
    } catch (IOException e) {
      // It stays pending, and the workload's next write meets the same failure.
    } finally {
      lock.unlock();
    }
  }

  @Override
  public void write(int value) throws IOException {
    write(new byte[] {(byte) value}, 0, 1);
  }

  @Override
  public void write(byte[] bytes, int offset, int length) throws IOException {
    lock.lock();
    try {
      while (held && pending.size() >= MOST_HELD) {
        released.await();
      }
      if (toTerminal) {
        for (int i = 0; i < length; i++) {
          addVisibly(bytes[offset + i] & 0xff);
        }
      } else {
        pending.write(bytes, offset, length);
      }
      if (!held) {
        pending.writeTo(target);
        pending.reset();
      }
    } catch (InterruptedException e) {
      Thread.currentThread().interrupt();
      throw new InterruptedIOException();
    } finally {
      lock.unlock();
    }
  }

  private void addVisibly(int value) {
    // It waits for the byte after it, or the other output could supply that one.
    if (previous == LEAD && value != LEAD) {
      pending.write(LEAD);
    }
    if (value < ' ' && "\b\t\n\r".indexOf(value) < 0) {
      pending.write('^');
      pending.write(value + '@');
    } else if (value != LEAD) {
      // A control ends as a dot instead.
      pending.write(previous == LEAD && value >= 0x80 && value < 0xa0 ? 0xb7 : value);
    }
    previous = value;
  }
}
