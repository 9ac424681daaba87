package dev.cordon.sandbox.testkit;

import dev.cordon.sandbox.core.internal.Threads;
import dev.cordon.sandbox.core.internal.audit.Recorder;
import dev.cordon.sandbox.core.internal.engine.Workload;
import dev.cordon.sandbox.core.internal.ingress.Guardable;
import dev.cordon.sandbox.core.internal.ingress.PortToken;
import java.net.InetSocketAddress;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.CopyOnWriteArrayList;

/** One sandbox's forwarded ports, none of which has a socket. */
final class Ports {
  final Map<Integer, Integer> standIns = new ConcurrentHashMap<>();
  private final List<Port> all = new CopyOnWriteArrayList<>();

  Workload.Port open(int port, int localPort) {
    Port opened = new Port(port, localPort, standIns, new CompletableFuture<>());
    all.add(opened);
    return opened;
  }

  void closeAll() {
    all.forEach(Port::close);
  }

  private record Port(
      int sandboxPort,
      int localPort,
      Map<Integer, Integer> standIns,
      CompletableFuture<Boolean> closed)
      implements Workload.Port, Guardable {
    @Override
    public Claim demand(PortToken token) {
      return Claim.HELD;
    }

    @Override
    public void serve(Recorder connections, Runnable onClosed) {
      Threads.whenDone(closed, onClosed);
    }

    @Override
    @SuppressWarnings("AddressSelection")
    public InetSocketAddress address() {
      return new InetSocketAddress("127.0.0.1", standIns.getOrDefault(sandboxPort, localPort));
    }

    @Override
    public boolean isOpen() {
      return !closed.isDone();
    }

    @Override
    public void close() {
      closed.complete(true);
    }
  }
}
