package dev.cordon.sandbox.core.internal.guest;

import dev.cordon.sandbox.SandboxException;
import dev.cordon.sandbox.core.internal.Threads;
import dev.cordon.sandbox.core.internal.audit.Recorder;
import dev.cordon.sandbox.core.internal.engine.Workload;
import dev.cordon.sandbox.core.internal.ingress.Guardable;
import dev.cordon.sandbox.core.internal.ingress.Passage;
import dev.cordon.sandbox.core.internal.ingress.PortToken;
import dev.cordon.sandbox.core.internal.ingress.TokenGate;
import dev.cordon.sandbox.core.internal.time.RateLimit;
import java.io.IOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.Proxy;
import java.net.ServerSocket;
import java.net.Socket;
import java.time.Duration;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.Semaphore;
import java.util.concurrent.atomic.AtomicLong;
import java.util.concurrent.locks.LockSupport;
import org.jspecify.annotations.Nullable;

/**
 * A session's forwarded ports. Only the application opens one: nothing that the guest sends can
 * make this machine listen.
 */
public final class Forwards {
  private static final int BACKLOG = 512;
  private static final Duration TIME_TO_CLOSE = Duration.ofSeconds(10);
  private static final Duration AFTER_A_FAILED_ACCEPT = Duration.ofMillis(100);

  private final Supervisor supervisor;

  private final int mostConnections;
  private final Set<Port> ports = ConcurrentHashMap.newKeySet();
  private final Set<ForwardedConnection> connections = ConcurrentHashMap.newKeySet();
  private final Semaphore room;
  private final RateLimit refusalEvents;
  private final AtomicLong refusals = new AtomicLong();
  private volatile boolean closed;

  public Forwards(Supervisor supervisor, int mostConnections) {
    this.supervisor = supervisor;
    refusalEvents = new RateLimit(supervisor.lifecycle().scheduler(), 1, 2);
    this.mostConnections = mostConnections;
    room = new Semaphore(mostConnections);
  }

  public Workload.Port listen(int sandboxPort, int localPort) {
    Port port = new Port(bind(localPort), sandboxPort);
    ports.add(port);
    // Listed first: a session that ends from here on closes it, and one that has ended is seen.
    if (closed) {
      port.shut();
    }
    supervisor.load("kinds");
    supervisor.load("ports");
    return port;
  }

  private static ServerSocket bind(int port) {
    try {
      return new ServerSocket(port, BACKLOG, InetAddress.getByAddress(new byte[] {127, 0, 0, 1}));
    } catch (IOException e) {
      throw new SandboxException(
          SandboxException.Code.IO_FAILED,
          "Cannot listen on 127.0.0.1:%s: %s%s"
              .formatted(
                  port,
                  e.getMessage(),
                  port == 0 ? "." : ". Choose another local port, or 0 for any free one."),
          e);
    }
  }

  private static boolean hasIpv6() {
    try (Socket probe = new Socket(Proxy.NO_PROXY)) {
      return bindsOnIpv6(probe, 0);
    } catch (IOException e) {
      return true;
    }
  }

  @SuppressWarnings("AddressSelection")
  private static boolean bindsOnIpv6(Socket socket, int port) {
    try {
      socket.bind(new InetSocketAddress("::1", port));
      return true;
    } catch (IOException e) {
      return false;
    }
  }

  /** Closes every port and resets every connection, now and from now on, without waiting. */
  public void close() {
    closed = true;
    ports.forEach(Port::shut);
  }

  /** Gives the ports time to record their ends, and counts the sockets that are still open. */
  public long openSockets(Duration patience) {
    Threads.settle(
        CompletableFuture.allOf(
            ports.stream().map(port -> port.finished).toArray(CompletableFuture<?>[]::new)),
        patience);
    return ports.stream().filter(Port::isOpen).count()
        + connections.stream().filter(ForwardedConnection::isOpen).count();
  }

