package dev.cordon.sandbox.core.internal.egress;

import java.net.InetAddress;
import java.net.Socket;
import java.net.SocketException;
import java.net.SocketImpl;
import java.net.SocketTimeoutException;

/**
 * Bytes to and from one peer, dressed as a socket so that the JDK's TLS can be layered on them.
 * Closing it never blocks, and fails whatever is layered on it.
 */
public abstract class Transport extends Socket {
  /** Says that a read would have to wait. It is a timeout, since only that leaves TLS usable. */
  static final class Idle extends SocketTimeoutException {
    private static final long serialVersionUID = 1L;

    @Override
    public synchronized Throwable fillInStackTrace() {
      return this;
    }
  }

  /** Makes a read throw {@link Idle} instead of waiting. */
  volatile boolean impatient;

  @SuppressWarnings("NullAway") // No implementation is what tells Socket that none is needed.
  protected Transport() throws SocketException {
    super((SocketImpl) null);
  }

  /** Runs an action once, as soon as a read would not wait. The action must not block. */
  protected abstract void whenReadable(Runnable action);

  @Override
  @SuppressWarnings("UnsynchronizedOverridesSynchronized")
  public abstract void close();

  @Override
  @SuppressWarnings("UnsynchronizedOverridesSynchronized")
  public int getSoTimeout() {
    return 0;
  }

  @Override
  public int getSoLinger() {
    return -1;
  }

  @Override
  public boolean isConnected() {
    return true;
  }

  @Override
  public InetAddress getInetAddress() {
    return InetAddress.getLoopbackAddress();
  }

  @Override
  public int getPort() {
    return 0;
  }
}
