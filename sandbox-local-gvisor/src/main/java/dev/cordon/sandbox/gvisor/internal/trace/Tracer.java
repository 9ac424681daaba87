package dev.cordon.sandbox.gvisor.internal.trace;

import dev.cordon.sandbox.core.internal.Suspension;
import dev.cordon.sandbox.core.internal.Threads;
import dev.cordon.sandbox.core.internal.backend.Traced;
import java.io.FileInputStream;
import java.io.FileOutputStream;
import java.io.IOException;
import java.io.InputStream;
import java.net.DatagramPacket;
import java.net.SocketTimeoutException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.concurrent.locks.LockSupport;
import java.util.concurrent.locks.ReentrantLock;
import org.newsclub.net.unix.AFDatagramSocket;
import org.newsclub.net.unix.AFSocketType;
import org.newsclub.net.unix.AFUNIXDatagramSocket;
import org.newsclub.net.unix.AFUNIXSocketAddress;

/**
 * The JVM's end of one sandbox's trace socket.
 *
 * <p>gVisor writes each event before the traced call returns. So whoever has heard that a command
 * is over can {@link #catchUp}, and knows that the trail has all that the command did. To allow
 * that, the reading thread only waits for packets, and takes them under the same lock.
 */
public final class Tracer {
  // The sender's buffer holds about 270 small packets. When it is full, the workload waits.
  private static final int HALF_FULL = 135;
  // So many packets at a time mean that more will follow.
  private static final int BUSY = 20;
  private static final long USUAL_GATHERING_NANOS = 5_000_000;
  private static final long LONGEST_GATHERING_NANOS = 20_000_000;
  private static final Duration SILENCE = Duration.ofSeconds(1);
  private static final byte[] HANDSHAKE_VERSION_1 = {8, 1};

  private final Path path;
  private final Traced.Listener events;
  private final Translator translator;
  private final Backlog backlog;
  private final AFUNIXDatagramSocket listener;
  private final ReentrantLock reading = new ReentrantLock(true);

  private final Suspension suspension = new Suspension();
  private boolean hasShakenHands;

  /** Listens at a path that does not exist yet, for one connection. */
  public Tracer(Path path, Traced.Listener events, boolean workloadIsRoot) throws IOException {
    this.path = path;
    this.events = events;
    translator = new Translator(events, workloadIsRoot);
    backlog = new Backlog(translator, events, System::nanoTime);
    try {
      listener = AFUNIXDatagramSocket.newInstance(AFSocketType.SOCK_SEQPACKET);
    } catch (LinkageError | UnsupportedOperationException e) {
      throw new IOException(
          "junixsocket's native library cannot be loaded. Set java.io.tmpdir to a folder that"
              + " allows that",
          e);
    }
    try {
      listener.bind(AFUNIXSocketAddress.of(path));
      listener.listen(1);
    } catch (IOException e) {
      listener.close();
      throw e;
    }
    Threads.POOL.execute(this::serve);
  }

  /** Returns what tells runsc to trace to this socket. */
  public String config() {
    return Points.config(path);
  }

  private void serve() {
    try {
      follow(accept());
    } catch (IOException | RuntimeException | Error e) {
      events.traceEnded(e);
    }
  }

  /** Takes events until the trace ends, or leaves that to a later thread. */
  private void follow(AFDatagramSocket<?> socket) {
    Throwable fault = null;
    try {
      if (shakeHands(socket) && readUntilSuspended(socket)) {
        return;
      }
    } catch (IOException | RuntimeException | Error e) {
      fault = e;
    }
    reading.lock();
    try {
      // Before the socket closes, since its number may then pass to another file.
      backlog.readFrom(InputStream.nullInputStream());
    } finally {
      reading.unlock();
    }
    socket.close();
    events.traceEnded(fault);
  }

  private AFDatagramSocket<?> accept() throws IOException {
    try {
      return listener.accept();
    } finally {
      stopListening();
    }
  }

  // The streams borrow the socket's descriptor, and each read or write is one packet.
  private boolean shakeHands(AFDatagramSocket<?> socket) throws IOException {
    reading.lock();
    try {
      if (!hasShakenHands) {
        InputStream in = new FileInputStream(socket.getFileDescriptor());
        if (in.read(new byte[4096]) < 0) {
          return false;
        }
        new FileOutputStream(socket.getFileDescriptor()).write(HANDSHAKE_VERSION_1);
        socket.setSoTimeout((int) SILENCE.toMillis());
        backlog.readFrom(in);
        hasShakenHands = true;
      }
      return true;
    } finally {
      reading.unlock();
    }
  }

  /** Returns false at the end of the trace. */
  private boolean readUntilSuspended(AFDatagramSocket<?> socket) throws IOException {
    DatagramPacket next = new DatagramPacket(new byte[1], 1);
    long gathering = USUAL_GATHERING_NANOS;
    int taken = 0;
    while (true) {
      long since = System.nanoTime();
      try {
        // After a busy turn there may be a backlog, which must not wait for another packet.
        if (taken < BUSY) {
          socket.peek(next);
          if (next.getLength() == 0) {
            return false;
          }
        }
        // Each waking takes a core from the workload, so events gather. Callers catch up anyway.
        boolean wasQuiet = System.nanoTime() - since > USUAL_GATHERING_NANOS;
        taken = takeWhatIsWaiting(BUSY);
        long untilHalfFull = gathering * HALF_FULL / Math.max(taken, 1);
        gathering =
            wasQuiet
                ? USUAL_GATHERING_NANOS
                : Math.min(Math.min(untilHalfFull, 2 * gathering) + 1, LONGEST_GATHERING_NANOS);
        LockSupport.parkNanos(gathering);
      } catch (SocketTimeoutException silence) {
        // A timeout that comes at once is how junixsocket reports that the peer has gone.
        if (System.nanoTime() - since < SILENCE.toNanos() / 2) {
          return false;
        } else if (suspension.leave(() -> follow(socket))) {
          return true;
        }
      }
    }
  }

  /** Returns what frees the reading thread while the sandbox is frozen. */
  public Suspension suspension() {
    return suspension;
  }

  /** Returns how many packets that was. If it was fewer than these, it leaves no backlog. */
  private int takeWhatIsWaiting(int many) throws IOException {
    reading.lock();
    try {
      int taken = backlog.gather();
      if (taken < many) {
        backlog.recordAll();
      }
      return taken;
    } finally {
      reading.unlock();
    }
  }

  /** Returns once every event that gVisor had sent by now has been passed on. */
  public void catchUp() {
    try {
      takeWhatIsWaiting(Integer.MAX_VALUE);
    } catch (IOException | RuntimeException e) {
      events.traceEnded(e);
    }
  }

  /** Returns whether tracing is known to work. gVisor only warns if it could not start it. */
  public boolean isWorking() {
    catchUp();
    reading.lock();
    try {
      return translator.sawFirstEvent();
    } finally {
      reading.unlock();
    }
  }

  /** Removes the socket. A connection that was made lives on. */
  public void stopListening() {
    listener.close();
    try {
      Files.deleteIfExists(path);
    } catch (IOException e) {
      // Teardown looks for it, and reports it.
    }
  }

  /** Passes on the last events of a sandbox that has been killed, for as long as the sinks take. */
  public void finish() {
    catchUp();
    reading.lock();
    try {
      translator.finish();
    } finally {
      reading.unlock();
    }
  }
}