  private final class Port implements Workload.Port, Guardable {
    private final ServerSocket listener;
    private final int sandboxPort;
    private final InetSocketAddress address;
    private final Map<ForwardedConnection, CompletableFuture<?>> own = new ConcurrentHashMap<>();
    private final CompletableFuture<Boolean> finished = new CompletableFuture<>();
    private final Socket onIpv6 = new Socket(Proxy.NO_PROXY);
    private volatile @Nullable TokenGate gate;

    Port(ServerSocket listener, int sandboxPort) {
      this.listener = listener;
      this.sandboxPort = sandboxPort;
      address = new InetSocketAddress(listener.getInetAddress(), listener.getLocalPort());
    }

    /**
     * Browsers try a name under .localhost at ::1 first, so whoever listened there would get the
     * token. A socket that is bound and does not listen keeps the place, and sends them on.
     */
    @Override
    public Claim demand(PortToken token) {
      gate = new TokenGate(token, supervisor.lifecycle().scheduler());
      if (bindsOnIpv6(onIpv6, address.getPort())) {
        return Claim.HELD;
      }
      if (!hasIpv6()) {
        // With this property every such bind fails, which says nothing about the machine.
        return Boolean.getBoolean("java.net.preferIPv4Stack") ? Claim.OUT_OF_REACH : Claim.HELD;
      }
      shut();
      ports.remove(this);
      finished.complete(true);
      return Claim.TAKEN;
    }

    @Override
    public void serve(Recorder trail, Runnable onClosed) {
      Threads.POOL.execute(() -> accept(trail, onClosed));
    }

    private void accept(Recorder trail, Runnable onClosed) {
      try {
        while (isOpen()) {
          try {
            receive(listener.accept(), trail);
          } catch (IOException e) {
            // Unless it was closed, the JVM is out of descriptors, which may pass.
            LockSupport.parkNanos(isOpen() ? AFTER_A_FAILED_ACCEPT.toNanos() : 0);
          }
        }
        Threads.settle(
            CompletableFuture.allOf(own.values().toArray(CompletableFuture<?>[]::new)),
            TIME_TO_CLOSE);
        onClosed.run();
      } finally {
        shut();
        ports.remove(this);
        finished.complete(true);
      }
    }

    private void receive(Socket client, Recorder trail) {
      TokenGate guard = gate;
      if (guard == null) {
        admit(client, Passage.raw(client), trail);
      } else {
        Threads.POOL.execute(
            guard.receive(client, trail, passage -> admit(client, passage, trail)));
      }
    }

    private void admit(Socket client, Passage passage, Recorder trail) {
      ForwardedConnection connection =
          new ForwardedConnection(supervisor, client, passage, sandboxPort, trail);
      if (!room.tryAcquire()) {
        connection.cut();
        long count = refusals.incrementAndGet();
        if (refusalEvents.tryTake()) {
          connection.recordRefusal(mostConnections, count);
        }
        return;
      }
      CompletableFuture<Boolean> done = new CompletableFuture<>();
      connections.add(connection);
      own.put(connection, done);
      if (!isOpen()) {
        connection.cut();
      }
      Threads.POOL.execute(
          () -> {
            try {
              connection.run(room::release);
            } finally {
              connections.remove(connection);
              own.remove(connection);
              done.complete(true);
            }
          });
    }

    void shut() {
      try (onIpv6) {
        listener.close();
      } catch (IOException e) {
        // Teardown counts what is still open.
      }
      Optional.ofNullable(gate).ifPresent(TokenGate::close);
      own.keySet().forEach(ForwardedConnection::cut);
    }

    @Override
    public InetSocketAddress address() {
      return address;
    }

    @Override
    public int sandboxPort() {
      return sandboxPort;
    }

    @Override
    public boolean isOpen() {
      return !listener.isClosed();
    }

    @Override
    public void close() {
      shut();
      // The kernel frees the port only once the accepting thread has let go of it.
      Threads.settle(finished, TIME_TO_CLOSE);
    }

    @Override
    public String toString() {
      return "127.0.0.1:" + address.getPort() + " to the sandbox's port " + sandboxPort;
    }
  }
}
