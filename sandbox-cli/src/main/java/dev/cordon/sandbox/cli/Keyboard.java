package dev.cordon.sandbox.cli;

import static java.nio.charset.StandardCharsets.ISO_8859_1;

import java.io.IOException;
import java.io.InputStream;
import java.io.InterruptedIOException;

/**
 * Gives what is typed to the question that is open, and else to the workload if its input is the
 * terminal. A read of a terminal cannot be interrupted, so a question only takes what has arrived,
 * or what the workload's read was already waiting for.
 */
final class Keyboard {
  private static final int POLL_MILLIS = 20;
  private static final int LONGEST_LINE = 4096;

  private final InputStream terminal;
  private final StringBuilder typed = new StringBuilder();
  private boolean taken;
  private boolean workloadReads;

  Keyboard(InputStream terminal) {
    this.terminal = terminal;
  }

  synchronized void take() {
    taken = true;
  }

  synchronized void giveBack() {
    taken = false;
    notifyAll();
  }

  synchronized void discardTyped() throws IOException {
    while (poll()) {
      typed.setLength(0);
    }
    typed.setLength(0);
  }

  synchronized String readLine() throws IOException, InterruptedException {
    while (typed.indexOf("\n") < 0) {
      if (!poll()) {
        wait(POLL_MILLIS);
      }
    }
    String line = typed.substring(0, typed.indexOf("\n"));
    typed.delete(0, line.length() + 1);
    return line;
  }

  private boolean poll() throws IOException {
    int ready = workloadReads ? 0 : Math.min(terminal.available(), LONGEST_LINE);
    if (ready > 0) {
      byte[] bytes = new byte[ready];
      add(bytes, 0, terminal.read(bytes));
    }
    return ready > 0;
  }

  private void add(byte[] bytes, int offset, int count) {
    typed.append(new String(bytes, offset, Math.max(count, 0), ISO_8859_1).replace('\r', '\n'));
    typed.delete(0, Math.max(0, typed.length() - LONGEST_LINE));
  }

  /** Returns the workload's share of an input that is this terminal. */
  InputStream share(InputStream input) {
    return new InputStream() {
      @Override
      public int read() throws IOException {
        byte[] one = new byte[1];
        return read(one, 0, 1) < 0 ? -1 : one[0] & 0xff;
      }

      @Override
      public int read(byte[] bytes, int offset, int length) throws IOException {
        while (true) {
          beginRead();
          int count = input.read(bytes, offset, length);
          if (endRead(bytes, offset, count)) {
            return count;
          }
        }
      }
    };
  }

  private synchronized void beginRead() throws InterruptedIOException {
    try {
      while (taken) {
        wait();
      }
    } catch (InterruptedException e) {
      Thread.currentThread().interrupt();
      throw new InterruptedIOException();
    }
    workloadReads = true;
  }

  /** Returns whether these bytes are the workload's. */
  private synchronized boolean endRead(byte[] bytes, int offset, int count) {
    workloadReads = false;
    if (taken) {
      add(bytes, offset, count);
      notifyAll();
    }
    return !taken;
  }
}
